// RNN, GRU and LSTM: one matrix product for the whole sequence, then one recurrence.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/recurrence.h"

#include <math.h>
#include <strings.h>

enum { INPUT_X, INPUT_W, INPUT_R, INPUT_B, INPUT_LENGTHS, INPUT_INITIAL, INPUT_PEEPHOLES = 7, INPUT_W_SCALE };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

#define AS_NAME(name, formula) #name,
static const char *const activation_names[] = {ACTIVATIONS(AS_NAME)};

// The defaults of the activations that take parameters from the node's lists.
static const struct {
    int count;
    double alpha, beta;
} activation_parameters[ACTIVATION_COUNT] = {
    [ACTIVATION_Affine] = {2, 1, 0},           [ACTIVATION_LeakyRelu] = {1, 0.01F, 0},
    [ACTIVATION_ThresholdedRelu] = {1, 1, 0},  [ACTIVATION_ScaledTanh] = {2, 1, 1},
    [ACTIVATION_HardSigmoid] = {2, 0.2F, 0.5}, [ACTIVATION_Elu] = {1, 1, 0},
};

static double take_parameter(Reals *list, bool is_taken, double fallback) {
    if (!is_taken || list->count == 0)
        return fallback;
    list->count--;
    return *list->items++;
}

static ActivationKind find_activation(const Call *call, const char *name) {
    for (int kind = 0; kind < ACTIVATION_COUNT; kind++)
        if (strcasecmp(name, activation_names[kind]) == 0)
            return (ActivationKind)kind;
    fail(call->context, "'%s' is not an activation of a recurrent layer", name);
}

static void read_activations(const Call *call, Recurrence *recurrence, int directions) {
    int each = cell_activations(recurrence->cell);
    StringList names = attribute_strings(call, "activations");
    Reals alphas = attribute_reals(call, "activation_alpha"), betas = attribute_reals(call, "activation_beta");
    if (names.count && names.count < each * directions)
        fail(call->context, "it has %d activations, but needs %d", names.count, each * directions);
    for (int i = 0; i < each * directions; i++) {
        ActivationKind kind = names.count                 ? find_activation(call, names.items[i])
                              : each > 1 && i % each == 0 ? ACTIVATION_Sigmoid
                                                          : ACTIVATION_Tanh;
        double alpha =
            take_parameter(&alphas, activation_parameters[kind].count > 0, activation_parameters[kind].alpha);
        double beta = take_parameter(&betas, activation_parameters[kind].count > 1, activation_parameters[kind].beta);
        recurrence->activations[i / each][i % each] = (Activation){kind, alpha, beta};
    }
}

// With `layout` 1, the batch is the first axis of each input and output; otherwise it is `axis`.
static Node *from_layout(const Call *call, Node *x, int axis) {
    return attribute_integer(call, "layout", 0) ? ir_move_axis(x, 0, axis) : x;
}

static Node *to_layout(const Call *call, Node *y, int axis) {
    return attribute_integer(call, "layout", 0) ? ir_move_axis(y, axis, 0) : y;
}

// Adds the biases to the projected input, apart from one that a GRU must add later, which goes into the extras.
static void apply_biases(const Call *call, Cell cell, int64_t hidden, Node **inputs) {
    int64_t directions = inputs[RECURRENCE_EXTRAS]->shape.dims[0], width = hidden * cell_gates(cell);
    Node *both = require_shape(input(call, INPUT_B), SHAPE(directions, 2 * width), "B");
    Node *early = ir_slice(both, 1, width, width, 1);
    if (cell == CELL_GRU) {
        inputs[RECURRENCE_EXTRAS] = ir_pad_axis(ir_slice(early, 1, 2 * hidden, hidden, 1), 1, 2 * hidden, 0);
        early = ir_pad_axis(ir_slice(early, 1, 0, 2 * hidden, 1), 1, 0, hidden);
    }
    Node *bias = ir_reshape(ir_add(ir_slice(both, 1, 0, width, 1), early), SHAPE(directions * width));
    inputs[RECURRENCE_PROJECTED] = ir_add(inputs[RECURRENCE_PROJECTED], bias);
}

