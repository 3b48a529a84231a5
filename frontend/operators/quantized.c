// Quantized operators. Each is a dequantization, its float operation and a quantization; a pass finds the int8
// products.
#include "frontend/compose.h"
#include "frontend/digits.h"
#include "frontend/layers.h"
#include "frontend/windows.h"
#include "ir/check.h"
#include "support/integers.h"

constexpr int PER_TENSOR = -1;

// A scale or a zero point, shaped to broadcast over x: a vector runs along `axis`.
static Node *fit_parameter(Node *parameter, const Node *x, int axis) {
    if (shape_count(parameter->shape) == 1)
        return ir_reshape(parameter, (Shape){});
    Context *context = x->graph->context;
    Node *fitted = parameter->shape.rank == 1 && axis >= 0 ? along_axis(parameter, axis, x->shape.rank) : parameter;
    if (axis < 0 || !shape_equal(broadcast_shapes(context, fitted->shape, x->shape), x->shape))
        fail(context, "a scale or zero point of %s does not fit %s", describe(parameter), describe(x));
    return fitted;
}

// A null zero point is zero.
static Node *dequantize(Node *q, Node *scale, Node *zero, int axis) {
    scale = fit_parameter(scale, q, axis);
    zero = zero ? fit_parameter(zero, q, axis) : ir_like(q, 0);
    // Weights of 8-bit and 4-bit floats arrive decoded.
    if (type_is_float(q->type))
        return ir_cast(ir_multiply(ir_subtract(q, zero), ir_cast(scale, q->type)), scale->type);
    return ir_ternary(FN_DEQUANTIZE, q, scale, zero);
}

static Node *quantize(Node *x, Node *scale, Node *zero, int axis) {
    return ir_ternary(FN_QUANTIZE, x, fit_parameter(scale, x, axis), fit_parameter(zero, x, axis));
}

static Node *spread_over_blocks(Node *parameter, const Node *x, int axis, int64_t block_size) {
    int64_t size = x->shape.dims[axis], block = min64(block_size, max64(size, 1));
    require_shape(parameter, shape_with_size(x->shape, axis, divide_up(size, block)), "a blocked scale or zero point");
    Node *blocks = insert_axis(parameter, axis + 1);
    blocks = ir_broadcast(blocks, shape_with_size(blocks->shape, axis + 1, block));
    return ir_slice(reshape_axes(blocks, axis, axis + 2, SHAPE(round_up(size, block))), axis, 0, size, 1);
}

// Input `index` of a QuantizeLinear or DequantizeLinear, with each value repeated over its block. null when absent.
static Node *block_parameter(const Call *call, int index) {
    Node *x = input(call, 0), *parameter = optional_input(call, index);
    if (!parameter || attribute_integer(call, "block_size", 0) == 0)
        return parameter;
    return spread_over_blocks(parameter, x, attribute_axis(call, x, 1), attribute_count(call, "block_size", 0));
}

static int parameter_axis(const Call *call) {
    if (shape_count(input(call, 1)->shape) == 1 && attribute_integer(call, "block_size", 0) == 0)
        return PER_TENSOR;
    return attribute_axis(call, input(call, 0), 1);
}

// The type that an attribute names, where 0 names none.
static Type attribute_type(const Call *call, const char *name, Type fallback) {
    int64_t element = attribute_integer(call, name, 0);
    return element ? element_type(call->context, element) : fallback;
}

static void lower_quantize_linear(Call *call) {
    Type precision = attribute_type(call, "precision", input(call, 1)->type);
    Node *scale = block_parameter(call, 1), *zero = block_parameter(call, 2);
    Type type =
        zero ? element_type(call->context, input_element(call, 2)) : attribute_type(call, "output_dtype", TYPE_U8);
    set_output(call, 0,
               quantize(ir_cast(input(call, 0), precision), ir_cast(scale, precision),
                        zero ? zero : ir_scalar(call->graph, type, 0), parameter_axis(call)));
}

static void lower_dequantize_linear(Call *call) {
    check_float(input(call, 1));
    Node *y = dequantize(input(call, 0), block_parameter(call, 1), block_parameter(call, 2), parameter_axis(call));
    set_output(call, 0, ir_cast(y, attribute_type(call, "output_dtype", y->type)));
}

