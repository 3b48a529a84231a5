// An index keeps its value however it is simplified, stays within its bounds, and never overflows a kernel's int.
#include "tests/unit/graph_test.h"

#include "codegen/index.h"

#include <stdlib.h>
#include <string.h>

constexpr int LANES = 4;
constexpr int VARIABLES = 4;
constexpr int POINTS = 40;
static const char *const names[VARIABLES] = {"x", "y", "z", "lane"};

// Computes an index's text as a kernel would.
typedef struct {
    const char *at;
    const int64_t *variables;
} Reader;

static bool accept(Reader *reader, const char *token) {
    bool is_next = strncmp(reader->at, token, strlen(token)) == 0;
    reader->at += is_next ? strlen(token) : 0;
    return is_next;
}

static int64_t read_sum(Reader *reader);

static int64_t read_operand(Reader *reader) {
    if (accept(reader, "(int)"))
        return read_operand(reader);
    if (accept(reader, "(uint)")) {
        int64_t value = read_operand(reader);
        assert_true(value >= 0);
        return value;
    }
    if (accept(reader, "-"))
        return -read_operand(reader);
    if (accept(reader, "(")) {
        int64_t value = read_sum(reader);
        assert_true(accept(reader, ")"));
        return value;
    }
    for (int i = 0; i < VARIABLES; i++)
        if (accept(reader, names[i]))
            return reader->variables[i];
    return strtoll(reader->at, (char **)&reader->at, 10);
}

static int64_t read_product(Reader *reader) {
    for (int64_t value = read_operand(reader);;) {
        if (accept(reader, " * "))
            value *= read_operand(reader);
        else if (accept(reader, " / "))
            value /= read_operand(reader);
        else if (accept(reader, " % "))
            value %= read_operand(reader);
        else
            return value;
    }
}

static int64_t read_sum(Reader *reader) {
    for (int64_t value = read_product(reader);;) {
        if (accept(reader, " + "))
            value += read_product(reader);
        else if (accept(reader, " - "))
            value -= read_product(reader);
        else
            return value;
    }
}

static int64_t compute(const char *text, const int64_t *variables) {
    Reader reader = {text, variables};
    int64_t value = read_sum(&reader);
    assert_string_equal(reader.at, "");
    return value;
}

// Variables with random extents, and random points in them.
typedef struct {
    Context *context;
    uint64_t seed;
    int64_t extents[VARIABLES], points[POINTS][VARIABLES];
} Space;

// An index, and the values that plain arithmetic gives it at the points.
typedef struct {
    Index index;
    int64_t values[POINTS];
} Sample;

static Space random_space(Context *context, uint64_t seed) {
    Space space = {context, seed, {0}, {{0}}};
    for (int i = 0; i < VARIABLES; i++) {
        int64_t extent = space.extents[i] = i == VARIABLES - 1 ? LANES : 1 + random_below(&space.seed, 24);
        space.points[1][i] = extent - 1;
        for (int point = 2; point < POINTS; point++)
            space.points[point][i] = random_below(&space.seed, extent);
    }
    return space;
}

static Sample random_variable(Space *space) {
    int64_t i = random_below(&space->seed, VARIABLES);
    Sample sample = {.index = i == VARIABLES - 1
                                  ? index_lane(space->context, LANES)
                                  : index_variable(space->context, names[i], space->extents[i], PACE_VARYING)};
    for (int point = 0; point < POINTS; point++)
        sample.values[point] = space->points[point][i];
    return sample;
}

static Sample random_sample(Space *space, int depth) {
    // Sizes that share factors set off the most rules.
    static const int64_t sizes[] = {1, 2, 2, 3, 4, 4, 6, 7, 8, 12, 16, 24};
    enum { OFFSET, JOIN, REVERSE, DIVIDE, MODULO, REGROUP, STEPS };
    if (depth == 0)
        return random_variable(space);
    Sample a = random_sample(space, depth - 1), b = random_sample(space, (int)random_below(&space->seed, depth));
    int64_t size = sizes[random_below(&space->seed, COUNT_OF(sizes))], step = random_below(&space->seed, STEPS);
    Index quotient = index_divide(a.index, size), rest = index_modulo(a.index, size);
    const Index indices[STEPS] = {
        [OFFSET] = index_offset(a.index, size - 8),
        [JOIN] = index_join(a.index, size, b.index),
        [REVERSE] = index_scale(a.index, -size),
        [DIVIDE] = quotient,
        [MODULO] = rest,
        [REGROUP] = index_add(index_join(quotient, size, b.index), rest),
    };
    Sample result = {.index = indices[step]};
    for (int point = 0; point < POINTS; point++) {
        int64_t value = a.values[point], other = b.values[point], remainder = (value % size + size) % size;
        const int64_t values[STEPS] = {
            [OFFSET] = value + size - 8,           [JOIN] = value * size + other, [REVERSE] = value * -size,
            [DIVIDE] = (value - remainder) / size, [MODULO] = remainder,          [REGROUP] = value + other,
        };
        result.values[point] = values[step];
    }
    return result;
}

