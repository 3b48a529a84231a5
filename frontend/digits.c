#include "frontend/digits.h"

#include "frontend/compose.h"
#include "support/integers.h"

// 1, radix, radix * radix, ...
static Node *place_values(Graph *graph, Type type, int radix, int count) {
    return ir_binary(FN_POWER, ir_scalar(graph, type, radix), iota(graph, type, count));
}

static Node *digits_along_new_axis(Node *numbers, int radix, int count) {
    Node *column = insert_axis(numbers, numbers->shape.rank);
    if (is_power_of_two(radix)) {
        Node *shifts = scale_by(iota(numbers->graph, numbers->type, count), __builtin_ctzg((unsigned)radix));
        return ir_binary(FN_AND, ir_binary(FN_SHIFT_RIGHT, column, shifts), ir_like(numbers, radix - 1));
    }
    Node *quotients = ir_divide(column, place_values(numbers->graph, numbers->type, radix, count));
    return ir_binary(FN_REMAINDER, quotients, ir_like(numbers, radix));
}

Node *split_digits(Node *numbers, int radix, int count) {
    if (count == 1)
        return ir_cast(numbers, TYPE_U8);
    int last = numbers->shape.rank - 1;
    Node *digits = ir_cast(digits_along_new_axis(numbers, radix, count), TYPE_U8);
    return reshape_axes(digits, last, last + 2, SHAPE(numbers->shape.dims[last] * count));
}

Node *join_digits(Node *digits, int radix, int count, Type type) {
    if (count == 1)
        return ir_cast(digits, type);
    int last = digits->shape.rank - 1;
    int64_t length = digits->shape.dims[last], numbers = divide_up(length, count);
    Node *rows =
        reshape_axes(ir_pad_axis(digits, last, 0, numbers * count - length), last, last + 1, SHAPE(numbers, count));
    Node *terms = ir_multiply(ir_cast(rows, type), place_values(digits->graph, type, radix, count));
    return drop_axes(ir_reduce(FN_ADD, terms, 1U << (last + 1)), 1U << (last + 1));
}
