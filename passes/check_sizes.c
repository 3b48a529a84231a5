// Kernels count and index with 32-bit ints, so nothing that one stores, or loops over, may be larger. The views in
// between may be, since they are never indexed as a whole.
#include "passes/passes.h"

#include "ir/check.h"

static void check_count(const Node *node, int64_t count) {
    if (count > INT32_MAX)
        fail(node->graph->context,
             "a tensor (%s) needs more than 31 bits to index; compile for a smaller shape or batch", describe(node));
}

void check_sizes(Program *program) {
    NodeList nodes = program->graph->nodes;
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        if (node->is_constant || (node->op != OP_INPUT && node->op < OP_SCATTER) || shape_count(node->shape) == 0)
            continue;
        check_count(node, shape_count(node->shape));
        if (node->op == OP_REDUCE || node->op == OP_ARG_REDUCE)
            check_count(node->inputs[0], shape_count(node->inputs[0]->shape) / shape_count(node->shape));
        if (node->op == OP_MATMUL || node->op == OP_CONV)
            check_count(node->inputs[0], product_depth(node));
    }
    for (int i = 0; i < program->buffers.count; i++) {
        const Buffer *buffer = program->buffers.items[i];
        if (buffer->kind == BUFFER_WEIGHTS)
            check_constant(buffer->node->weights.contents);
        check_count(buffer->node, shape_count(buffer->shape));
    }
}
