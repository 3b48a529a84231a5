// What the evaluator promises beyond ONNX's operators: depth, laziness, exact integers, and the corners of primitives.
#include "tests/unit/graph_test.h"

#include "ir/build.h"
#include "ir/evaluate.h"

#include <math.h>
#include <string.h>

#define INTEGERS(graph, ...)                                                                                           \
    ir_constant(graph, TYPE_I64, SHAPE(COUNT_OF(((int64_t[]){__VA_ARGS__}))), (int64_t[]){__VA_ARGS__})
#define FLOATS(graph, ...)                                                                                             \
    ir_constant(graph, TYPE_F32, SHAPE(COUNT_OF(((float[]){__VA_ARGS__}))), (float[]){__VA_ARGS__})

static void assert_same(Node *got, Node *want) {
    assert_int_equal(got->type, want->type);
    assert_int_equal(shape_count(got->shape), shape_count(want->shape));
    assert_memory_equal(ir_constant_data(got), ir_constant_data(want), shape_count(got->shape) * type_size(got->type));
}

static void evaluate(void *node) {
    ir_constant_data(node);
}

GRAPH_TEST(a_deep_chain_needs_no_stack) {
    Node *one = ir_scalar(graph, TYPE_I64, 1), *sum = one;
    for (int i = 1; i < 100000; i++)
        sum = ir_add(sum, one);
    assert_same(sum, INTEGERS(graph, 100000));
}

GRAPH_TEST(a_shared_node_is_computed_once) {
    Node *x = ir_scalar(graph, TYPE_I64, 1);
    for (int i = 0; i < 62; i++)
        x = ir_add(x, ir_reshape(x, SHAPE(1)));
    assert_same(x, INTEGERS(graph, INT64_C(1) << 62));
}

GRAPH_TEST(evaluating_into_memory_keeps_nothing) {
    Node *negated = ir_unary(FN_NEGATE, FLOATS(graph, 1, 2)), *result = ir_reshape(negated, SHAPE(2, 1));
    const struct Block *newest = graph->context->blocks;
    float values[2];
    ir_evaluate_into(result, values);
    assert_true(values[0] == -1 && values[1] == -2);
    assert_null(negated->data);
    assert_ptr_equal(graph->context->blocks, newest);
}

GRAPH_TEST(a_reshape_shares_memory) {
    Node *x = FLOATS(graph, 1, 2);
    assert_ptr_equal(ir_constant_data(ir_reshape(x, SHAPE(1, 2))), x->data);
}

GRAPH_TEST(a_huge_constant_is_refused) {
    assert_false(attempt(graph->context, evaluate, ir_broadcast(FLOATS(graph, 1), SHAPE(1 << 15, 1 << 15))));
    assert_non_null(strstr(graph->context->message, "2 GiB"));
}

GRAPH_TEST(integers_are_exact_and_never_trap) {
    Node *a = INTEGERS(graph, INT64_MAX, INT64_MIN, -7, 7), *b = INTEGERS(graph, 1, -1, 2, 0);
    assert_same(ir_add(a, b), INTEGERS(graph, INT64_MIN, INT64_MAX, -5, 7));
    assert_same(ir_divide(a, b), INTEGERS(graph, INT64_MAX, INT64_MIN, -3, 0));
    assert_same(ir_binary(FN_REMAINDER, a, b), INTEGERS(graph, 0, 0, -1, 0));
    assert_same(ir_binary(FN_POWER, INTEGERS(graph, 3, -1, 2, 0), INTEGERS(graph, 39, -3, -1, -1)),
                INTEGERS(graph, 4052555153018976267, -1, 0, 0));
    assert_same(ir_binary(FN_SHIFT_RIGHT, INTEGERS(graph, -8, 8, -8), INTEGERS(graph, 1, 64, 64)),
                INTEGERS(graph, -4, 0, -1));
    assert_same(ir_reduce(FN_MIN, ir_slice(a, 0, 0, 0, 1), 1), INTEGERS(graph, INT64_MAX));
}

