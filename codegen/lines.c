// The families that work along one axis: scans, sorts and scatters. A line is the elements that differ only in it.
#include "codegen/families.h"

#include "codegen/access.h"
#include "codegen/expression.h"
#include "codegen/memory.h"
#include "passes/layout.h"

static bool is_along(const Kernel *kernel) {
    return kernel->lane_axis == kernel->anchor->axis;
}

// Declares the parameters (line, step), in a tensor whose lines are as long as those of `node`. Both count vectors.
static Point line_point(Routine *routine, const Node *node) {
    const Kernel *kernel = routine->writer->kernel;
    int axis = kernel->anchor->axis, across = is_along(kernel) ? 1 : kernel->lanes, along = kernel->lanes / across;
    Order order = memory_order(kernel->anchor->shape, ~(1U << axis), kernel->lane_axis);
    Index line = routine_parameter(routine, "line", shape_count(order.shape) / across), coordinates[MAX_RANK];
    index_unflatten(index_join(line, across, index_lane(routine->context, across)), order.shape, coordinates);
    Point point = origin_point(routine->context, kernel->lanes);
    for (int i = 0; i < order.shape.rank; i++)
        point.at[order.axes[i]] = coordinates[i];
    Index step = routine_parameter(routine, "step", node->shape.dims[axis] / along);
    point.at[axis] = index_join(step, along, index_lane(routine->context, along));
    return point;
}

static void write_line_reader(Writer *writer, const char *name, const Node *node) {
    Routine *reader = begin_routine(writer, name);
    finish_reader(reader, node, line_point(reader, node), nullptr);
}

static void write_line_routines(Writer *writer) {
    const Kernel *kernel = writer->kernel;
    const Node *anchor = kernel->anchor, *input = anchor->inputs[0];
    write_line_reader(writer, "input", input);
    Routine *output = begin_routine(writer, "store");
    finish_store(output, line_point(output, anchor), anchor->shape);
    template_number(&writer->template, "LANES", kernel->lanes);
    template_number(&writer->template, "STEPS",
                    input->shape.dims[anchor->axis] / (is_along(kernel) ? kernel->lanes : 1));
    template_text(&writer->template, "VECTOR", vector_type(writer->context, register_type(input->type), kernel->lanes));
}

void write_scan(Writer *writer) {
    const Kernel *kernel = writer->kernel;
    const Node *scan = kernel->anchor;
    int totals = is_along(kernel) ? 1 : kernel->lanes;
    write_line_routines(writer);
    write_combiner(writer, "combine", scan->function, scan->type, totals);
    template_number(&writer->template, "ALONG", is_along(kernel));
    template_text(&writer->template, "TOTAL", vector_type(writer->context, register_type(scan->type), totals));
    template_text(&writer->template, "IDENTITY", identity_literal(writer->context, scan->type, scan->function).text);
}

// For a kernel that has a work-item for each element of its input, and searches `searched` elements at a time.
static void write_search(Writer *writer, int64_t searched) {
    const Kernel *kernel = writer->kernel;
    Order order = memory_order(kernel->anchor->shape, ALL_AXES, kernel->lane_axis);
    int64_t stride = 1, first_jump = 1;
    for (int i = order.shape.rank - 1; order.axes[i] != kernel->anchor->axis; i--)
        stride *= order.shape.dims[i];
    while (2 * first_jump <= searched)
        first_jump *= 2;
    write_line_routines(writer);
    template_number(&writer->template, "STRIDE", stride / kernel->lanes);
    template_number(&writer->template, "SEARCHED", searched);
    template_number(&writer->template, "FIRST_JUMP", first_jump);
    template_expand(&writer->template, "lines", &writer->source);
}

void write_sort(Writer *writer) {
    const Node *sort = writer->kernel->anchor;
    write_search(writer, sort->sorted_run);
    template_number(&writer->template, "COUNT", sort->shape.dims[sort->axis]);
    template_number(&writer->template, "LARGEST_FIRST", sort->largest_first);
}

void write_scatter(Writer *writer) {
    const Node *scatter = writer->kernel->anchor, *indices = scatter->inputs[1], *updates = scatter->inputs[2];
    write_search(writer, updates->shape.dims[scatter->axis]);
    write_line_reader(writer, "update", updates);
    Routine *index = begin_routine(writer, "index");
    Point point = operand_point(indices, line_point(index, updates));
    point.lanes = 1;
    finish_reader(index, indices, point, nullptr);
    if (scatter->function != FN_COPY)
        write_combiner(writer, "combine", scatter->function, scatter->type, writer->kernel->lanes);
    template_number(&writer->template, "REPLACES", scatter->function == FN_COPY);
    template_number(&writer->template, "SORTED", scatter->sorted_run > 1);
    template_text(&writer->template, "INDEX", register_type(indices->type));
}