GRAPH_TEST(a_random_index_keeps_its_value_and_its_bounds) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        Space space = random_space(graph->context, seed);
        Sample sample = random_sample(&space, 1 + (int)(seed % 5));
        const char *text = index_text(sample.index);
        for (int point = 0; point < POINTS; point++) {
            int64_t value = sample.values[point];
            assert_int_equal(compute(text, space.points[point]), value);
            assert_true(index_lowest(sample.index) <= value && value <= index_highest(sample.index));
            assert_true(!index_is_multiple(sample.index, 4) || value % 4 == 0);
        }
    }
}

GRAPH_TEST(replacing_the_lane_gives_that_lane) {
    for (uint64_t seed = 0; seed < 500; seed++) {
        Space space = random_space(graph->context, seed);
        Sample sample = random_sample(&space, 4);
        for (int point = 0; point < 8; point++) {
            Index lane = index_constant(graph->context, space.points[point][VARIABLES - 1]);
            const char *text = index_text(index_replace_lane(sample.index, lane));
            assert_null(strstr(text, "lane"));
            assert_int_equal(compute(text, space.points[point]), sample.values[point]);
        }
    }
}

GRAPH_TEST(flattening_undoes_unflattening_with_no_division_left) {
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t random = seed;
        Shape shape = {.rank = 1 + (int)(seed % MAX_MODEL_RANK)};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = 1 + random_below(&random, 9);
        Index position = index_variable(graph->context, "x", shape_count(shape), PACE_VARYING), coordinates[MAX_RANK];
        index_unflatten(position, shape, coordinates);
        assert_string_equal(index_text(index_flatten(graph->context, coordinates, shape)), index_text(position));
    }
}

GRAPH_TEST(a_lane_does_not_carry_into_a_wider_group) {
    Index element =
        index_join(index_variable(graph->context, "x", 100, PACE_VARYING), LANES, index_lane(graph->context, LANES));
    assert_string_equal(index_text(index_divide(element, LANES)), "x");
    assert_string_equal(index_text(index_modulo(element, LANES)), "lane");
    assert_false(index_has_lane(index_divide(element, 2 * LANES)));
    assert_true(index_has_lane(index_divide(element, 6)));
}

GRAPH_TEST(the_literal_part_is_what_the_driver_can_fold) {
    Index sum = index_join(index_variable(graph->context, "x", 9, PACE_VARYING), 8,
                           index_variable(graph->context, "y", 8, PACE_LITERAL));
    assert_string_equal(index_text(index_part(index_offset(sum, 5), PACE_LITERAL)), "y");
}

static void print_index(void *index) {
    index_text(*(Index *)index);
}

static bool fits(Index index) {
    return attempt(index.context, print_index, &index);
}

GRAPH_TEST(an_index_that_could_overflow_is_refused) {
    Index x = index_variable(graph->context, "x", INT64_C(1) << 31, PACE_VARYING);
    assert_true(fits(x));
    assert_false(fits(index_offset(x, 1)));
    assert_false(fits(index_offset(index_scale(x, -1), -1)));
    assert_false(fits(index_divide(index_scale(x, 3), 7)));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_random_index_keeps_its_value_and_its_bounds),
        cmocka_unit_test(replacing_the_lane_gives_that_lane),
        cmocka_unit_test(flattening_undoes_unflattening_with_no_division_left),
        cmocka_unit_test(a_lane_does_not_carry_into_a_wider_group),
        cmocka_unit_test(the_literal_part_is_what_the_driver_can_fold),
        cmocka_unit_test(an_index_that_could_overflow_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
