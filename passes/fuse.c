// Groups the nodes into kernels. Each anchor starts one. An elementwise node or a reordering view joins the kernel of
// its latest operand, if all else that it needs is ready before that kernel runs.
#include "passes/fuse.h"

#include "passes/layout.h"
#include "passes/passes.h"
#include "support/integers.h"

// OpenCL promises room for 64 tensors' arguments, and drivers refuse or choke on long kernels before that.
constexpr int MOST_PARTS = 8;
constexpr int MOST_LOADS = 16;
constexpr int MOST_DEPTH = 48;
constexpr int MOST_EPILOGUE_TENSORS = 24;
constexpr int MOST_EPILOGUE_NODES = 96;

bool is_anchor(const Node *node) {
    return node->op >= OP_SCATTER && !node->is_nested;
}

bool is_crop(const Node *node) {
    return node->op == OP_VIEW && shape_count(node->shape) < shape_count(node->inputs[0]->shape);
}

// Whether each element of the view's input has at most one place in the view. A stride may not part a vector's lanes.
static bool is_reordering(const Node *node) {
    AxisSet sources = 0;
    for (int axis = 0; axis < node->shape.rank; axis++) {
        if (node->shape.dims[axis] == 1)
            continue;
        int64_t step = node->view.step[axis];
        if (step < 1 || has_axis(sources, node->view.source[axis]) ||
            (step > 1 && node->view.source[axis] == inner_axis(node->inputs[0])))
            return false;
        sources |= 1U << node->view.source[axis];
    }
    return true;
}

static int epilogue_tensors(const Kernel *kernel, const Node *node, const Fusion *fusions) {
    int count = node->users > 1 || is_crop(node);
    for (int i = 0; i < node->input_count; i++)
        count += fusions[node->inputs[i]->id].kernel == kernel ? 0 : fusions[node->inputs[i]->id].loads;
    return count;
}

static bool has_room(const Kernel *kernel, const Node *node, const Fusion *fusions) {
    int tensors = epilogue_tensors(kernel, node, fusions);
    for (int i = 0; i < kernel->epilogue.count; i++)
        tensors += epilogue_tensors(kernel, kernel->epilogue.items[i], fusions);
    return tensors <= MOST_EPILOGUE_TENSORS && kernel->epilogue.count < MOST_EPILOGUE_NODES;
}

// The operand whose kernel the node can join, or null.
static const Fusion *find_host(const Node *node, const Fusion *fusions) {
    if (node->op != OP_ELEMENTWISE && node->op != OP_RESHAPE && !(node->op == OP_VIEW && is_reordering(node)))
        return nullptr;
    const Fusion *host = nullptr;
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->inputs[i];
        const Fusion *operand = &fusions[input->id];
        if (operand->follows_stage)
            return nullptr;
        if (operand->ready < fusions[node->id].ready)
            continue;
        if (!operand->kernel || (host && host->frame != operand->frame) ||
            (node->op == OP_ELEMENTWISE && !shape_equal(input->shape, node->shape)))
            return nullptr;
        host = operand;
    }
    return host && has_room(host->kernel, node, fusions) ? host : nullptr;
}

// In instructions, roughly. A second operand of full size counts too, since it doubles the loads.
static int own_cost(const Node *node) {
    if (node->op != OP_ELEMENTWISE)
        return node->op == OP_GATHER || node->op == OP_CONCAT ? 4 : 0;
    int full_operands = 0;
    for (int i = 0; i < node->input_count; i++)
        full_operands += !node->inputs[i]->is_constant && shape_equal(node->inputs[i]->shape, node->shape);
    return is_slow_function(node->function) || full_operands > 1 ? 4 : node->function != FN_BITCAST;
}

static void weigh_floating(const Node *node, Fusion *fusions) {
    Fusion *fusion = &fusions[node->id];
    fusion->cost = own_cost(node);
    fusion->loads = 0;
    fusion->follows_stage = node->is_nested;
    for (int i = 0; i < node->input_count; i++) {
        const Fusion *operand = &fusions[node->inputs[i]->id];
        fusion->cost = (int)min64(fusion->cost + operand->cost, 1000);
        fusion->loads += operand->loads;
        fusion->depth = (int)max64(fusion->depth, operand->depth + 1);
        fusion->follows_stage |= operand->follows_stage;
    }
    bool is_too_long = fusion->loads > MOST_LOADS || fusion->depth > MOST_DEPTH;
    if ((is_too_long || is_function(node, FN_COPY)) && !fusion->follows_stage && !node->is_constant)
        *fusion = (Fusion){.ready = fusion->ready, .loads = 1, .must_store = true};
}

// A part that some kernel computes anyway lands in its slice for free; each other part costs a launch.
static bool joins_in_place(const Node *concat, const Fusion *fusions) {
    int free_parts = 0, loads = 0;
    for (int i = 0; i < concat->input_count; i++) {
        const Fusion *part = &fusions[concat->inputs[i]->id];
        free_parts += part->kernel || part->is_joined_in_place;
        loads += part->loads;
    }
    return concat->input_count - free_parts <= 1 || concat->input_count > MOST_PARTS || loads > 2 * MOST_LOADS;
}

void fuse_kernels(Program *program) {
    Context *context = program->graph->context;
    NodeList nodes = program->graph->nodes;
    Fusion *fusions = NEW_ARRAY(context, Fusion, nodes.count);
    for (int id = 0; id < nodes.count; id++) {
        Node *node = nodes.items[id];
        Fusion *fusion = &fusions[id];
        *fusion = (Fusion){.ready = -1, .frame = id, .loads = !node->is_constant};
        for (int i = 0; i < node->input_count; i++)
            fusion->ready = (int)max64(fusion->ready, fusions[node->inputs[i]->id].ready);
        const Fusion *host = find_host(node, fusions);
        if (is_anchor(node)) {
            fusion->kernel = NEW(context, Kernel);
            fusion->kernel->anchor = node;
            fusion->ready = id;
        } else if (host) {
            fusion->kernel = host->kernel;
            fusion->frame = node->op == OP_ELEMENTWISE ? host->frame : id;
            PUSH(context, host->kernel->epilogue, node);
        } else if (node->op == OP_CONCAT && joins_in_place(node, fusions)) {
            fusion->is_joined_in_place = true;
        } else if (node->input_count) {
            weigh_floating(node, fusions);
        }
    }
    place_results(program, fusions);
}