// A QUANTIZE to uint8 over the range of x.
static Node *quantize_dynamically(Node *x) {
    check_float(x);
    AxisSet all = axis_range(0, x->shape.rank);
    Node *zero = ir_like(x, 0);
    Node *lowest = ir_binary(FN_MIN, ir_reshape(ir_reduce(FN_MIN, x, all), (Shape){}), zero);
    Node *highest = ir_binary(FN_MAX, ir_reshape(ir_reduce(FN_MAX, x, all), (Shape){}), zero);
    Node *step = ir_divide(ir_subtract(highest, lowest), ir_like(x, UINT8_MAX));
    Node *scale = choose(ir_binary(FN_EQUAL, lowest, highest), ir_like(x, 1), step);
    Node *zero_point = quantize(ir_unary(FN_NEGATE, lowest), scale, ir_scalar(x->graph, TYPE_U8, 0), PER_TENSOR);
    return quantize(x, scale, zero_point, PER_TENSOR);
}

Node *round_to_bytes(Node *x) {
    Node *bytes = quantize_dynamically(x);
    return dequantize(bytes, bytes->inputs[1], bytes->inputs[2], PER_TENSOR);
}

static void lower_dynamic_quantize_linear(Call *call) {
    Node *y = quantize_dynamically(input(call, 0));
    set_output(call, 0, y);
    set_output(call, 1, ir_reshape(y->inputs[1], (Shape){}));
    set_output(call, 2, ir_reshape(y->inputs[2], (Shape){}));
}

// The float32 value of the three inputs from `first` on: a tensor, its scale and its zero point.
static Node *real_input(const Call *call, int first, int axis) {
    return dequantize(input(call, first), ir_cast(input(call, first + 1), TYPE_F32), optional_input(call, first + 2),
                      axis);
}

// Quantizes with inputs `scale` and the zero point after it. Without a zero point, the type is that of input `model`.
static void set_quantized_output(Call *call, Node *y, int scale, int model) {
    Node *zero = has_input(call, scale + 1) ? input(call, scale + 1) : ir_like(input(call, model), 0);
    element_type(call->context, input_element(call, has_input(call, scale + 1) ? scale + 1 : model));
    set_output(call, 0, quantize(y, ir_cast(input(call, scale), TYPE_F32), zero, PER_TENSOR));
}

// The int32 input `index`, which is in units of the product of two scales. null when absent.
static Node *real_bias(const Call *call, int index) {
    if (!has_input(call, index))
        return nullptr;
    Node *first = ir_reshape(input(call, 1), (Shape){}), *second = input(call, 4), *bias = input(call, index);
    Node *scale = ir_multiply(first, ir_reshape(second, SHAPE(shape_count(second->shape))));
    return ir_ternary(FN_DEQUANTIZE, bias, ir_cast(scale, TYPE_F32), ir_like(bias, 0));
}

static Node *channels_first(const Call *call, Node *x) {
    return attribute_integer(call, "channels_last", 0) ? ir_move_axis(x, x->shape.rank - 1, 1) : x;
}

static Node *channels_as_given(const Call *call, Node *y) {
    return attribute_integer(call, "channels_last", 0) ? ir_move_axis(y, 1, y->shape.rank - 1) : y;
}

static void lower_qlinear_conv(Call *call) {
    Node *y = convolution(call, channels_first(call, real_input(call, 0, PER_TENSOR)), real_input(call, 3, 0));
    set_quantized_output(call, channels_as_given(call, add_channel_bias(y, real_bias(call, 8))), 6, 0);
}

static int row_axis(const Node *matrix) {
    return matrix->shape.rank < 2 ? PER_TENSOR : matrix->shape.rank - 2;
}

static int column_axis(const Node *matrix) {
    return matrix->shape.rank < 2 ? PER_TENSOR : matrix->shape.rank - 1;
}

static void lower_qlinear_matmul(Call *call) {
    Node *a = real_input(call, 0, row_axis(input(call, 0))), *b = real_input(call, 3, column_axis(input(call, 3)));
    set_quantized_output(call, numpy_matmul(a, b), 6, 0);
}

