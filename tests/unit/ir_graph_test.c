// Building, printing and verifying graphs.
#include "tests/unit/graph_test.h"

#include "ir/build.h"
#include "ir/evaluate.h"
#include "ir/print.h"
#include "ir/verify.h"

#include <stdlib.h>
#include <string.h>

static Node *random_view(Node *x, uint64_t seed) {
    int axis = (int)random_below(&seed, x->shape.rank);
    int64_t size = x->shape.dims[axis], step = 1 + random_below(&seed, 2), count = (size - 1) / step + 1;
    switch (random_below(&seed, 4)) {
    case 0: return ir_move_axis(x, axis, (int)random_below(&seed, x->shape.rank));
    case 1: return ir_slice(x, axis, size - 1, count, -step);
    case 2: return ir_slice(x, axis, size / 3, size - size / 3, 1);
    default: return ir_window(x, axis, (count + 1) / 2, 1 + random_below(&seed, 2), step);
    }
}

GRAPH_TEST(composed_views_equal_separate_ones) {
    int32_t numbers[5 * 6 * 7];
    for (int i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = i;
    for (uint64_t seed = 0; seed < 200; seed++) {
        Node *composed = ir_constant(graph, TYPE_I32, SHAPE(5, 6, 7), numbers), *separate = composed;
        for (uint64_t i = 0; i < 4; i++) {
            composed = random_view(composed, 4 * seed + i);
            separate = ir_unary(FN_COPY, random_view(separate, 4 * seed + i));
        }
        assert_memory_equal(ir_constant_data(composed), ir_constant_data(separate), shape_count(composed->shape) * 4);
    }
    ir_verify(graph);
}

static Node *small_pool(Graph *graph) {
    Node *x = ir_input(graph, "x", TYPE_F32, SHAPE(2, 6));
    Node *y = ir_reduce(FN_MAX, ir_window(ir_pad_axis(x, 1, 1, 0), 1, 3, 2, 1), 1U << 2);
    ir_unary(FN_EXP, x);
    ir_output(graph, "y", y);
    ir_prune(graph);
    return y;
}

GRAPH_TEST(a_pruned_graph_prints_one_node_a_line) {
    small_pool(graph);
    char *text;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    ir_print(graph, file);
    fclose(file);
    assert_string_equal(text, "input %0 x\n"
                              "%0: float32 2x6 = input\n"
                              "%1: float32 scalar = constant 0\n"
                              "%2: float32 2x7 = pad %0 %1 constant before=[0,1]\n"
                              "%3: float32 2x3x3 = view %2 [i0, 2*i1+i2]\n"
                              "%4: float32 2x3x1 = reduce %3 MAX axes=[2]\n"
                              "output %4 y\n");
    free(text);
}

static void verify(void *graph) {
    ir_verify(graph);
}

static void assert_invalid(Graph *graph, const char *reason) {
    assert_false(attempt(graph->context, verify, graph));
    assert_non_null(strstr(graph->context->message, reason));
}

GRAPH_TEST(the_verifier_names_what_a_pass_broke) {
    Node *y = small_pool(graph), *window = y->inputs[0];
    ir_verify(graph);
    y->shape.dims[1]++;
    assert_invalid(graph, "its inputs give float32 2x3x1");
    y->inputs[0] = y;
    assert_invalid(graph, "does not come before it");
    window->view.start[1] = 1;
    assert_invalid(graph, "reaches outside axis 1");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(composed_views_equal_separate_ones),
        cmocka_unit_test(a_pruned_graph_prints_one_node_a_line),
        cmocka_unit_test(the_verifier_names_what_a_pass_broke),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
