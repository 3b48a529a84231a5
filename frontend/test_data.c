#include "frontend/test_data.h"

#include "frontend/tensors.h"
#include "ir/evaluate.h"

BindOption read_test_tensor(Context *context, const char *path) {
    ModelFile file = {context, path, &(StringList){}};
    Node *tensor = read_tensor(&file, ir_graph(context), read_lone_tensor(&file));
    return (BindOption){nullptr, tensor->type, tensor->shape, ir_constant_data(tensor)};
}
