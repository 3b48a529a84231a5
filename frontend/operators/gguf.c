// DequantizePacked: the block formats of GGUF files. Every tensor here is a matrix with a row for each block.
#include "frontend/compose.h"
#include "frontend/digits.h"
#include "frontend/layers.h"

#include <math.h>
#include <string.h>

static Node *bytes_at(Node *blocks, int offset, int count) {
    return ir_slice(blocks, 1, offset, count, 1);
}

static Node *float_at(Node *blocks, int offset, Type type) {
    int size = type_size(type);
    Node *bits = join_digits(bytes_at(blocks, offset, size), 256, size, type == TYPE_F16 ? TYPE_U16 : TYPE_U32);
    return ir_cast(ir_bitcast(bits, type), TYPE_F32);
}

static Node *half_at(Node *blocks, int offset) {
    return float_at(blocks, offset, TYPE_F16);
}

static Node *signed_bytes_at(Node *blocks, int offset, int count) {
    return ir_bitcast(bytes_at(blocks, offset, count), TYPE_I8);
}

// The fields of `bits` bits in some bytes. Each run of bytes gives all its lowest fields first, then all the next ones.
static Node *fields(Node *bytes, int bits, int run) {
    int64_t count = bytes->shape.dims[1];
    Node *shifts = along_axis(scale_by(iota(bytes->graph, TYPE_U8, 8 / bits), bits), 0, 2);
    Node *shifted = ir_binary(FN_SHIFT_RIGHT, reshape_axes(bytes, 1, 2, SHAPE(count / run, 1, run)), shifts);
    return reshape_axes(ir_binary(FN_AND, shifted, ir_like(bytes, (1 << bits) - 1)), 1, 4, SHAPE(count * 8 / bits));
}

static Node *with_high_bits(Node *low, int low_bits, Node *high) {
    return ir_binary(FN_OR, low, ir_binary(FN_SHIFT_LEFT, high, ir_like(high, low_bits)));
}

static Node *centred(Node *codes, int zero) {
    return shift_by(ir_cast(codes, TYPE_F32), -zero);
}

// Each parameter serves an equal share of its block's values.
static Node *apply_to_shares(Function function, Node *values, Node *parameters) {
    int64_t shares = parameters->shape.dims[1];
    Node *split = reshape_axes(ir_cast(values, TYPE_F32), 1, 2, SHAPE(shares, values->shape.dims[1] / shares));
    return ir_reshape(ir_binary(function, split, insert_axis(parameters, 2)), values->shape);
}

static Node *scaled(Node *values, Node *scales) {
    return apply_to_shares(FN_MULTIPLY, values, scales);
}

static Node *look_up(const float *table, int count, Node *codes) {
    return take(ir_constant(codes->graph, TYPE_F32, SHAPE(count), table), ir_cast(codes, TYPE_I32), 0);
}

static Node *four_bit_codes(Node *blocks, int offset) {
    return fields(bytes_at(blocks, offset, 16), 4, 16);
}

static Node *five_bit_codes(Node *blocks, int offset) {
    return with_high_bits(four_bit_codes(blocks, offset + 4), 4, fields(bytes_at(blocks, offset, 4), 1, 1));
}

static Node *decode_q1_0(Node *blocks) {
    return scaled(centred(scale_by(fields(bytes_at(blocks, 2, 16), 1, 1), 2), 1), half_at(blocks, 0));
}

static Node *decode_q2_0(Node *blocks) {
    return scaled(centred(fields(bytes_at(blocks, 2, 16), 2, 1), 1), half_at(blocks, 0));
}

static Node *decode_q4_0(Node *blocks) {
    return scaled(centred(four_bit_codes(blocks, 2), 8), half_at(blocks, 0));
}

static Node *decode_q4_1(Node *blocks) {
    return ir_add(scaled(four_bit_codes(blocks, 4), half_at(blocks, 0)), half_at(blocks, 2));
}

static Node *decode_q5_0(Node *blocks) {
    return scaled(centred(five_bit_codes(blocks, 2), 16), half_at(blocks, 0));
}

static Node *decode_q5_1(Node *blocks) {
    return ir_add(scaled(five_bit_codes(blocks, 4), half_at(blocks, 0)), half_at(blocks, 2));
}

static Node *decode_q8_0(Node *blocks) {
    return scaled(signed_bytes_at(blocks, 2, 32), half_at(blocks, 0));
}

static Node *decode_q8_1(Node *blocks) {
    return scaled(signed_bytes_at(blocks, 4, 32), half_at(blocks, 0));
}

static Node *decode_q8_k(Node *blocks) {
    return scaled(signed_bytes_at(blocks, 4, 256), float_at(blocks, 0, TYPE_F32));
}

