// Pools a large window first along its rows and then down its columns, on a device that takes one load at a time.
#include "passes/passes.h"

#include "ir/build.h"

// Loads of elements, which take about as long as a launch.
constexpr int LEAST_SAVING = 1 << 15;

// The one axis before `end` that steps along `source`, or -1.
static int only_axis_along(const View *view, int source, int end) {
    int found = -1, count = 0;
    for (int axis = 0; axis < end; axis++) {
        if (view->source[axis] == source) {
            found = axis;
            count++;
        }
    }
    return count == 1 && source >= 0 ? found : -1;
}

static Node *separate_pool(Node *pool, void *) {
    if (pool->op != OP_REDUCE || pool->is_constant || pool->type == TYPE_F16 || pool->inputs[0]->op != OP_VIEW)
        return pool;
    Node *windows = pool->inputs[0], *image = windows->inputs[0];
    const View *view = &windows->view;
    int across = windows->shape.rank - 1, down = across - 1;
    if (down < 0 || pool->reduce.axes != 3U << down || view->source[across] == view->source[down])
        return pool;
    int source = view->source[down], height = only_axis_along(view, source, down);
    if (height < 0)
        return pool;

    Shape of_rows = windows->shape, of_columns = windows->shape;
    of_rows.dims[height] = image->shape.dims[source];
    of_rows.dims[down] = of_columns.dims[across] = 1;
    if (2 * (shape_count(of_rows) + shape_count(of_columns)) + LEAST_SAVING > shape_count(windows->shape))
        return pool;
    View rows = *view, columns = {};
    rows.start[source] = 0;
    rows.step[height] = 1;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        columns.source[axis] = axis == down ? height : axis;
        columns.step[axis] = axis == down || axis == height ? view->step[axis] : 1;
    }
    columns.start[height] = view->start[source];
    Node *pooled_rows = ir_reduce(pool->reduce.function, ir_view(image, of_rows, rows), 1U << across);
    return ir_reduce(pool->reduce.function, ir_view(pooled_rows, of_columns, columns), 1U << down);
}

void separate_pools(Program *program) {
    if (runs_items_in_turn(program->options->target->architecture))
        ir_rewrite(program->graph, separate_pool, nullptr);
}