static Node *gemm_operand(const Call *call, int first, const char *transposed) {
    bool transposes = attribute_integer(call, transposed, 0);
    Node *matrix = require_rank(real_input(call, first, first ? !transposes : PER_TENSOR), 2, "each matrix");
    return transposes ? ir_move_axis(matrix, 0, 1) : matrix;
}

static void lower_qgemm(Call *call) {
    Node *y = numpy_matmul(gemm_operand(call, 0, "transA"), gemm_operand(call, 3, "transB")),
         *bias = real_bias(call, 6);
    y = scale_by(bias ? require_shape(ir_add(y, bias), y->shape, "the product with its bias") : y,
                 attribute_real(call, "alpha", 1));
    if (has_input(call, 7))
        set_quantized_output(call, y, 7, 0);
    else
        set_output(call, 0, y);
}

// Input `index` less the zero point two inputs later, as int32.
static Node *centred_input(const Call *call, int index, int axis) {
    Node *q = input(call, index);
    if (type_size(q->type) != 1)
        fail(call->context, "expected 8-bit integers, but got %s", type_name(q->type));
    return dequantize(q, ir_scalar(call->graph, TYPE_I32, 1), optional_input(call, index + 2), axis);
}

static void lower_conv_integer(Call *call) {
    set_output(call, 0, convolution(call, centred_input(call, 0, PER_TENSOR), centred_input(call, 1, 0)));
}

static void lower_matmul_integer(Call *call) {
    Node *a = centred_input(call, 0, row_axis(input(call, 0))),
         *b = centred_input(call, 1, column_axis(input(call, 1)));
    set_output(call, 0, numpy_matmul(a, b));
}

// The end of MatMulIntegerToFloat and DynamicQuantizeMatMul, whose second input is the right matrix.
static void set_real_product(Call *call, Node *a, int scale, int zero, int bias) {
    Node *b = dequantize(input(call, 1), input(call, scale), optional_input(call, zero), column_axis(input(call, 1)));
    Node *y = numpy_matmul(a, b);
    set_output(call, 0, has_input(call, bias) ? ir_add(y, input(call, bias)) : y);
}

static void lower_matmul_integer_to_float(Call *call) {
    set_real_product(
        call, dequantize(input(call, 0), input(call, 2), optional_input(call, 4), row_axis(input(call, 0))), 3, 5, 6);
}

static void lower_dynamic_quantize_matmul(Call *call) {
    set_real_product(call, round_to_bytes(input(call, 0)), 2, 3, 4);
}

// The first `count` fields of `bits` bits in each of `rows` equal runs of bytes, the low bits first.
static Node *unpack_rows(Node *bytes, int64_t rows, int64_t count, int64_t bits, const char *name) {
    int64_t fields = 8 / bits, row_bytes = divide_up(count, fields);
    if (bytes->type != TYPE_U8 || shape_count(bytes->shape) != rows * row_bytes)
        fail(bytes->graph->context, "%s must be %lld rows of %lld bytes, but is %s", name, (long long)rows,
             (long long)row_bytes, describe(bytes));
    Node *values = split_digits(ir_reshape(bytes, SHAPE(rows, row_bytes)), 1 << bits, (int)fields);
    return ir_slice(values, 1, 0, count, 1);
}

static int64_t attribute_bits(const Call *call) {
    int64_t bits = attribute_count(call, "bits", 4);
    if (bits != 2 && bits != 4 && bits != 8)
        fail(call->context, "bits must be 2, 4 or 8");
    return bits;
}

static Node *unpack_last_axis(Node *bytes, int64_t count, int64_t bits, const char *name) {
    int last = bytes->shape.rank - 1;
    check_axis(bytes, last);
    return ir_reshape(unpack_rows(bytes, shape_span(bytes->shape, 0, last), count, bits, name),
                      shape_with_size(bytes->shape, last, count));
}