// `factors` has the shares' scales and then their offsets, in units of the two halves at `units_offset`.
static Node *scaled_and_lowered(Node *blocks, Node *codes, Node *factors, int units_offset) {
    int64_t shares = factors->shape.dims[1] / 2;
    Node *scales = scaled(ir_slice(factors, 1, 0, shares, 1), half_at(blocks, units_offset));
    Node *offsets = scaled(ir_slice(factors, 1, shares, shares, 1), half_at(blocks, units_offset + 2));
    return apply_to_shares(FN_SUBTRACT, scaled(codes, scales), offsets);
}

static Node *decode_q2_k(Node *blocks) {
    return scaled_and_lowered(blocks, fields(bytes_at(blocks, 16, 64), 2, 32), fields(bytes_at(blocks, 0, 16), 4, 16),
                              80);
}

static Node *decode_q3_k(Node *blocks) {
    Node *codes = with_high_bits(fields(bytes_at(blocks, 32, 64), 2, 32), 2, fields(bytes_at(blocks, 0, 32), 1, 32));
    Node *scales = with_high_bits(fields(bytes_at(blocks, 96, 8), 4, 8), 4, fields(bytes_at(blocks, 104, 4), 2, 4));
    return scaled(centred(codes, 4), scaled(centred(scales, 32), half_at(blocks, 108)));
}

// Eight scales and eight offsets in 12 bytes. The first four of each have a byte's low bits. The last four have that
// byte's two top bits, above a nibble of the last four bytes.
static Node *six_bit_factors(Node *blocks) {
    Node *bytes = bytes_at(blocks, 4, 8), *early = ir_binary(FN_AND, bytes, ir_like(bytes, 63));
    Node *late =
        with_high_bits(fields(bytes_at(blocks, 12, 4), 4, 4), 4, ir_binary(FN_SHIFT_RIGHT, bytes, ir_like(bytes, 6)));
    Node *parts[] = {reshape_axes(early, 1, 2, SHAPE(2, 4)), reshape_axes(late, 1, 2, SHAPE(2, 4))};
    return reshape_axes(ir_concat(parts, 2, 2), 1, 3, SHAPE(16));
}

static Node *decode_q4_k(Node *blocks) {
    return scaled_and_lowered(blocks, fields(bytes_at(blocks, 16, 128), 4, 32), six_bit_factors(blocks), 0);
}

static Node *decode_q5_k(Node *blocks) {
    Node *codes = with_high_bits(fields(bytes_at(blocks, 48, 128), 4, 32), 4, fields(bytes_at(blocks, 16, 32), 1, 32));
    return scaled_and_lowered(blocks, codes, six_bit_factors(blocks), 0);
}

static Node *decode_q6_k(Node *blocks) {
    Node *codes = with_high_bits(fields(bytes_at(blocks, 0, 128), 4, 64), 4, fields(bytes_at(blocks, 128, 64), 2, 32));
    return scaled(centred(codes, 32), scaled(signed_bytes_at(blocks, 192, 16), half_at(blocks, 208)));
}

static Node *uneven_levels(Node *codes) {
    static const float levels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
    return look_up(levels, COUNT_OF(levels), codes);
}

static Node *decode_iq4_nl(Node *blocks) {
    return scaled(uneven_levels(four_bit_codes(blocks, 2)), half_at(blocks, 0));
}

static Node *decode_iq4_xs(Node *blocks) {
    Node *scales = with_high_bits(fields(bytes_at(blocks, 4, 4), 4, 1), 4, fields(bytes_at(blocks, 2, 2), 2, 1));
    return scaled(uneven_levels(fields(bytes_at(blocks, 8, 128), 4, 16)),
                  scaled(centred(scales, 32), half_at(blocks, 0)));
}

// A byte is a fraction of 256, and these are its first digits in base 3: all the bytes' first, then all their second.
static Node *ternary_digits(Node *bytes, int count) {
    static const uint8_t powers[] = {1, 3, 9, 27, 81};
    Node *fractions = ir_multiply(insert_axis(bytes, 1), ir_constant(bytes->graph, TYPE_U8, SHAPE(count, 1), powers));
    Node *tripled = scale_by(ir_cast(fractions, TYPE_I32), 3);
    return reshape_axes(ir_binary(FN_SHIFT_RIGHT, tripled, ir_like(tripled, 8)), 1, 3,
                        SHAPE(count * bytes->shape.dims[1]));
}

static Node *decode_tq1_0(Node *blocks) {
    Node *parts[] = {ternary_digits(bytes_at(blocks, 0, 32), 5), ternary_digits(bytes_at(blocks, 32, 16), 5),
                     ternary_digits(bytes_at(blocks, 48, 4), 4)};
    return scaled(centred(ir_concat(parts, COUNT_OF(parts), 1), 1), half_at(blocks, 52));
}

static Node *decode_tq2_0(Node *blocks) {
    return scaled(centred(fields(bytes_at(blocks, 0, 64), 2, 32), 1), half_at(blocks, 64));
}

