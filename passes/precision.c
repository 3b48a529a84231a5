#include "passes/precision.h"

#include "ir/evaluate.h"
#include "passes/target.h"

#include <math.h>
#include <string.h>

static bool comes_from(const Node *node, const char *name) {
    return node->origin && strcmp(node->origin->name, name) == 0;
}

bool is_kept_fp32(const Node *node, const CompileOptions *options) {
    for (int i = 0; i < options->keep_fp32.count; i++)
        if (comes_from(node, options->keep_fp32.items[i]))
            return true;
    return false;
}

bool wants_half(const Node *node, const CompileOptions *options) {
    bool is_asked = options->half_precision ? node->type == TYPE_F16 || node->type == TYPE_F32
                                            : node->type == TYPE_F16 && !options->target->architecture->widens_halves;
    return is_asked && !is_kept_fp32(node, options);
}

bool fits_half(Node *constant) {
    if (constant->type == TYPE_F16)
        return true;
    Context *context = constant->graph->context;
    int64_t count = shape_count(constant->shape);
    float *values = NEW_ARRAY(context, float, count), largest = 0;
    ir_evaluate_into(constant, values);
    for (int64_t i = 0; i < count; i++)
        largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
    release(context, values);
    return largest == 0 || (largest >= 0x1p-12F && largest <= 65504);
}

void check_kept_names(const Graph *graph, const CompileOptions *options) {
    for (int i = 0; i < options->keep_fp32.count; i++) {
        const char *name = options->keep_fp32.items[i];
        int at = 0;
        while (at < graph->nodes.count && !comes_from(graph->nodes.items[at], name))
            at++;
        if (at == graph->nodes.count)
            fail(graph->context, "--keep-fp32 %s: no node of that name computes anything; the plan's .json lists them",
                 name);
    }
}
