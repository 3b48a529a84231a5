#include "passes/layout.h"

int last_long_axis(Shape shape) {
    int axis = shape.rank - 1;
    while (axis > 0 && shape.dims[axis] == 1)
        axis--;
    return axis;
}

Shape with_new_axis(Shape shape, int axis, int64_t size) {
    for (int i = shape.rank++; i > axis; i--)
        shape.dims[i] = shape.dims[i - 1];
    shape.dims[axis] = size;
    return shape;
}

int axis_through(const Node *view, int axis) {
    Shape from = view->inputs[0]->shape, to = view->shape;
    int found = -1;
    for (int candidate = 0; candidate < to.rank && axis >= 0; candidate++) {
        if (to.dims[candidate] == 1)
            continue;
        if (view->op == OP_RESHAPE) {
            if (shape_span(to, candidate + 1, to.rank) == shape_span(from, axis + 1, from.rank))
                return candidate;
        } else if (view->view.source[candidate] == axis && (found < 0 || to.dims[candidate] > to.dims[found])) {
            found = candidate;
        }
    }
    return found;
}

// The operand whose layout the node follows: the largest, and of those the latest.
static const Node *leading_operand(const Node *node) {
    const Node *leader = node->inputs[0];
    for (int i = 1; (node->op == OP_ELEMENTWISE || node->op == OP_CONCAT) && i < node->input_count; i++) {
        const Node *other = node->inputs[i];
        if (other->is_constant || other->op == OP_WEIGHTS)
            continue;
        int64_t lead = shape_count(other->shape) - shape_count(leader->shape);
        if (leader->is_constant || leader->op == OP_WEIGHTS || lead > 0 || (lead == 0 && other->id > leader->id))
            leader = other;
    }
    return leader;
}

// A concat of single elements along the last axis, which is there to put them side by side.
static bool interleaves(const Node *node) {
    return node->op == OP_CONCAT && node->axis == node->shape.rank - 1 &&
           node->shape.dims[node->axis] == node->input_count;
}

static int trace_inner_axis(const Node *node, int steps_left) {
    int axis = -1;
    bool starts_afresh = node->input_count == 0 || node->op == OP_WEIGHTS || node->op == OP_MATMUL ||
                         node->op == OP_TILE_TRANSFORM || node->op == OP_RECURRENCE || is_function(node, FN_COPY) ||
                         interleaves(node);
    if (node->op == OP_CONV)
        axis = 1;
    else if (!starts_afresh && steps_left > 0)
        axis = trace_inner_axis(leading_operand(node), steps_left - 1);
    if (node->op == OP_VIEW || node->op == OP_RESHAPE)
        axis = axis_through(node, axis);
    return axis >= 0 && node->shape.dims[axis] > 1 ? axis : last_long_axis(node->shape);
}

int inner_axis(const Node *node) {
    // The bound keeps the time linear. Past it only speed is at stake.
    return trace_inner_axis(node, 128);
}

Order memory_order(Shape shape, AxisSet axes, int inner) {
    Order order = {};
    for (int place = 0; place < shape.rank; place++) {
        int axis = place == shape.rank - 1 ? inner : place + (place >= inner);
        if (has_axis(axes, axis)) {
            order.axes[order.shape.rank] = axis;
            order.shape.dims[order.shape.rank++] = shape.dims[axis];
        }
    }
    return order;
}
