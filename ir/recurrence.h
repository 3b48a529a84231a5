// OP_RECURRENCE: the part of an RNN, GRU or LSTM that must run step by step.
#pragma once

#include "ir/graph.h"

// Gates lie in this order. GRU: update, reset, candidate. LSTM: input, output, forget, candidate.
typedef enum { CELL_RNN, CELL_GRU, CELL_LSTM } Cell;

// X(name, formula). The formulas are both C and OpenCL C.
#define ACTIVATIONS(X)                                                                                                 \
    X(Sigmoid, 1 / (1 + exp(-x)))                                                                                      \
    X(Tanh, tanh(x))                                                                                                   \
    X(Relu, x < 0 ? 0 : x)                                                                                             \
    X(Affine, (alpha * x) + beta)                                                                                      \
    X(LeakyRelu, x < 0 ? alpha * x : x)                                                                                \
    X(ThresholdedRelu, x > alpha ? x : 0)                                                                              \
    X(ScaledTanh, (alpha * tanh(beta * x)))                                                                            \
    X(HardSigmoid, alpha *x + beta < 0 ? 0 : alpha * x + beta > 1 ? 1 : alpha * x + beta)                              \
    X(Elu, x < 0 ? alpha * expm1(x) : x)                                                                               \
    X(Softsign, x / (1 + fabs(x)))                                                                                     \
    X(Softplus, (x > 0 ? x : 0) + log1p(exp(-fabs(x))))

#define AS_ENUMERATOR(name, formula) ACTIVATION_##name,
typedef enum { ACTIVATIONS(AS_ENUMERATOR) ACTIVATION_COUNT } ActivationKind;
#undef AS_ENUMERATOR

typedef struct {
    ActivationKind kind;
    double alpha, beta;
} Activation;

typedef struct Recurrence {
    Cell cell;
    bool backward; // of the first direction; a second one always runs backward
    // For each direction: of the gates (or of an RNN), of the candidate, and of an LSTM's cell on its way out.
    Activation activations[2][3];
    double clip;              // bounds what the first two activations are given; may be infinite
    bool linear_before_reset; // GRU: the reset gate scales the candidate's product and bias, not the state
    bool coupled_gates;       // LSTM: the forget gate is one less the input gate
    bool quantizes_state;     // the state enters its product rounded as DynamicQuantizeLinear would round it
} Recurrence;

// The node's inputs.
enum {
    RECURRENCE_PROJECTED, // [steps, batch, directions, gates * hidden]: the sequence times its weights, plus the biases
    RECURRENCE_WEIGHTS,   // [directions, hidden, gates * hidden]
    RECURRENCE_HIDDEN,    // [directions, batch, hidden]: the initial state
    RECURRENCE_CELL,      // the same for an LSTM's cell; other layers ignore its values
    RECURRENCE_LENGTHS,   // [batch], int32; clamped to 0..steps
    RECURRENCE_EXTRAS,    // [directions, gates * hidden]: an LSTM's peepholes, or the bias of a GRU's candidate product
    RECURRENCE_INPUT_COUNT,
};

static inline int cell_gates(Cell cell) {
    return cell == CELL_LSTM ? 4 : cell == CELL_GRU ? 3 : 1;
}

static inline int cell_activations(Cell cell) {
    return cell == CELL_LSTM ? 3 : cell == CELL_GRU ? 2 : 1;
}

static inline int cell_states(Cell cell) {
    return cell == CELL_LSTM ? 2 : 1;
}

// [steps + states, directions, batch, hidden]: the hidden state after each step, then the last states (hidden, and an
// LSTM's cell). Steps beyond a sequence's length give zeros, and so do the last states of an empty sequence.
Node *ir_recurrence(Recurrence recurrence, Node *const inputs[RECURRENCE_INPUT_COUNT]);
