// The builders of primitives that only move data.
#include "ir/build.h"

#include "ir/check.h"

#include <stdckdint.h>

Node *ir_reshape(Node *x, Shape shape) {
    Node *source = x->op == OP_RESHAPE ? x->inputs[0] : x;
    if (shape_equal(shape, x->shape))
        return x;
    if (shape_equal(shape, source->shape))
        return source;
    Context *context = x->graph->context;
    Node *node = ir_node(x->graph, OP_RESHAPE, x->type, shape, &source, 1);
    if (shape_count(shape) != shape_count(x->shape))
        fail(context, "cannot reshape %s to %s", shape_text(context, x->shape), shape_text(context, shape));
    return node;
}

static View identity_view() {
    View view = {};
    for (int axis = 0; axis < MAX_RANK; axis++) {
        view.source[axis] = axis;
        view.step[axis] = 1;
    }
    return view;
}

static void check_view_bounds(const Node *x, Shape shape, const View *view) {
    for (int axis = 0; axis < x->shape.rank; axis++) {
        // Doubles, because a step from a model can overflow; sizes are far too small to round.
        double first = (double)view->start[axis], last = first;
        for (int moving = 0; moving < shape.rank; moving++)
            if (view->source[moving] == axis)
                *(view->step[moving] < 0 ? &first : &last) +=
                    (double)view->step[moving] * (double)(shape.dims[moving] - 1);
        if (first < 0 || last >= (double)x->shape.dims[axis])
            fail(x->graph->context, "a slice reaches outside axis %d of %s", axis, describe(x));
    }
}

// The one view that does what `inner` followed by `outer` does.
static View compose_views(const View *inner, int middle_rank, const View *outer, int outer_rank) {
    View view = *inner;
    for (int axis = 0; axis < middle_rank; axis++)
        if (inner->source[axis] >= 0)
            view.start[inner->source[axis]] += inner->step[axis] * outer->start[axis];
    for (int axis = 0; axis < outer_rank; axis++) {
        int middle = outer->source[axis];
        view.source[axis] = middle < 0 ? -1 : inner->source[middle];
        view.step[axis] = middle < 0 ? 0 : inner->step[middle] * outer->step[axis];
    }
    return view;
}

static bool is_identity(const Node *x, Shape shape, const View *view) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] > 1 && (view->source[axis] != axis || view->step[axis] != 1))
            return false;
    return shape_equal(shape, x->shape);
}

Node *ir_view(Node *x, Shape shape, View view) {
    Node *node = ir_node(x->graph, OP_VIEW, x->type, shape, &x, 1);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] <= 1 || view.step[axis] == 0 || view.source[axis] < 0) {
            view.source[axis] = -1;
            view.step[axis] = 0;
        }
    }
    if (shape_count(shape) > 0) {
        check_view_bounds(x, shape, &view);
        if (x->op == OP_VIEW) {
            view = compose_views(&x->view, x->shape.rank, &view, shape.rank);
            x = node->inputs[0] = x->inputs[0];
        }
    }
    node->view = view;
    return is_identity(x, shape, &view) ? x : node;
}

Node *ir_transpose(Node *x, const int *order) {
    View view = identity_view();
    Shape shape = x->shape;
    AxisSet seen = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        check_axis(x, order[axis]);
        if (has_axis(seen, order[axis]))
            fail(x->graph->context, "axis %d appears twice in a permutation", order[axis]);
        seen |= 1U << order[axis];
        view.source[axis] = order[axis];
        shape.dims[axis] = x->shape.dims[order[axis]];
    }
    return ir_view(x, shape, view);
}

Node *ir_move_axis(Node *x, int from, int to) {
    check_axis(x, from);
    check_axis(x, to);
    int order[MAX_RANK] = {};
    for (int axis = 0, next = 0; axis < x->shape.rank; axis++) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
    return ir_transpose(x, order);
}

Node *ir_slice(Node *x, int axis, int64_t start, int64_t count, int64_t step) {
    check_axis(x, axis);
    View view = identity_view();
    Shape shape = x->shape;
    shape.dims[axis] = count;
    view.start[axis] = start;
    view.step[axis] = step;
    return ir_view(x, shape, view);
}

Node *ir_broadcast(Node *x, Shape shape) {
    Context *context = x->graph->context;
    if (!shape_equal(broadcast_shapes(context, x->shape, shape), shape))
        fail(context, "cannot broadcast %s to %s", shape_text(context, x->shape), shape_text(context, shape));
    View view = identity_view();
    for (int axis = 0; axis < shape.rank; axis++) {
        int source = axis - (shape.rank - x->shape.rank);
        view.source[axis] = source >= 0 && x->shape.dims[source] > 1 ? source : -1;
    }
    return ir_view(x, shape, view);
}

Node *ir_window(Node *x, int axis, int64_t size, int64_t stride, int64_t dilation) {
    int64_t count = count_windows(x, axis, size, stride, dilation);
    if (x->shape.rank == MAX_RANK)
        fail(x->graph->context, "%s has too many axes for a window", describe(x));
    View view = identity_view();
    Shape shape = x->shape;
    int inside = shape.rank++;
    shape.dims[axis] = count;
    shape.dims[inside] = size;
    view.step[axis] = stride;
    view.source[inside] = axis;
    view.step[inside] = dilation;
    return ir_view(x, shape, view);
}

