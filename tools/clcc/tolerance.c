#include "tools/clcc/tolerance.h"

bool rounds_coarsely(NodeList nodes, const CompileOptions *options) {
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        if (!node->is_constant && (node->type == TYPE_F16 || is_function(node, FN_QUANTIZE)))
            return true;
    }
    return options->half_precision;
}
