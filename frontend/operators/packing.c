// Small codes in a stream of words. Codes are the digits of a group, and groups and words are cut into common pieces.
#include "frontend/compose.h"
#include "frontend/digits.h"
#include "frontend/layers.h"
#include "support/integers.h"

#include <stdckdint.h>

typedef struct {
    int radix, group_size;
    Type group_type;
    int piece_radix, pieces_per_group, pieces_per_word;
} Packing;

static int attribute_between(const Call *call, const char *name, int lowest, int highest) {
    require_attribute(call, name);
    int64_t value = attribute_integer(call, name, 0);
    if (value < lowest || value > highest)
        fail(call->context, "%s is %lld, but must be from %d to %d", name, (long long)value, lowest, highest);
    return (int)value;
}

static Packing read_packing(const Call *call, Type word_type) {
    if (word_type != TYPE_U8 && word_type != TYPE_U32)
        fail(call->context, "packed words must be uint8 or uint32, not %s", type_name(word_type));
    bool has_bits = has_attribute(call, "bits");
    if (has_bits == (has_attribute(call, "radix") || has_attribute(call, "group_size")))
        fail(call->context, "it must have either bits, or radix and group_size");
    int radix = has_bits ? 1 << attribute_between(call, "bits", 1, 8) : attribute_between(call, "radix", 2, 256);
    int group_size = has_bits ? 1 : attribute_between(call, "group_size", 1, 62);
    int64_t combinations = 1;
    for (int i = 0; i < group_size; i++)
        if (ckd_mul(&combinations, combinations, radix))
            fail(call->context, "%d codes of radix %d do not fit in 63 bits", group_size, radix);
    int group_bits = 64 - __builtin_clzg((uint64_t)combinations - 1, 64);
    int piece_bits = (int)greatest_common_divisor(group_bits, 8);
    return (Packing){.radix = radix,
                     .group_size = group_size,
                     .group_type = group_bits <= 8    ? TYPE_U8
                                   : group_bits <= 32 ? TYPE_U32
                                                      : TYPE_U64,
                     .piece_radix = 1 << piece_bits,
                     .pieces_per_group = group_bits / piece_bits,
                     .pieces_per_word = 8 * type_size(word_type) / piece_bits};
}

static void lower_pack(Call *call) {
    Node *codes = input(call, 0);
    if (input_element(call, 0) != ELEMENT_UINT8)
        fail(call->context, "the codes must be uint8");
    Type word_type = element_type(call->context, attribute_integer(call, "output_type", ELEMENT_UINT8));
    Packing packing = read_packing(call, word_type);
    int axis = attribute_axis(call, codes, -1), last = codes->shape.rank - 1;
    Node *groups = join_digits(ir_move_axis(codes, axis, last), packing.radix, packing.group_size, packing.group_type);
    Node *pieces = split_digits(groups, packing.piece_radix, packing.pieces_per_group);
    Node *words = join_digits(pieces, packing.piece_radix, packing.pieces_per_word, word_type);
    set_output(call, 0, ir_move_axis(words, last, axis));
}

static void lower_unpack(Call *call) {
    Node *words = input(call, 0);
    Packing packing = read_packing(call, element_type(call->context, input_element(call, 0)));
    int axis = attribute_axis(call, words, -1), last = words->shape.rank - 1;
    int64_t count = input_integer(call, 1, -1);
    if (count < 0 || count > INT32_MAX)
        fail(call->context, "the count is missing or out of range");
    int64_t piece_count = divide_up(count, packing.group_size) * packing.pieces_per_group;
    require_shape(words, shape_with_size(words->shape, axis, divide_up(piece_count, packing.pieces_per_word)),
                  "the packed input");
    Node *pieces = split_digits(ir_move_axis(words, axis, last), packing.piece_radix, packing.pieces_per_word);
    Node *groups = join_digits(ir_slice(pieces, last, 0, piece_count, 1), packing.piece_radix, packing.pieces_per_group,
                               packing.group_type);
    Node *codes = split_digits(groups, packing.radix, packing.group_size);
    set_output(call, 0, ir_move_axis(ir_slice(codes, last, 0, count, 1), last, axis));
}

OPERATOR_TABLE(
    packing_operators, //
    {.name = "Pack", .lower = lower_pack, .attributes = "axis bits group_size output_type radix"},
    {.name = "Unpack", .lower = lower_unpack, .attributes = "axis bits group_size radix", .limits = "constant count"});
