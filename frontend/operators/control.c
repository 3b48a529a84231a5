// Branches and loops. A plan is a straight line, so they are decided or unrolled here.
#include "frontend/compose.h"
#include "frontend/site.h"
#include "ir/check.h"

static bool is_true(Node *condition, const char *role) {
    return element_integer(condition->type, known_data(ir_reshape(condition, (Shape){}), role), 0);
}

static ValueList lower_branch(const Call *call, bool condition) {
    return lower_subgraph(call, condition ? "then_branch" : "else_branch", (ValueList){}, call->output_count);
}

static bool are_alike(Value a, Value b) {
    return a.kind == VALUE_TENSOR && b.kind == VALUE_TENSOR && a.element == b.element &&
           shape_equal(a.tensor->shape, b.tensor->shape);
}

static void lower_if(Call *call) {
    Node *condition = ir_reshape(input(call, 0), (Shape){});
    ValueList results = lower_branch(call, !condition->is_constant || is_true(condition, "the condition"));
    ValueList others = condition->is_constant ? (ValueList){} : lower_branch(call, false);
    for (int i = 0; i < others.count; i++) {
        if (!are_alike(results.items[i], others.items[i]))
            fail_as_unknown(condition, "its branches differ in shape, so the condition");
        results.items[i].tensor = choose(condition, results.items[i].tensor, others.items[i].tensor);
    }
    for (int i = 0; i < results.count; i++)
        set_output_value(call, i, results.items[i]);
}

// The values that a loop carries from pass to pass, and those that it collects from each pass.
typedef struct {
    ValueList state;
    NodeList *collected;
    int collected_count;
} Unrolling;

static Unrolling start_unrolling(const Call *call, int first_state, int64_t state_count) {
    if (state_count < 0 || state_count > call->output_count)
        fail(call->context, "it has fewer outputs than states");
    Unrolling unrolling = {.collected_count = call->output_count - (int)state_count};
    unrolling.collected = NEW_ARRAY(call->context, NodeList, unrolling.collected_count);
    for (int i = 0; i < state_count; i++)
        PUSH(call->context, unrolling.state, input_value(call, first_state + i));
    return unrolling;
}

// `results` are the new state, and then the values to collect.
static void finish_pass(Context *context, Unrolling *unrolling, const Value *results) {
    for (int i = 0; i < unrolling->state.count; i++)
        unrolling->state.items[i] = results[i];
    for (int i = 0; i < unrolling->collected_count; i++)
        PUSH(context, unrolling->collected[i], value_tensor(context, results[unrolling->state.count + i]));
}

// Returns the condition for another pass.
static Node *lower_loop_pass(const Call *call, Unrolling *unrolling, int64_t pass) {
    ValueList inputs = {};
    PUSH(call->context, inputs, tensor_value(integer_scalar(call->graph, pass)));
    Shape condition_shape = has_input(call, 1) ? input(call, 1)->shape : (Shape){};
    PUSH(call->context, inputs, tensor_value(filled(call->graph, TYPE_BOOL, condition_shape, 1)));
    for (int i = 0; i < unrolling->state.count; i++)
        PUSH(call->context, inputs, unrolling->state.items[i]);
    ValueList results = lower_subgraph(call, "body", inputs, 1 + call->output_count);
    finish_pass(call->context, unrolling, results.items + 1);
    return value_tensor(call->context, results.items[0]);
}

static void lower_loop(Call *call) {
    Unrolling unrolling = start_unrolling(call, 2, call->input_count > 2 ? call->input_count - 2 : 0);
    int64_t limit = input_integer(call, 0, INT64_MAX), passes = 0;
    Node *condition = optional_input(call, 1);
    while (passes < limit && (!condition || is_true(condition, "the loop's condition")))
        condition = lower_loop_pass(call, &unrolling, passes++);
    for (int i = 0; i < unrolling.state.count; i++)
        set_output_value(call, i, unrolling.state.items[i]);
    // With no passes there is nothing to collect, but only a pass can tell its shape.
    if (passes == 0 && unrolling.collected_count)
        lower_loop_pass(call, &unrolling, 0);
    for (int i = 0; i < unrolling.collected_count; i++) {
        Node *all = stack(unrolling.collected[i].items, unrolling.collected[i].count, 0);
        set_output(call, unrolling.state.count + i, ir_slice(all, 0, 0, passes, 1));
    }
}

static int64_t list_item(const Call *call, const char *attribute, int index) {
    Integers list = attribute_integers(call, attribute);
    if (list.count && index >= list.count)
        fail(call->context, "the attribute '%s' is too short", attribute);
    return list.count ? list.items[index] : 0;
}

