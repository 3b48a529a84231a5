CLCC := $(shell command -v clcc)

classify: classify.c plan/shapes.c
	$(CC) $(CFLAGS) -Iplan $^ $$(pkg-config --cflags --libs clcc) -o $@

plan/shapes.c: ../../demo/shapes.onnx $(CLCC)
	clcc $< -t bifrost -o plan --depfile plan/shapes.d

-include plan/shapes.d
