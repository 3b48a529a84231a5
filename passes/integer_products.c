// Turns a product of two dequantized 8-bit tensors into an int8 product with int32 sums, and a scale after it:
//
//     sum((x - zx) * (w - zw)) = sum(x * w) - zw * sum(x) - zx * sum(w - zw)
//
// Unsigned tensors are made signed first, because Arm's dot product takes no mixed signs.
#include "passes/passes.h"

#include "ir/build.h"
#include "ir/evaluate.h"
#include "passes/layout.h"

#include <string.h>

// The scale and the zero point are each a scalar, or a vector along `axis`.
typedef struct {
    Node *values, *scale, *zero;
    int axis; // or -1
} Quantized;

static Node *flip_sign(Node *unsigned_bytes) {
    return ir_bitcast(ir_binary(FN_XOR, unsigned_bytes, ir_like(unsigned_bytes, 128)), TYPE_I8);
}

// All readers of a tensor share its signed form, so that the unsigned one is never stored.
static Node *make_signed(Node *node, void *state) {
    if (!is_function(node, FN_DEQUANTIZE) || node->inputs[0]->type != TYPE_U8)
        return node;
    Node **signed_forms = state, *values = node->inputs[0];
    if (!signed_forms[values->id])
        signed_forms[values->id] = flip_sign(values);
    return ir_ternary(FN_DEQUANTIZE, signed_forms[values->id], node->inputs[1], flip_sign(node->inputs[2]));
}

static bool is_uniform(Node *parameter) {
    int64_t count = shape_count(parameter->shape);
    if (count == 1 || !parameter->is_constant)
        return count == 1;
    const char *bytes = ir_constant_data(parameter);
    size_t size = (size_t)type_size(parameter->type);
    return memcmp(bytes, bytes + size, (size_t)(count - 1) * size) == 0;
}

static bool take_parameter(Node *parameter, Node **flat, int *axis) {
    int64_t count = shape_count(parameter->shape);
    *flat = ir_reshape(parameter, SHAPE(count));
    if (is_uniform(parameter)) {
        *flat = ir_reshape(ir_slice(*flat, 0, 0, 1, 1), (Shape){});
        return true;
    }
    int along = last_long_axis(parameter->shape);
    bool fits = parameter->shape.dims[along] == count && (*axis < 0 || *axis == along);
    *axis = along;
    return fits;
}

// Looks for a dequantization through the views and the padding that lie between it and `node`.
static bool find_quantized(Node *node, Quantized *found, int steps_left) {
    if (is_function(node, FN_DEQUANTIZE)) {
        *found = (Quantized){.values = node->inputs[0], .axis = -1};
        return found->values->type == TYPE_I8 && shape_equal(found->values->shape, node->shape) &&
               take_parameter(node->inputs[1], &found->scale, &found->axis) &&
               take_parameter(node->inputs[2], &found->zero, &found->axis);
    }
    bool moves = node->op == OP_RESHAPE || node->op == OP_VIEW || node->op == OP_PAD;
    if (!moves || steps_left == 0 || !find_quantized(node->inputs[0], found, steps_left - 1))
        return false;
    if (node->op == OP_PAD && (found->zero->shape.rank || !is_literal(node->inputs[1], 0)))
        return false;
    if (found->axis >= 0) {
        int64_t size = found->values->shape.dims[found->axis];
        found->axis = node->op == OP_PAD ? found->axis : axis_through(node, found->axis);
        if (found->axis < 0 || node->shape.dims[found->axis] != size ||
            (node->op == OP_VIEW && node->view.step[found->axis] != 1))
            return false;
    }
    found->values = ir_move_like(node, found->values, found->zero);
    return true;
}

// Shapes a parameter so that it runs along `axis` of `model`.
static Node *along(Node *parameter, const Node *model, int axis) {
    Shape shape = model->shape;
    for (int other = 0; other < shape.rank; other++)
        shape.dims[other] = other == axis ? shape_count(parameter->shape) : 1;
    return ir_reshape(parameter, shape);
}

static Node *multiply_like(const Node *product, Node *x, Node *weights) {
    return product->op == OP_CONV ? ir_conv(x, weights, product->conv) : ir_matmul(x, weights);
}

// For each output, the sum of the inputs that it reads.
static Node *sum_inputs(const Node *product, Node *x) {
    if (product->op == OP_MATMUL)
        return ir_reduce(FN_ADD, ir_cast(x, TYPE_I32), 1U << 2);
    Shape ones = product->inputs[1]->shape;
    int64_t groups = ones.dims[0] = product->conv.groups;
    Node *sums = ir_conv(x, ir_broadcast(ir_like(x, 1), ones), product->conv);
    if (groups == 1)
        return sums;
    int64_t images = product->shape.dims[0], pixels = shape_span(product->shape, 2, product->shape.rank);
    sums = ir_reshape(sums, SHAPE(images, groups, 1, pixels));
    return ir_reshape(ir_broadcast(sums, SHAPE(images, groups, product->shape.dims[1] / groups, pixels)),
                      product->shape);
}

static Node *sum_centred_weights(const Node *product, const Quantized *weights) {
    bool is_conv = product->op == OP_CONV;
    Node *zero = along(ir_cast(weights->zero, TYPE_I32), weights->values, weights->axis);
    Node *centred = ir_subtract(ir_cast(weights->values, TYPE_I32), zero);
    Node *sums = ir_reduce(FN_ADD, centred, is_conv ? (1U << product->shape.rank) - 2 : 1U << 1);
    return is_conv ? along(sums, product, 1) : sums;
}

static Node *use_integers(Node *node, void *) {
    constexpr int MOST_VIEWS = 16;
    Quantized x, weights;
    if ((node->op != OP_CONV && node->op != OP_MATMUL) || node->is_constant ||
        !find_quantized(node->inputs[0], &x, MOST_VIEWS) || !find_quantized(node->inputs[1], &weights, MOST_VIEWS))
        return node;
    // A parameter must not vary within a sum.
    bool is_conv = node->op == OP_CONV;
    if ((x.axis >= 0 && (is_conv || x.axis != 1)) || (weights.axis >= 0 && weights.axis != (is_conv ? 0 : 2)))
        return node;
    int channels = is_conv ? 1 : 2;

    // The corrections come first, so that they are ready for the product's own store.
    Node *corrections[2] = {nullptr, nullptr};
    if (!is_literal(weights.zero, 0))
        corrections[0] =
            ir_multiply(sum_inputs(node, x.values), along(ir_cast(weights.zero, TYPE_I32), node, channels));
    if (!is_literal(x.zero, 0))
        corrections[1] = ir_multiply(sum_centred_weights(node, &weights), along(ir_cast(x.zero, TYPE_I32), node, 1));
    Type scale_type = node->type == TYPE_F16 ? TYPE_F32 : node->type;
    Node *scale = ir_multiply(along(ir_cast(x.scale, scale_type), node, 1),
                              along(ir_cast(weights.scale, scale_type), node, channels));
    Node *sums = multiply_like(node, x.values, weights.values);
    for (int i = 0; i < 2; i++)
        sums = corrections[i] ? ir_subtract(sums, corrections[i]) : sums;
    return ir_cast(ir_multiply(ir_cast(sums, scale_type), scale), node->type);
}

void use_integer_products(Program *program) {
    Graph *graph = program->graph;
    ir_rewrite(graph, make_signed, NEW_ARRAY(graph->context, Node *, graph->nodes.count));
    ir_rewrite(graph, use_integers, nullptr);
}