// With the scanned axis first, in the order of scanning.
static Node *scanned_input(const Call *call, Node *x, int index) {
    x = ir_move_axis(x, resolve_axis(call, list_item(call, "scan_input_axes", index), x->shape.rank), 0);
    return list_item(call, call->opset < 9 ? "directions" : "scan_input_directions", index) ? reverse_axis(x, 0) : x;
}

static Node *scanned_output(const Call *call, NodeList parts, int index, int64_t length) {
    Node *all = ir_slice(stack(parts.items, parts.count, 0), 0, 0, length, 1);
    all = list_item(call, "scan_output_directions", index) ? reverse_axis(all, 0) : all;
    return ir_move_axis(all, 0, resolve_axis(call, list_item(call, "scan_output_axes", index), all->shape.rank));
}

// `operands` are the states and then the tensors to scan; the results are the states and then what was collected.
static NodeList scan(const Call *call, NodeList operands) {
    int64_t scanned_count = attribute_integer(call, "num_scan_inputs", 0);
    if (scanned_count < 1 || scanned_count > operands.count)
        fail(call->context, "num_scan_inputs does not fit its %d inputs", operands.count);
    Unrolling unrolling = start_unrolling(call, 0, operands.count - scanned_count);
    int state_count = unrolling.state.count;
    for (int i = 0; i < state_count; i++)
        unrolling.state.items[i] = tensor_value(operands.items[i]);
    NodeList scanned = {}, results = {};
    for (int i = 0; i < scanned_count; i++) {
        PUSH(call->context, scanned, scanned_input(call, operands.items[state_count + i], i));
        if (scanned.items[i]->shape.dims[0] != scanned.items[0]->shape.dims[0])
            fail(call->context, "the tensors to scan differ in length");
    }
    int64_t length = scanned.items[0]->shape.dims[0];
    // With nothing to scan, one pass over zeros tells the shapes.
    for (int64_t pass = 0; pass < length || pass == 0; pass++) {
        ValueList inputs = {};
        for (int i = 0; i < state_count; i++)
            PUSH(call->context, inputs, unrolling.state.items[i]);
        for (int i = 0; i < scanned.count; i++)
            PUSH(call->context, inputs, tensor_value(pick(ir_pad_axis(scanned.items[i], 0, 0, !length), 0, pass)));
        finish_pass(call->context, &unrolling, lower_subgraph(call, "body", inputs, call->output_count).items);
    }
    for (int i = 0; i < state_count; i++)
        PUSH(call->context, results,
             length ? value_tensor(call->context, unrolling.state.items[i]) : operands.items[i]);
    for (int i = 0; i < unrolling.collected_count; i++)
        PUSH(call->context, results, scanned_output(call, unrolling.collected[i], i, length));
    return results;
}

// In opset 8, input 0 held the lengths, and every other tensor had a batch axis first.
static void lower_batched_scan(Call *call) {
    check_axis(input(call, 1), 0);
    int64_t batch = input(call, 1)->shape.dims[0];
    if (has_input(call, 0) || batch == 0)
        fail(call->context,
             "sequence_lens and empty batches are not supported; export the model with opset 9 or later");
    NodeList *results = NEW_ARRAY(call->context, NodeList, call->output_count);
    for (int64_t sample = 0; sample < batch; sample++) {
        NodeList operands = {};
        for (int i = 1; i < call->input_count; i++)
            PUSH(call->context, operands, pick(input(call, i), 0, sample));
        NodeList outputs = scan(call, operands);
        for (int i = 0; i < outputs.count; i++)
            PUSH(call->context, results[i], outputs.items[i]);
    }
    for (int i = 0; i < call->output_count; i++)
        set_output(call, i, stack(results[i].items, results[i].count, 0));
}

static void lower_scan(Call *call) {
    if (call->opset < 9) {
        lower_batched_scan(call);
        return;
    }
    NodeList operands = {};
    for (int i = 0; i < call->input_count; i++)
        PUSH(call->context, operands, input(call, i));
    NodeList results = scan(call, operands);
    for (int i = 0; i < results.count; i++)
        set_output(call, i, results.items[i]);
}

// clang-format off
OPERATOR_TABLE(control_operators,
    {.name = "If", .lower = lower_if, .attributes = "else_branch then_branch",
     .limits = "unless the condition is constant, both branches run, and must agree in shape"},
    {.name = "Loop", .lower = lower_loop, .attributes = "body",
     .limits = "unrolled: the number of passes must be known at compile time"},
    {.name = "Scan", .lower = lower_scan,
     .attributes = "body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
                   "scan_output_directions",
     .limits = "unrolled; no `sequence_lens` in opset 8"});
// clang-format on