// float4e2m1 codes, with scales of one byte. The format doubles the former and halves the latter, which keeps the
// largest scale finite.
static Node *scaled_float4(Node *codes, Node *scale_codes, float (*decode_half_scale)(int code)) {
    static const float doubled[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    float *scales = NEW_ARRAY(codes->graph->context, float, 256);
    for (int code = 0; code < 256; code++)
        scales[code] = decode_half_scale(code);
    return scaled(look_up(doubled, COUNT_OF(doubled), codes), look_up(scales, 256, scale_codes));
}

static float half_of_e8m0(int code) {
    return ldexpf(0.5F, code - 127);
}

// There is no sign, and the code of NaN stands for zero.
static float half_of_e4m3(int code) {
    int exponent = code / 8 % 16, fraction = code % 8;
    return code == 127 ? 0 : ldexpf((float)(exponent ? 8 + fraction : 2 * fraction), exponent - 11);
}

static Node *decode_mxfp4(Node *blocks) {
    return scaled_float4(four_bit_codes(blocks, 1), bytes_at(blocks, 0, 1), half_of_e8m0);
}

static Node *decode_nvfp4(Node *blocks) {
    return scaled_float4(fields(bytes_at(blocks, 4, 32), 4, 8), bytes_at(blocks, 0, 4), half_of_e4m3);
}

typedef struct {
    const char *name;
    int elements, bytes; // in a block
    Node *(*decode)(Node *blocks);
} BlockFormat;

// clang-format off
static const BlockFormat block_formats[] = {
    {"gguf:q1_0", 128, 18, decode_q1_0},
    {"gguf:q2_0", 64, 18, decode_q2_0},
    {"gguf:q4_0", 32, 18, decode_q4_0},
    {"gguf:q4_1", 32, 20, decode_q4_1},
    {"gguf:q5_0", 32, 22, decode_q5_0},
    {"gguf:q5_1", 32, 24, decode_q5_1},
    {"gguf:q8_0", 32, 34, decode_q8_0},
    {"gguf:q8_1", 32, 36, decode_q8_1},
    {"gguf:q2_k", 256, 84, decode_q2_k},
    {"gguf:q3_k", 256, 110, decode_q3_k},
    {"gguf:q4_k", 256, 144, decode_q4_k},
    {"gguf:q5_k", 256, 176, decode_q5_k},
    {"gguf:q6_k", 256, 210, decode_q6_k},
    {"gguf:q8_k", 256, 292, decode_q8_k},
    {"gguf:iq4_nl", 32, 18, decode_iq4_nl},
    {"gguf:iq4_xs", 256, 136, decode_iq4_xs},
    {"gguf:tq1_0", 256, 54, decode_tq1_0},
    {"gguf:tq2_0", 256, 66, decode_tq2_0},
    {"gguf:mxfp4", 32, 17, decode_mxfp4},
    {"gguf:nvfp4", 64, 36, decode_nvfp4},
};
// clang-format on

static const BlockFormat *find_block_format(const Call *call) {
    require_attribute(call, "format");
    const char *name = attribute_string(call, "format", "");
    for (int i = 0; i < COUNT_OF(block_formats); i++)
        if (strcmp(block_formats[i].name, name) == 0)
            return &block_formats[i];
    fail(call->context, "the format '%s' is not supported; quantize the model to another, such as gguf:q2_k", name);
}

static void lower_dequantize_packed(Call *call) {
    const BlockFormat *block = find_block_format(call);
    Type type = element_type(call->context, attribute_integer(call, "output_dtype", ELEMENT_FLOAT));
    if (input_element(call, 0) != ELEMENT_UINT8 || !type_is_float(type))
        fail(call->context, "it must take uint8 and give floats");
    // Building a tensor checks its sizes.
    Shape shape = filled(call->graph, type, shape_from_integers(call, attribute_integers(call, "shape")), 0)->shape;
    if (shape.rank == 0 || shape.dims[shape.rank - 1] % block->elements)
        fail(call->context, "the shape must end in a multiple of %d, but is %s", block->elements,
             shape_text(call->context, shape));
    int64_t count = shape_count(shape) / block->elements;
    Node *bytes = require_shape(input(call, 0), SHAPE(count * block->bytes), "the packed input");
    set_output(call, 0, ir_cast(ir_reshape(block->decode(ir_reshape(bytes, SHAPE(count, block->bytes))), shape), type));
}

OPERATOR_TABLE(
    gguf_operators, //
    {.name = "DequantizePacked",
     .lower = lower_dequantize_packed,
     .attributes = "format output_dtype shape",
     .limits = "not the formats with large codebooks: iq1_s, iq1_m, iq2_xxs, iq2_xs, iq2_s, iq3_xxs and iq3_s"});
