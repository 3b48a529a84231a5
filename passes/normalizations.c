// Finds the normalisations that exporters spell out in reductions and arithmetic, so that each is one kernel.
// Each matcher takes the node that a pattern would end in, and returns the pattern's operand, or null.
#include "passes/passes.h"

#include "ir/build.h"

#include <math.h>

// What the reductions of one pattern run over, once the first of them is found.
typedef struct {
    AxisSet axes;
    double epsilon;
} Match;

// Deep enough for x - mean(x), which exporters often write twice.
constexpr int MAX_COMPARED_DEPTH = 4;

static bool same_within(Node *a, Node *b, int depth) {
    if (a == b || (scalar_value(a) == scalar_value(b)))
        return true;
    bool alike = depth > 0 && a->op == b->op && a->type == b->type && shape_equal(a->shape, b->shape) &&
                 (a->op == OP_ELEMENTWISE ? a->function == b->function
                                          : a->op == OP_REDUCE && a->reduce.function == b->reduce.function);
    for (int i = 0; alike && i < a->input_count; i++)
        alike = same_within(a->inputs[i], b->inputs[i], depth - 1);
    return alike;
}

static bool same(Node *a, Node *b) {
    return a && b && same_within(a, b, MAX_COMPARED_DEPTH);
}

static Node *operand_of(Node *node, Function function) {
    return node && is_function(node, function) ? node->inputs[0] : nullptr;
}

// The first operand, where the second is the scalar `value`.
static Node *applied_with(Node *node, Function function, double value) {
    return operand_of(node, function) && scalar_value(node->inputs[1]) == value ? node->inputs[0] : nullptr;
}

static Node *reduced(Node *node, Function combine, Match *match) {
    if (!node || node->op != OP_REDUCE || node->reduce.function != combine ||
        (match->axes && match->axes != node->reduce.axes))
        return nullptr;
    match->axes = node->reduce.axes;
    return node->inputs[0];
}

static Node *averaged(Node *node, Match *match) {
    if (!node)
        return nullptr;
    // The mean of halves is taken in float32.
    bool is_widened = node->type == TYPE_F16 && is_function(node, FN_CAST);
    node = is_widened ? node->inputs[0] : node;
    Node *x = reduced(operand_of(node, FN_DIVIDE), FN_ADD, match);
    if (!x || !type_is_float(x->type) ||
        scalar_value(node->inputs[1]) * (double)shape_count(node->shape) != (double)shape_count(x->shape))
        return nullptr;
    return is_widened ? operand_of(x, FN_CAST) : x;
}

static Node *squared(Node *node) {
    return operand_of(node, FN_MULTIPLY) && same(node->inputs[0], node->inputs[1]) ? node->inputs[0]
                                                                                   : applied_with(node, FN_POWER, 2);
}

// x - mean(x)
static Node *centred(Node *node, Match *match) {
    Node *x = operand_of(node, FN_SUBTRACT);
    return x && same(x, averaged(node->inputs[1], match)) ? x : nullptr;
}

// mean(x * x) + epsilon
static Node *mean_squared(Node *node, Match *match) {
    for (int i = 0; i < 2 && operand_of(node, FN_ADD); i++) {
        if (scalar_value(node->inputs[i]) >= 0) {
            match->epsilon = scalar_value(node->inputs[i]);
            return squared(averaged(node->inputs[1 - i], match));
        }
    }
    return squared(averaged(node, match));
}

static Node *root_mean_squared(Node *node, Match *match) {
    return mean_squared(operand_of(node, FN_SQRT), match);
}

static Node *inverse_root_mean_squared(Node *node, Match *match) {
    if (is_function(node, FN_DIVIDE) && scalar_value(node->inputs[0]) == 1)
        return root_mean_squared(node->inputs[1], match);
    return mean_squared(applied_with(node, FN_POWER, -0.5), match);
}

// y / rms(y) or y * (1 / rms(y)), which is a layer normalisation if y is centred.
static Node *rebuild_scaled(Node *node, int side) {
    Match match = {};
    Node *y = node->inputs[side], *factor = node->inputs[1 - side];
    if (!same(y, (node->function == FN_DIVIDE ? root_mean_squared : inverse_root_mean_squared)(factor, &match)))
        return nullptr;
    Node *x = centred(y, &match);
    return ir_normalize(x ? NORMALIZE_STANDARD : NORMALIZE_RMS, x ? x : y, match.axes, match.epsilon);
}