// The table stays in 8 bits, and only the rows that are gathered are scaled.
static void lower_gather_block_quantized(Call *call) {
    Node *table = input(call, 0), *indices = input(call, 1), *scales = input(call, 2), *zeros = optional_input(call, 3);
    int rank = table->shape.rank, axis = resolve_axis(call, attribute_integer(call, "gather_axis", 0), rank);
    int blocked = resolve_axis(call, attribute_integer(call, "quantize_axis", 1), rank);
    int64_t size = attribute_count(call, "block_size", 128), middle = 0;
    check_float(require_rank(scales, rank, "scales"));
    if (input_element(call, 0) == ELEMENT_UINT8) {
        int64_t bits = attribute_bits(call);
        table = unpack_last_axis(table, table->shape.dims[rank - 1] * (8 / bits), bits, "data");
        zeros = zeros ? unpack_last_axis(zeros, scales->shape.dims[rank - 1], bits, "zero_points") : nullptr;
        middle = 1 << (bits - 1);
    }
    Node *zero =
        zeros ? take(spread_over_blocks(zeros, table, blocked, size), indices, axis) : ir_like(table, (double)middle);
    Node *scale = take(spread_over_blocks(scales, table, blocked, size), indices, axis);
    set_output(call, 0, ir_ternary(FN_DEQUANTIZE, take(table, indices, axis), scale, zero));
}

static void lower_matmul_n_bits(Call *call) {
    int64_t depth = attribute_count(call, "K", 0), columns = attribute_count(call, "N", 0);
    int64_t bits = attribute_bits(call), size = attribute_count(call, "block_size", 0);
    if (has_input(call, 4))
        fail(call->context, "g_idx, which ONNX Runtime has deprecated, is not supported");
    int64_t blocks = divide_up(depth, size);
    Shape each_block = SHAPE(columns, blocks, 1);
    Node *scales = ir_reshape(input(call, 2), each_block), *zeros = optional_input(call, 3);
    if (zeros && !type_is_float(zeros->type))
        zeros = unpack_rows(zeros, columns, blocks, bits, "zero_points");
    zeros = zeros ? ir_cast(ir_reshape(zeros, each_block), scales->type) : ir_like(scales, 1 << (bits - 1));
    Node *steps =
        ir_reshape(unpack_rows(input(call, 1), columns, blocks * size, bits, "B"), SHAPE(columns, blocks, size));
    Node *weights = ir_multiply(ir_subtract(ir_cast(steps, scales->type), zeros), scales);
    weights = ir_slice(ir_reshape(weights, SHAPE(columns, blocks * size)), 1, 0, depth, 1);
    Node *y = numpy_matmul(input(call, 0), ir_move_axis(weights, 0, 1));
    set_output(call, 0, has_input(call, 5) ? ir_add(y, require_shape(input(call, 5), SHAPE(columns), "the bias")) : y);
}

static void lower_qlinear_binary(Call *call) {
    Node *a = real_input(call, 0, PER_TENSOR), *b = real_input(call, 3, PER_TENSOR);
    set_quantized_output(call, ir_binary((Function)call->variant, a, b), 6, 0);
}

static void lower_qlinear_where(Call *call) {
    Node *if_true = real_input(call, 1, PER_TENSOR), *if_false = real_input(call, 4, PER_TENSOR);
    set_quantized_output(call, choose(input(call, 0), if_true, if_false), 7, 1);
}

static void lower_qlinear_concat(Call *call) {
    NodeList parts = {};
    for (int first = 2; first == 2 || first < call->input_count; first += 3)
        PUSH(call->context, parts, real_input(call, first, PER_TENSOR));
    require_attribute(call, "axis");
    set_quantized_output(call, ir_concat(parts.items, parts.count, attribute_axis(call, parts.items[0], 0)), 0, 2);
}

typedef enum { SIGMOID, LEAKY_RELU, SOFTMAX, AVERAGE_POOL, GLOBAL_AVERAGE_POOL, REDUCE_MEAN } UnaryLayer;

static Node *unary_layer(const Call *call, Node *x) {
    switch ((UnaryLayer)call->variant) {
    case SIGMOID: return ir_unary(FN_SIGMOID, x);
    case LEAKY_RELU:
        return choose(ir_binary(FN_LESS, x, ir_like(x, 0)), scale_by(x, attribute_real(call, "alpha", 0.01F)), x);
    case SOFTMAX:
        return ir_normalize(NORMALIZE_SOFTMAX, x, softmax_axes(call, x, attribute_count(call, "opset", 0)), 0);
    case AVERAGE_POOL: return average_pool(call, x);
    case GLOBAL_AVERAGE_POOL: return global_average_pool(x);
    default: break;
    }
    AxisSet axes = resolve_axes(call, attribute_integers(call, "axes"), x->shape.rank);
    axes = axes ? axes : axis_range(0, x->shape.rank);
    return drop_axes(reduce_mean(x, axes), attribute_integer(call, "keepdims", 1) ? 0 : axes);
}