GRAPH_TEST(sums_accumulate_in_double) {
    Node *x = FLOATS(graph, 0x1p30F, 1, -0x1p30F);
    assert_same(ir_reduce(FN_ADD, x, 1), FLOATS(graph, 1));
    assert_same(ir_matmul(ir_reshape(x, SHAPE(1, 1, 3)), ir_broadcast(ir_like(x, 1), SHAPE(1, 3, 1))),
                FLOATS(graph, 1));
}

GRAPH_TEST(padding_may_be_wider_than_its_input) {
    Node *x = FLOATS(graph, 1, 2, 3);
    const int64_t before[] = {4}, after[] = {1};
    assert_same(ir_pad(x, before, after, PAD_REFLECT, nullptr), FLOATS(graph, 1, 2, 3, 2, 1, 2, 3, 2));
    assert_same(ir_pad(x, before, after, PAD_WRAP, nullptr), FLOATS(graph, 3, 1, 2, 3, 1, 2, 3, 1));
    assert_same(ir_pad(x, before, after, PAD_EDGE, nullptr), FLOATS(graph, 1, 1, 1, 1, 1, 2, 3, 3));
}

GRAPH_TEST(stray_indices_are_clamped_or_skipped) {
    Node *x = FLOATS(graph, 1, 2, 3), *indices = INTEGERS(graph, -1, 9, INT64_MIN, 2);
    assert_same(ir_gather(x, indices, 0), FLOATS(graph, 3, 3, 1, 3));
    assert_same(ir_scatter(FN_ADD, x, indices, FLOATS(graph, 10, 20, 30, 40), 0), FLOATS(graph, 1, 2, 53));
}

GRAPH_TEST(sorting_is_stable_with_nan_largest) {
    Node *x = FLOATS(graph, 0.0F, NAN, -0.0F, -1, INFINITY);
    assert_same(ir_sort(x, 0, 5, false), INTEGERS(graph, 3, 0, 2, 4, 1));
    assert_same(ir_sort(x, 0, 4, true), INTEGERS(graph, 1, 4, 0, 2));
}

GRAPH_TEST(a_tile_transform_multiplies_both_sides) {
    const double rows[] = {1, 1, 1, -1, 0, 2}, columns[] = {1, 10};
    Node *x = ir_reshape(FLOATS(graph, 1, 2, 3, 4), SHAPE(2, 2, 1, 1));
    assert_same(ir_tile_transform(x, rows, 3, columns, 1), FLOATS(graph, 64, -22, 86));
}

TEST(halves_round_to_even) {
    for (uint16_t bits = 0; bits < 0x7bff; bits++) {
        uint16_t pair[] = {bits, (uint16_t)(bits + 1)}, got[3];
        double middle = (element_real(TYPE_F16, pair, 0) + element_real(TYPE_F16, pair, 1)) / 2;
        set_element_real(TYPE_F16, got, 0, nextafter(middle, 0));
        set_element_real(TYPE_F16, got, 1, nextafter(middle, INFINITY));
        set_element_real(TYPE_F16, got, 2, -middle);
        assert_memory_equal(got, pair, sizeof pair);
        assert_int_equal(got[2], 0x8000 | pair[bits & 1]);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deep_chain_needs_no_stack),
        cmocka_unit_test(a_shared_node_is_computed_once),
        cmocka_unit_test(evaluating_into_memory_keeps_nothing),
        cmocka_unit_test(a_reshape_shares_memory),
        cmocka_unit_test(a_huge_constant_is_refused),
        cmocka_unit_test(integers_are_exact_and_never_trap),
        cmocka_unit_test(sums_accumulate_in_double),
        cmocka_unit_test(padding_may_be_wider_than_its_input),
        cmocka_unit_test(stray_indices_are_clamped_or_skipped),
        cmocka_unit_test(sorting_is_stable_with_nan_largest),
        cmocka_unit_test(a_tile_transform_multiplies_both_sides),
        cmocka_unit_test(halves_round_to_even),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