// The operand of a product that is not `known`.
static Node *other_factor(Node *node, Node *known) {
    if (!operand_of(node, FN_MULTIPLY))
        return nullptr;
    return node->inputs[0] == known ? node->inputs[1] : node->inputs[1] == known ? node->inputs[0] : nullptr;
}

// TensorFlow's x * scale + (bias - mean(x) * scale), where scale = gain / rms(x - mean(x)).
static Node *rebuild_folded(Node *sum) {
    Node *product = sum->inputs[0], *bias = operand_of(sum->inputs[1], FN_SUBTRACT);
    for (int i = 0; i < 2 && bias && is_function(product, FN_MULTIPLY); i++) {
        Match match = {};
        Node *x = product->inputs[i], *scale = product->inputs[1 - i], *inverse = operand_of(scale, FN_MULTIPLY);
        if (inverse && same(x, averaged(other_factor(sum->inputs[1]->inputs[1], scale), &match)) &&
            same(x, centred(inverse_root_mean_squared(inverse, &match), &match)))
            return ir_add(ir_multiply(ir_normalize(NORMALIZE_STANDARD, x, match.axes, match.epsilon), scale->inputs[1]),
                          bias);
    }
    return nullptr;
}

// exp(z) / sum(exp(z)) or z - log(sum(exp(z))), where z = x - max(x).
static Node *rebuild_softmax(Normalization kind, Node *z, Node *sum) {
    Match match = {};
    Node *x = operand_of(z, FN_SUBTRACT);
    if (!x || !same(z, operand_of(reduced(sum, FN_ADD, &match), FN_EXP)) ||
        !same(x, reduced(z->inputs[1], FN_MAX, &match)))
        return nullptr;
    return ir_normalize(kind, x, match.axes, 0);
}

static Node *rebuild(Node *node) {
    Node *first = node->inputs[0], *found;
    switch (node->function) {
    case FN_DIVIDE:
        found = rebuild_softmax(NORMALIZE_SOFTMAX, operand_of(first, FN_EXP), node->inputs[1]);
        return found ? found : rebuild_scaled(node, 0);
    case FN_MULTIPLY: found = rebuild_scaled(node, 0); return found ? found : rebuild_scaled(node, 1);
    case FN_SUBTRACT: return rebuild_softmax(NORMALIZE_LOG_SOFTMAX, first, operand_of(node->inputs[1], FN_LOG));
    case FN_ADD: return rebuild_folded(node);
    default: return nullptr;
    }
}

// PyTorch's group normalisation: an instance normalisation of [images, groups, the rest], which is then reshaped to
// `image`. With the channels as an axis of their own, the tensors can stay channels-last.
static Node *regroup(Node *node, Shape image) {
    const int64_t *dims = node->shape.dims;
    if (node->shape.rank != 3 || image.rank < 3 || dims[0] != image.dims[0] || image.dims[1] % dims[1])
        return nullptr;
    if (node->op == OP_NORMALIZE && node->normalize.axes == 1U << 2) {
        Shape groups = SHAPE(dims[0], dims[1], image.dims[1] / dims[1], shape_span(image, 2, image.rank));
        return ir_normalize(node->normalize.kind, ir_reshape(node->inputs[0], groups), 3U << 2,
                            node->normalize.epsilon);
    }
    if (!is_function(node, FN_ADD) && !is_function(node, FN_MULTIPLY))
        return nullptr;
    Node *x = node->inputs[0], *parameter = node->inputs[1];
    dims = parameter->shape.dims;
    bool follows = x->op == OP_NORMALIZE || (node->function == FN_ADD && is_function(x, FN_MULTIPLY));
    x = follows && dims[2] == 1 && shape_equal(x->shape, node->shape) ? regroup(x, image) : nullptr;
    return x ? ir_binary(node->function, x, ir_reshape(parameter, SHAPE(dims[0], dims[1], 1, 1))) : nullptr;
}

static Node *recognize(Node *node, void *) {
    if (!type_is_float(node->type) || node->is_constant)
        return node;
    Node *found = node->op == OP_ELEMENTWISE ? rebuild(node)
                  : node->op == OP_RESHAPE   ? regroup(node->inputs[0], node->shape)
                                             : nullptr;
    return found ? ir_reshape(found, node->shape) : node;
}

void recognize_normalizations(Program *program) {
    ir_rewrite(program->graph, recognize, nullptr);
}