// Takes X, W and R as real numbers, in the shapes that ONNX gives them.
static void lower_layer(Call *call, Node *x, Node *weights, Node *state_weights, bool quantizes_state) {
    int direction = attribute_choice(call, "direction", "forward reverse bidirectional");
    int directions = direction == BIDIRECTIONAL ? 2 : 1;
    Recurrence recurrence = {.cell = (Cell)call->variant,
                             .backward = direction == REVERSE,
                             .clip = attribute_real(call, "clip", INFINITY),
                             .linear_before_reset = attribute_integer(call, "linear_before_reset", 0),
                             .coupled_gates = attribute_integer(call, "input_forget", 0),
                             .quantizes_state = quantizes_state};
    if (!(recurrence.clip > 0))
        fail(call->context, "clip must be positive");
    read_activations(call, &recurrence, directions);
    x = from_layout(call, require_rank(x, 3, "X"), 1);
    int64_t steps = x->shape.dims[0], batch = x->shape.dims[1], features = x->shape.dims[2];
    int64_t hidden = attribute_count(call, "hidden_size", require_rank(state_weights, 3, "R")->shape.dims[2]);
    int64_t width = hidden * cell_gates(recurrence.cell);
    require_shape(weights, SHAPE(directions, width, features), "W");
    Node *inputs[RECURRENCE_INPUT_COUNT];
    Shape state = SHAPE(directions, batch, hidden);
    for (int i = 0; i < 2; i++)
        inputs[RECURRENCE_HIDDEN + i] =
            has_input(call, INPUT_INITIAL + i)
                ? require_shape(from_layout(call, input(call, INPUT_INITIAL + i), 1), state, "an initial state")
                : filled(call->graph, x->type, state, 0);
    inputs[RECURRENCE_PROJECTED] =
        numpy_matmul(x, ir_move_axis(ir_reshape(weights, SHAPE(directions * width, features)), 0, 1));
    inputs[RECURRENCE_WEIGHTS] =
        ir_move_axis(require_shape(state_weights, SHAPE(directions, width, hidden), "R"), 1, 2);
    inputs[RECURRENCE_LENGTHS] = has_input(call, INPUT_LENGTHS)
                                     ? ir_cast(input(call, INPUT_LENGTHS), TYPE_I32)
                                     : filled(call->graph, TYPE_I32, SHAPE(batch), (double)steps);
    inputs[RECURRENCE_EXTRAS] =
        recurrence.cell == CELL_LSTM && has_input(call, INPUT_PEEPHOLES)
            ? ir_pad_axis(require_shape(input(call, INPUT_PEEPHOLES), SHAPE(directions, 3 * hidden), "P"), 1, 0, hidden)
            : filled(call->graph, x->type, SHAPE(directions, width), 0);
    if (has_input(call, INPUT_B))
        apply_biases(call, recurrence.cell, hidden, inputs);
    inputs[RECURRENCE_PROJECTED] = ir_reshape(inputs[RECURRENCE_PROJECTED], SHAPE(steps, batch, directions, width));
    Node *result = ir_recurrence(recurrence, inputs);
    set_output(call, 0, to_layout(call, ir_slice(result, 0, 0, steps, 1), 2));
    for (int i = 0; i < cell_states(recurrence.cell); i++)
        set_output(call, 1 + i, to_layout(call, pick(result, 0, steps + i), 1));
}

static void lower_recurrent(Call *call) {
    lower_layer(call, input(call, INPUT_X), input(call, INPUT_W), input(call, INPUT_R), false);
}

// Quantized weights come transposed, with parameters for each direction, or for each of their columns too.
static Node *real_weights(const Call *call, int index) {
    Node *weights = require_rank(input(call, index), 3, "each tensor of weights"), *parameters[2];
    for (int i = 0; i < 2; i++) {
        Node *given = input(call, INPUT_W_SCALE + 2 * (index - INPUT_W) + i);
        int64_t directions = weights->shape.dims[0], columns = given->shape.rank == 2 ? weights->shape.dims[2] : 1;
        parameters[i] = ir_reshape(given, SHAPE(directions, 1, columns));
    }
    return ir_move_axis(ir_ternary(FN_DEQUANTIZE, weights, parameters[0], parameters[1]), 1, 2);
}

static void lower_dynamic_quantize_lstm(Call *call) {
    lower_layer(call, round_to_bytes(input(call, INPUT_X)), real_weights(call, INPUT_W), real_weights(call, INPUT_R),
                true);
}

#define RECURRENT_ATTRIBUTES                                                                                           \
    "activation_alpha activation_beta activations clip direction hidden_size layout output_sequence"

OPERATOR_TABLE(
    recurrent_operators, //
    {.name = "RNN", .lower = lower_recurrent, .attributes = RECURRENT_ATTRIBUTES, .variant = CELL_RNN},
    {.name = "GRU",
     .lower = lower_recurrent,
     .attributes = RECURRENT_ATTRIBUTES " linear_before_reset",
     .variant = CELL_GRU},
    {.name = "LSTM",
     .lower = lower_recurrent,
     .attributes = RECURRENT_ATTRIBUTES " input_forget",
     .variant = CELL_LSTM},
    {.name = "com.microsoft.DynamicQuantizeLSTM",
     .lower = lower_dynamic_quantize_lstm,
     .attributes = "activation_alpha activation_beta activations clip direction hidden_size input_forget",
     .variant = CELL_LSTM,
     .limits =
         "each sequence's state is quantized over its own range; ONNX Runtime shares one among those of a thread"});
