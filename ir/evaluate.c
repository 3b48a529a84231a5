// Finds the nodes that a value needs, computes them in order, and frees each after its last use.
#include "ir/evaluate.h"

#include "ir/check.h"
#include "ir/compute.h"
#include "support/hash.h"

#include <string.h>

static Compute *const primitives[OP_COUNT] = {
    [OP_ELEMENTWISE] = compute_elementwise,
    [OP_VIEW] = compute_view,
    [OP_PAD] = compute_pad,
    [OP_CONCAT] = compute_concat,
    [OP_GATHER] = compute_gather,
    [OP_SCATTER] = compute_scatter,
    [OP_REDUCE] = compute_rows,
    [OP_ARG_REDUCE] = compute_rows,
    [OP_SORT] = compute_rows,
    [OP_SCAN] = compute_rows,
    [OP_NORMALIZE] = compute_rows,
    [OP_MATMUL] = compute_matmul,
    [OP_CONV] = compute_conv,
    [OP_TILE_TRANSFORM] = compute_tile_transform,
    [OP_RECURRENCE] = compute_recurrence,
};

typedef struct Value {
    const Node *node;
    const void *data; // null until it is computed
    bool is_owned;
    int uses, inputs_visited;
    struct Value *reader; // that the search came from
    UT_hash_handle hh;
} Value;

typedef struct {
    Context *context;
    Value *values; // by address, since ids are not unique while a graph is rewritten
    LIST(Value *) order;
} Evaluation;

// A reshape has the memory of its input.
static const Node *owner(const Node *node) {
    while (node->op == OP_RESHAPE && !node->data && shape_count(node->shape) > 0)
        node = node->inputs[0];
    return node;
}

static Value *value_of(Evaluation *evaluation, const Node *node) {
    Context *context = evaluation->context;
    Value *value;
    node = owner(node);
    HASH_FIND_PTR(evaluation->values, &node, value);
    if (!value) {
        value = NEW(context, Value);
        value->node = node;
        value->data = shape_count(node->shape) == 0 ? "" : node->data;
        HASH_ADD_PTR(evaluation->values, node, value);
    }
    return value;
}

// Adds a use of a node, and puts what it needs in order. The search keeps its own stack, since graphs can be deep.
static Value *require(Evaluation *evaluation, const Node *node) {
    Value *root = value_of(evaluation, node);
    for (Value *value = root->uses++ || root->data ? nullptr : root; value;) {
        node = value->node;
        if (node->op == OP_INPUT)
            fail(evaluation->context, "a value that depends on the model's inputs is needed at compile time");
        if (node->is_constant)
            check_constant(node);
        if (value->inputs_visited == node->input_count) {
            PUSH(evaluation->context, evaluation->order, value);
            value = value->reader;
            continue;
        }
        Value *input = value_of(evaluation, node->inputs[value->inputs_visited++]);
        if (input->uses++ == 0 && !input->data) {
            input->reader = value;
            value = input;
        }
    }
    return root;
}

static void compute(Evaluation *evaluation, Value *value, void *destination) {
    const Node *node = value->node;
    const void **inputs = NEW_ARRAY(evaluation->context, const void *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = value_of(evaluation, node->inputs[i])->data;
    void *result = destination ? destination : allocate(evaluation->context, 1, byte_count(node));
    primitives[node->op](node, inputs, result);
    value->data = result;
    value->is_owned = !destination;
    for (int i = 0; i < node->input_count; i++) {
        Value *input = value_of(evaluation, node->inputs[i]);
        if (--input->uses == 0 && input->is_owned)
            release(evaluation->context, input->data);
    }
    release(evaluation->context, inputs);
}

// The last node is computed into `destination`, unless that is null.
static void compute_all(Evaluation *evaluation, void *destination) {
    for (int i = 0; i < evaluation->order.count; i++)
        compute(evaluation, evaluation->order.items[i], i == evaluation->order.count - 1 ? destination : nullptr);
}

static void finish(Evaluation *evaluation) {
    Context *context = evaluation->context;
    Value *value = evaluation->values;
    HASH_CLEAR(hh, evaluation->values);
    while (value) {
        Value *next = value->hh.next;
        release(context, value);
        value = next;
    }
    release(context, evaluation->order.items);
}

static const void *evaluate_constant(const Node *node, void *destination) {
    Evaluation evaluation = {.context = node->graph->context};
    Value *value = require(&evaluation, node);
    compute_all(&evaluation, destination);
    const void *data = value->data;
    finish(&evaluation);
    return data;
}

const void *ir_constant_data(Node *node) {
    if (!node->data)
        node->data = evaluate_constant(node, nullptr);
    return node->data;
}

void ir_evaluate_into(Node *node, void *destination) {
    const void *data = evaluate_constant(node, destination);
    if (data != destination && byte_count(node) > 0)
        memcpy(destination, data, byte_count(node));
}

const void **ir_evaluate(Graph *graph, const void *const *inputs, Node *const *wanted, int wanted_count) {
    Evaluation evaluation = {.context = graph->context};
    for (int i = 0; i < graph->inputs.count; i++)
        if (byte_count(graph->inputs.items[i].node) > 0)
            value_of(&evaluation, graph->inputs.items[i].node)->data = inputs[i];
    for (int i = 0; i < wanted_count; i++)
        require(&evaluation, wanted[i]);
    compute_all(&evaluation, nullptr);
    const void **results = NEW_ARRAY(graph->context, const void *, wanted_count);
    for (int i = 0; i < wanted_count; i++)
        results[i] = value_of(&evaluation, wanted[i])->data;
    finish(&evaluation);
    return results;
}

const void **ir_evaluate_outputs(Graph *graph, const void *const *inputs) {
    Node **wanted = NEW_ARRAY(graph->context, Node *, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++)
        wanted[i] = graph->outputs.items[i].node;
    return ir_evaluate(graph, inputs, wanted, graph->outputs.count);
}