static void lower_qlinear_unary(Call *call) {
    Node *y = unary_layer(call, channels_first(call, real_input(call, 0, PER_TENSOR)));
    set_quantized_output(call, channels_as_given(call, y), 3, 0);
}

OPERATOR_TABLE(quantized_operators, //
               {.name = "QuantizeLinear",
                .lower = lower_quantize_linear,
                .attributes = "axis block_size output_dtype precision saturate",
                .limits = "to integers of 8 or 16 bits"},
               {.name = "DequantizeLinear",
                .lower = lower_dequantize_linear,
                .attributes = "axis block_size output_dtype"},
               {.name = "DynamicQuantizeLinear", .lower = lower_dynamic_quantize_linear},
               {.name = "QLinearConv", .lower = lower_qlinear_conv, .attributes = WINDOW_ATTRIBUTES " group"},
               {.name = "QLinearMatMul", .lower = lower_qlinear_matmul},
               {.name = "ConvInteger", .lower = lower_conv_integer, .attributes = WINDOW_ATTRIBUTES " group"},
               {.name = "MatMulInteger", .lower = lower_matmul_integer},
               {.name = "com.microsoft.QuantizeLinear",
                .lower = lower_quantize_linear,
                .attributes = "axis",
                .limits = "to integers of 8 or 16 bits"},
               {.name = "com.microsoft.DequantizeLinear", .lower = lower_dequantize_linear, .attributes = "axis"},
               {.name = "com.microsoft.QLinearConv",
                .lower = lower_qlinear_conv,
                .attributes = WINDOW_ATTRIBUTES " channels_last group"},
               {.name = "com.microsoft.QGemm", .lower = lower_qgemm, .attributes = "alpha transA transB"},
               {.name = "com.microsoft.MatMulIntegerToFloat", .lower = lower_matmul_integer_to_float},
               {.name = "com.microsoft.DynamicQuantizeMatMul", .lower = lower_dynamic_quantize_matmul},
               {.name = "com.microsoft.MatMulNBits",
                .lower = lower_matmul_n_bits,
                .attributes = "K N accuracy_level bits block_size",
                .limits = "the weights are decoded to the input's type; no `g_idx`"},
               {.name = "com.microsoft.GatherBlockQuantized",
                .lower = lower_gather_block_quantized,
                .attributes = "bits block_size gather_axis quantize_axis"},
               {.name = "com.microsoft.QLinearAdd", .lower = lower_qlinear_binary, .variant = FN_ADD},
               {.name = "com.microsoft.QLinearMul", .lower = lower_qlinear_binary, .variant = FN_MULTIPLY},
               {.name = "com.microsoft.QLinearWhere", .lower = lower_qlinear_where},
               {.name = "com.microsoft.QLinearConcat", .lower = lower_qlinear_concat, .attributes = "axis"},
               {.name = "com.microsoft.QLinearSigmoid", .lower = lower_qlinear_unary, .variant = SIGMOID},
               {.name = "com.microsoft.QLinearLeakyRelu",
                .lower = lower_qlinear_unary,
                .attributes = "alpha",
                .variant = LEAKY_RELU},
               {.name = "com.microsoft.QLinearSoftmax",
                .lower = lower_qlinear_unary,
                .attributes = "axis opset",
                .variant = SOFTMAX},
               {.name = "com.microsoft.QLinearAveragePool",
                .lower = lower_qlinear_unary,
                .attributes = WINDOW_ATTRIBUTES " ceil_mode channels_last count_include_pad",
                .variant = AVERAGE_POOL},
               {.name = "com.microsoft.QLinearGlobalAveragePool",
                .lower = lower_qlinear_unary,
                .attributes = "channels_last",
                .variant = GLOBAL_AVERAGE_POOL},
               {.name = "com.microsoft.QLinearReduceMean",
                .lower = lower_qlinear_unary,
                .attributes = "axes keepdims",
                .variant = REDUCE_MEAN});