Node *ir_pad(Node *x, const int64_t *before, const int64_t *after, PadMode mode, Node *fill) {
    Shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (before[axis] < 0 || after[axis] < 0 || before[axis] > INT32_MAX || after[axis] > INT32_MAX)
            fail(x->graph->context, "the padding of axis %d is out of range", axis);
        shape.dims[axis] += before[axis] + after[axis];
    }
    if (shape_equal(shape, x->shape))
        return x;
    if (mode != PAD_CONSTANT && shape_count(x->shape) == 0 && shape_count(shape) > 0)
        fail(x->graph->context, "an empty tensor can only be padded with a constant");
    fill = fill ? ir_reshape(fill, (Shape){}) : ir_like(x, 0);
    check_same_type(x, fill);
    if (shape_count(x->shape) == 0)
        return ir_broadcast(fill, shape);
    Node *node = ir_node(x->graph, OP_PAD, x->type, shape, (Node *[]){x, fill}, 2);
    node->pad.mode = mode;
    for (int axis = 0; axis < shape.rank; axis++)
        node->pad.before[axis] = before[axis];
    return node;
}

Node *ir_pad_axis(Node *x, int axis, int64_t before, int64_t after) {
    check_axis(x, axis);
    int64_t befores[MAX_RANK] = {}, afters[MAX_RANK] = {};
    befores[axis] = before;
    afters[axis] = after;
    return ir_pad(x, befores, afters, PAD_CONSTANT, nullptr);
}

Node *ir_move_like(const Node *move, Node *x, Node *fill) {
    if (move->op != OP_PAD)
        return move->op == OP_VIEW ? ir_view(x, move->shape, move->view) : ir_reshape(x, move->shape);
    int64_t after[MAX_RANK] = {};
    for (int axis = 0; axis < move->shape.rank; axis++)
        after[axis] = move->shape.dims[axis] - x->shape.dims[axis] - move->pad.before[axis];
    return ir_pad(x, move->pad.before, after, move->pad.mode, fill);
}

static Shape with_size(Shape shape, int axis, int64_t size) {
    shape.dims[axis] = size;
    return shape;
}

Node *ir_concat(Node *const *parts, int count, int axis) {
    Context *context = parts[0]->graph->context;
    check_axis(parts[0], axis);
    Shape shape = with_size(parts[0]->shape, axis, 0);
    NodeList filled = {};
    for (int i = 0; i < count; i++) {
        check_same_type(parts[0], parts[i]);
        if (!shape_equal(with_size(parts[i]->shape, axis, shape.dims[axis]), shape) ||
            ckd_add(&shape.dims[axis], shape.dims[axis], parts[i]->shape.dims[axis]))
            fail(context, "cannot join %s and %s along axis %d", describe(parts[0]), describe(parts[i]), axis);
        if (parts[i]->shape.dims[axis])
            PUSH(context, filled, parts[i]);
    }
    if (filled.count <= 1)
        return filled.count ? filled.items[0] : parts[0];
    Node *node = ir_node(parts[0]->graph, OP_CONCAT, parts[0]->type, shape, filled.items, filled.count);
    node->axis = axis;
    return node;
}

static void check_indices(const Node *data, const Node *indices, int axis) {
    check_axis(data, axis);
    if ((indices->type != TYPE_I32 && indices->type != TYPE_I64) || indices->shape.rank != data->shape.rank)
        fail(data->graph->context, "cannot index %s with %s", describe(data), describe(indices));
}

Node *ir_gather(Node *data, Node *indices, int axis) {
    check_indices(data, indices, axis);
    Shape shape = broadcast_shapes(data->graph->context, with_size(data->shape, axis, 1), indices->shape);
    Node *node = ir_node(data->graph, OP_GATHER, data->type, shape, (Node *[]){data, indices}, 2);
    if (shape_count(data->shape) == 0 && shape_count(shape) > 0)
        fail(data->graph->context, "cannot gather from an empty tensor");
    node->axis = axis;
    return node;
}

Node *ir_scatter(Function combine, Node *data, Node *indices, Node *updates, int axis) {
    check_indices(data, indices, axis);
    check_same_type(data, updates);
    if (!shape_equal(with_size(updates->shape, axis, data->shape.dims[axis]), data->shape) ||
        !shape_equal(broadcast_shapes(data->graph->context, indices->shape, updates->shape), updates->shape))
        fail(data->graph->context, "cannot scatter %s into %s at %s", describe(updates), describe(data),
             describe(indices));
    if (shape_count(updates->shape) == 0)
        return data;
    Node *node = ir_node(data->graph, OP_SCATTER, data->type, data->shape, (Node *[]){data, indices, updates}, 3);
    node->function = combine;
    node->axis = axis;
    node->sorted_run = 1;
    return node;
}
