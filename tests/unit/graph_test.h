// A test that is given an empty graph, and fails with the compiler's message if building or evaluating does.
#pragma once

#include "tests/unit/unit.h"

#include "ir/graph.h"

#define GRAPH_TEST(name)                                                                                               \
    static void name##_body(Graph *graph);                                                                             \
    static void name##_attempt(void *context) {                                                                        \
        name##_body(ir_graph(context));                                                                                \
    }                                                                                                                  \
    TEST(name) {                                                                                                       \
        Context context = {};                                                                                          \
        if (!attempt(&context, name##_attempt, &context))                                                              \
            assert_string_equal(context.message, "no failure");                                                        \
        context_destroy(&context);                                                                                     \
    }                                                                                                                  \
    static void name##_body(Graph *graph)
