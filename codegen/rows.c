// The families that see a tensor as rows: maps, whose rows are one element long, reductions and normalisations.
#include "codegen/families.h"

#include "codegen/access.h"
#include "codegen/expression.h"
#include "codegen/memory.h"
#include "passes/layout.h"

// Sets the coordinates of `axes` from a position among them, counted in vectors if the lanes run along one of them.
static void spread(const Kernel *kernel, Shape shape, AxisSet axes, Index position, Point *point) {
    Order order = memory_order(shape, axes, kernel->lane_axis);
    bool has_lanes = kernel->lane_axis >= 0 && has_axis(axes, kernel->lane_axis);
    Index coordinates[MAX_RANK], lane = index_lane(position.context, kernel->lanes);
    if (has_lanes && kernel->overlap) {
        int last = order.shape.rank - 1;
        Shape vectors = order.shape;
        vectors.dims[last] = (vectors.dims[last] + kernel->overlap) / kernel->lanes;
        index_unflatten(position, vectors, coordinates);
        Index first = index_scale(coordinates[last], kernel->lanes);
        coordinates[last] = index_add(index_clamp(first, order.shape.dims[last] - kernel->lanes), lane);
    } else {
        index_unflatten(has_lanes ? index_join(position, kernel->lanes, lane) : position, order.shape, coordinates);
    }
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
    RowCount count;
    bool is_unrolled;
} Rows;

static Point row_point(Routine *routine, const Rows *rows, bool has_step) {
    Point point = origin_point(routine->context, has_step || !rows->count.is_along ? rows->kernel->lanes : 1);
    spread(rows->kernel, rows->input->shape, ~rows->axes, routine_parameter(routine, "item", rows->count.items),
           &point);
    if (has_step)
        spread(rows->kernel, rows->input->shape, rows->axes,
               (rows->is_unrolled ? routine_literal : routine_parameter)(routine, "step", rows->count.steps), &point);
    return point;
}

static Rows write_row_routines(Writer *writer) {
    const Kernel *kernel = writer->kernel;
    const Node *anchor = kernel->anchor;
    Rows rows = {.kernel = kernel, .input = anchor->inputs[0], .axes = row_axes(anchor)};
    rows.count = count_rows(kernel);
    rows.is_unrolled = kernel->split == 1 && rows.count.steps <= 9;

    Routine *input = begin_routine(writer, "input"), *output = begin_routine(writer, "store");
    finish_reader(input, rows.input, row_point(input, &rows, true), nullptr);
    finish_store(output, row_point(output, &rows, anchor->op == OP_NORMALIZE), anchor->shape);

    Template *template = &writer->template;
    template_number(template, "ITEMS", rows.count.items);
    template_number(template, "STEPS", rows.count.steps);
    template_number(template, "LENGTH", rows.count.length);
    template_number(template, "ALONG", rows.count.is_along);
    template_number(template, "UNROLLED", rows.is_unrolled);
    template_number(template, "LANES", kernel->lanes);
    template_number(template, "SPLIT", kernel->split);
    const char *type = register_type(rows.input->type);
    template_text(template, "VECTOR", vector_type(writer->context, type, kernel->lanes));
    template_text(template, "TOTAL", vector_type(writer->context, type, rows.count.is_along ? 1 : kernel->lanes));
    template_expand(template, "rows", &writer->source);
    return rows;
}

static void describe_overlap(Writer *writer) {
    const Kernel *kernel = writer->kernel;
    template_number(&writer->template, "OVERLAPS", kernel->overlap > 0);
    if (!kernel->overlap)
        return;
    int64_t line = kernel->anchor->inputs[0]->shape.dims[kernel->lane_axis] + kernel->overlap;
    template_number(&writer->template, "LINE_STEPS", line / kernel->lanes);
    Text mask = {.context = writer->context};
    for (int lane = 0; lane < kernel->lanes; lane++)
        text_print(&mask, "%s%d", lane ? ", " : "", -(lane < kernel->overlap));
    template_text(&writer->template, "REPEATED_LANES", text_string(&mask));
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
    write_combiner(writer, "combine_totals", function, anchor->type, rows.count.is_along ? 1 : writer->kernel->lanes);
    template_text(template, "IDENTITY", identity_literal(writer->context, anchor->type, function).text);
    describe_overlap(writer);
    // Of bytes on the stack.
    constexpr int64_t LONGEST_KEPT = 16 << 10;
    int64_t row_bytes = rows.count.steps * writer->kernel->lanes * (int64_t)sizeof(float);
    template_number(template, "KEEPS",
                    normalizes && kind != NORMALIZE_RMS && runs_items_in_turn(writer->architecture) &&
                        row_bytes <= LONGEST_KEPT);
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
