// The store of a kernel: a walk forward from the anchor through the epilogue, carrying coordinates and values.
#include "codegen/access.h"

#include "codegen/expression.h"
#include "codegen/memory.h"

// The anchor, or a node of the epilogue.
typedef struct {
    const Node *node;
    Point point;
    Value value;
} Step;

static const Step *find_step(const Step *steps, int count, const Node *node) {
    for (int i = 0; i < count; i++)
        if (steps[i].node == node)
            return &steps[i];
    return NULL;
}

// `kept` gets the condition for an element of the input to be in the view. False if lanes could disagree on it.
static bool into_view(const Node *view, Point *point, Text *kept) {
    Point source = *point;
    *point = origin_point(kept->context, source.lanes);
    for (int from = 0; from < view->inputs[0]->shape.rank; from++) {
        int64_t start = view->view.start[from], size = 1;
        for (int axis = 0; axis < view->shape.rank; axis++) {
            if (view->view.source[axis] == from) {
                point->at[axis] = index_offset(source.at[from], -start);
                size = view->shape.dims[axis];
            }
        }
        if (size < view->inputs[0]->shape.dims[from] &&
            !require_range(kept, source.at[from], source.lanes, start, start + size))
            return false;
    }
    return true;
}

static bool find_points(const Kernel *kernel, Shape limits, Step *steps, Text *kept) {
    for (int axis = 0; axis < limits.rank; axis++)
        if (!require_range(kept, steps[0].point.at[axis], steps[0].point.lanes, 0, limits.dims[axis]))
            return false;
    for (int i = 1; i <= kernel->epilogue.count; i++) {
        const Node *node = kernel->epilogue.items[i - 1];
        const Step *source = NULL;
        for (int j = 0; !source; j++)
            source = find_step(steps, i, node->inputs[j]);
        steps[i] = (Step){.node = node, .point = source->point};
        if (node->op == OP_VIEW && !into_view(node, &steps[i].point, kept))
            return false;
        if (node->op == OP_RESHAPE) {
            steps[i].point = origin_point(kept->context, source->point.lanes);
            index_unflatten(index_flatten(kept->context, source->point.at, source->node->shape), node->shape,
                            steps[i].point.at);
        }
    }
    return true;
}

static Value compute_step(Routine *routine, const Step *steps, int index) {
    const Node *node = steps[index].node;
    Value operands[3] = {0};
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->inputs[i];
        const Step *earlier = find_step(steps, index, input);
        operands[i] = earlier ? earlier->value : read_node(routine, input, operand_point(input, steps[index].point));
    }
    if (node->op != OP_ELEMENTWISE)
        return operands[0];
    return apply_function(routine, node->function, node->type, node->inputs[0]->type, operands);
}

static void store_lanes(Routine *routine, Point point, Value value, Shape limits) {
    Context *context = routine->context;
    const Kernel *kernel = routine->writer->kernel;
    int count = kernel->epilogue.count + 1;
    Step *steps = NEW_ARRAY(context, Step, count);
    steps[0] = (Step){kernel->anchor, point, value};
    Text kept = {.context = context};
    if (!find_points(kernel, limits, steps, &kept)) {
        for (int half = 0; half < 2; half++)
            store_lanes(routine, half_of_point(point, half), half_of_value(context, value, half), limits);
        return;
    }
    int mark = kept.length ? open_scope(routine, format(context, "if (%s)", text_string(&kept))) : 0;
    for (int i = 1; i < count; i++)
        steps[i].value = compute_step(routine, steps, i);
    for (int i = 0; i < kernel->stores.count; i++) {
        const Step *step = find_step(steps, count, kernel->stores.items[i].node);
        store(routine, &kernel->stores.items[i].place, step->point, step->value);
    }
    if (kept.length)
        close_scope(routine, mark);
}

void finish_store(Routine *routine, Point point, Shape limits) {
    const char *type = register_type(routine->writer->kernel->anchor->type);
    text_print(&routine->parameters, ", %s value", vector_type(routine->context, type, point.lanes));
    store_lanes(routine, point, (Value){"value", point.lanes}, limits);
    finish_routine(routine, "void");
}
