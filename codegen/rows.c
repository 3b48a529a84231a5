// The families that see a tensor as rows: maps, whose rows are one element long, reductions and normalisations.
#include "codegen/families.h"

#include "codegen/access.h"
#include "codegen/expression.h"
#include "codegen/memory.h"
#include "passes/layout.h"

// Sets the coordinates of `axes` from a position among them, counted in vectors if the lanes run along one of them.
static void spread(const Kernel *kernel, Shape shape, AxisSet axes, Index position, Point *point) {
    Order order = memory_order(shape, axes, kernel->lane_axis);
    if (kernel->lane_axis >= 0 && has_axis(axes, kernel->lane_axis))
        position = index_join(position, kernel->lanes, index_lane(position.context, kernel->lanes));
    Index coordinates[MAX_RANK];
    index_unflatten(position, order.shape, coordinates);
    for (int i = 0; i < order.shape.rank; i++)
        point->at[order.axes[i]] = coordinates[i];
}

static Point map_point(Routine *routine) {
    const Kernel *kernel = routine->writer->kernel;
    Point point = origin_point(routine->context, kernel->lanes);
    Index position = routine_parameter(routine, "item", kernel->range[0]);
    if (kernel->run > 1)
        position = index_join(position, kernel->run, routine_parameter(routine, "step", kernel->run));
    spread(kernel, kernel->anchor->shape, ALL_AXES, position, &point);
    return point;
}

void write_map(Writer *writer) {
    const Node *node = writer->kernel->anchor;
    Routine *input = begin_routine(writer, "input"), *output = begin_routine(writer, "store");
    finish_reader(input, node, map_point(input), nullptr);
    finish_store(output, map_point(output), node->shape);
    template_number(&writer->template, "RUN", writer->kernel->run);
}

typedef struct {
    const Kernel *kernel;
    const Node *input;
    AxisSet axes;
    bool is_along; // the lanes run along a row, and not across neighbouring rows
    bool is_unrolled;
    int64_t length, steps, items;
} Rows;

static Point row_point(Routine *routine, const Rows *rows, bool has_step) {
    Point point = origin_point(routine->context, has_step || !rows->is_along ? rows->kernel->lanes : 1);
    spread(rows->kernel, rows->input->shape, ~rows->axes, routine_parameter(routine, "item", rows->items), &point);
    if (has_step)
        spread(rows->kernel, rows->input->shape, rows->axes,
               (rows->is_unrolled ? routine_literal : routine_parameter)(routine, "step", rows->steps), &point);
    return point;
}

static Rows write_row_routines(Writer *writer) {
    const Kernel *kernel = writer->kernel;
    const Node *anchor = kernel->anchor;
    Rows rows = {.kernel = kernel, .input = anchor->inputs[0], .axes = row_axes(anchor)};
    rows.is_along = kernel->lane_axis >= 0 && has_axis(rows.axes, kernel->lane_axis);
    rows.length = shape_count(memory_order(rows.input->shape, rows.axes, kernel->lane_axis).shape);
    rows.steps = rows.is_along ? rows.length / kernel->lanes : rows.length;
    rows.items = shape_count(rows.input->shape) / kernel->lanes / rows.steps;
    rows.is_unrolled = kernel->split == 1 && rows.steps <= 9;

    Routine *input = begin_routine(writer, "input"), *output = begin_routine(writer, "store");
    finish_reader(input, rows.input, row_point(input, &rows, true), nullptr);
    finish_store(output, row_point(output, &rows, anchor->op == OP_NORMALIZE), anchor->shape);

    Template *template = &writer->template;
    template_number(template, "ITEMS", rows.items);
    template_number(template, "STEPS", rows.steps);
    template_number(template, "LENGTH", rows.length);
    template_number(template, "ALONG", rows.is_along);
    template_number(template, "UNROLLED", rows.is_unrolled);
    template_number(template, "LANES", kernel->lanes);
    template_number(template, "SPLIT", kernel->split);
    const char *type = register_type(rows.input->type);
    template_text(template, "VECTOR", vector_type(writer->context, type, kernel->lanes));
    template_text(template, "TOTAL", vector_type(writer->context, type, rows.is_along ? 1 : kernel->lanes));
    template_expand(template, "rows", &writer->source);
    return rows;
}

void write_reduction(Writer *writer) {
    const Node *anchor = writer->kernel->anchor;
    Template *template = &writer->template;
    Rows rows = write_row_routines(writer);
    bool normalizes = anchor->op == OP_NORMALIZE;
    Normalization kind = anchor->normalize.kind;
    bool is_softmax = normalizes && (kind == NORMALIZE_SOFTMAX || kind == NORMALIZE_LOG_SOFTMAX);
    Function function = !normalizes ? anchor->reduce.function : is_softmax ? FN_MAX : FN_ADD;
    write_combiner(writer, "combine", function, anchor->type, writer->kernel->lanes);
    write_combiner(writer, "combine_totals", function, anchor->type, rows.is_along ? 1 : writer->kernel->lanes);
    template_text(template, "IDENTITY", identity_literal(writer->context, anchor->type, function).text);
    template_number(template, "NORMALIZES", normalizes);
    template_number(template, "SOFTMAX", is_softmax);
    template_number(template, "LOGARITHM", normalizes && kind == NORMALIZE_LOG_SOFTMAX);
    template_number(template, "CENTRED", !normalizes || kind != NORMALIZE_RMS);
    if (normalizes)
        template_text(template, "EPSILON", real_literal(writer->context, anchor->type, anchor->normalize.epsilon));
}

void write_arg_reduction(Writer *writer) {
    write_row_routines(writer);
    template_text(&writer->template, "BEATS", writer->kernel->anchor->largest_first ? ">" : "<");
}
