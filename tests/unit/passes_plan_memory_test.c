// Buffers that are alive together never overlap, and those that are not share memory.
#include "tests/unit/graph_test.h"

#include "passes/passes.h"
#include "support/integers.h"

constexpr int ALIGNMENT = 128;

// A buffer, with the launch that writes it and the last that reads it.
typedef struct {
    int64_t bytes;
    int first, last;
    BufferKind kind;
} Life;

static Program *plan(Graph *graph, const Life *lives, int count, int launch_count) {
    Context *context = graph->context;
    Program *program = NEW(context, Program);
    program->graph = graph;
    Kernel *kernels = NEW_ARRAY(context, Kernel, launch_count);
    for (int i = 0; i < launch_count; i++)
        PUSH(context, program->launches, {.kernel = &kernels[i]});
    for (int id = 0; id < count; id++) {
        Buffer *buffer = NEW(context, Buffer);
        *buffer = (Buffer){.id = id, .kind = lives[id].kind, .type = TYPE_U8, .shape = SHAPE(lives[id].bytes)};
        buffer->node = NEW(context, Node);
        PUSH(context, program->buffers, buffer);
        PUSH(context, kernels[lives[id].first].stores, {.place = {.buffer = buffer}});
        PUSH(context, kernels[lives[id].last].reads, buffer);
    }
    plan_memory(program);
    return program;
}

GRAPH_TEST(a_chain_needs_two_buffers) {
    Life lives[30];
    for (int i = 0; i < COUNT_OF(lives); i++)
        lives[i] = (Life){1024, i, i + 1, BUFFER_SCRATCH};
    assert_int_equal(plan(graph, lives, COUNT_OF(lives), COUNT_OF(lives) + 1)->scratch_bytes, 2048);
}

GRAPH_TEST(only_scratch_is_shared) {
    const Life lives[] = {{4096, 0, 1, BUFFER_INPUT},
                          {4096, 0, 1, BUFFER_WEIGHTS},
                          {1, 0, 1, BUFFER_SCRATCH},
                          {4096, 1, 1, BUFFER_OUTPUT}};
    assert_int_equal(plan(graph, lives, COUNT_OF(lives), 2)->scratch_bytes, ALIGNMENT);
    assert_int_equal(plan(graph, lives, 2, 2)->scratch_bytes, 0);
}

GRAPH_TEST(weights_fill_blocks_of_128_mib_in_the_order_of_their_use) {
    const Life lives[] = {{1, 2, 2, BUFFER_WEIGHTS},
                          {100 << 20, 1, 1, BUFFER_WEIGHTS},
                          {100 << 20, 0, 0, BUFFER_WEIGHTS},
                          {1, 0, 0, BUFFER_WEIGHTS}};
    Buffer **weights = plan(graph, lives, COUNT_OF(lives), 3)->buffers.items;
    const int64_t places[][2] = {{1, 100 << 20}, {1, 0}, {0, ALIGNMENT}, {0, 0}};
    for (int i = 0; i < COUNT_OF(lives); i++) {
        assert_int_equal(weights[i]->block, places[i][0]);
        assert_int_equal(weights[i]->offset, places[i][1]);
    }
}

GRAPH_TEST(offsets_go_beyond_32_bits) {
    const Life lives[] = {{INT64_C(3) << 32, 0, 1, BUFFER_SCRATCH}, {INT64_C(1) << 32, 1, 2, BUFFER_SCRATCH}};
    assert_int_equal(plan(graph, lives, COUNT_OF(lives), 3)->scratch_bytes, INT64_C(4) << 32);
}

static void assert_apart(const Program *program, const Life *lives) {
    for (int a = 0; a < program->buffers.count; a++) {
        int64_t start = program->buffers.items[a]->offset, end = start + lives[a].bytes;
        assert_true(start >= 0 && start % ALIGNMENT == 0 && end <= program->scratch_bytes);
        for (int b = 0; b < a; b++) {
            int64_t other = program->buffers.items[b]->offset;
            if (lives[a].first <= lives[b].last && lives[b].first <= lives[a].last)
                assert_true(end <= other || other + lives[b].bytes <= start);
        }
    }
}

static int64_t most_live(const Life *lives, int count) {
    int64_t most = 0;
    for (int i = 0; i < count; i++) {
        int64_t live = 0;
        for (const Life *life = lives; life < lives + count; life++)
            if (life->first <= lives[i].first && lives[i].first <= life->last)
                live += round_up(life->bytes, ALIGNMENT);
        most = max64(most, live);
    }
    return most;
}

GRAPH_TEST(random_lifetimes_never_overlap_and_waste_little) {
    constexpr int LAUNCHES = 40;
    int64_t used = 0, needed = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t random = seed;
        Life lives[60];
        int count = 1 + (int)random_below(&random, COUNT_OF(lives));
        for (int i = 0; i < count; i++) {
            int first = (int)random_below(&random, LAUNCHES);
            int last = (int)min64(first + random_below(&random, i % 5 ? 3 : LAUNCHES), LAUNCHES - 1);
            lives[i] = (Life){1 + random_below(&random, 100 << i % 8), first, last, BUFFER_SCRATCH};
        }
        const Program *program = plan(graph, lives, count, LAUNCHES);
        assert_apart(program, lives);
        assert_int_equal(program->peak_live_bytes, most_live(lives, count));
        used += program->scratch_bytes;
        needed += program->peak_live_bytes;
    }
    assert_in_range(used, needed, needed + needed / 20);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_needs_two_buffers),
        cmocka_unit_test(only_scratch_is_shared),
        cmocka_unit_test(weights_fill_blocks_of_128_mib_in_the_order_of_their_use),
        cmocka_unit_test(offsets_go_beyond_32_bits),
        cmocka_unit_test(random_lifetimes_never_overlap_and_waste_little),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
