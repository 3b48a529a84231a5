"""Writes the fuzzer's first models into a folder: ONNX's small backend cases, with their short inputs as weights."""

import sys
from pathlib import Path

import onnx

for path in (Path(onnx.__file__).parent / "backend/test/data").glob("*/test_*/model.onnx"):
    model = onnx.load(path)
    for index, port in enumerate(model.graph.input):
        data = path.parent / f"test_data_set_0/input_{index}.pb"
        if (
            index
            and data.exists()
            and port.type.tensor_type.elem_type in (onnx.TensorProto.INT64, onnx.TensorProto.FLOAT)
        ):
            value = onnx.numpy_helper.to_array(onnx.load_tensor(data))
            if value.ndim <= 1 and value.size <= 16:
                # As a typed list, whose numbers the mutator can see.
                element = port.type.tensor_type.elem_type
                model.graph.initializer.append(onnx.helper.make_tensor(port.name, element, value.shape, value.ravel()))
    if model.ByteSize() < 4096:
        onnx.save(model, Path(sys.argv[1]) / f"{path.parent.name}.onnx")
