// Builds and evaluates OP_RECURRENCE.
#include "ir/recurrence.h"

#include "ir/check.h"
#include "ir/compute.h"
#include "support/integers.h"

#include <math.h>
#include <string.h>

Node *ir_recurrence(Recurrence recurrence, Node *const inputs[RECURRENCE_INPUT_COUNT]) {
    Node *projected = inputs[RECURRENCE_PROJECTED];
    Context *context = projected->graph->context;
    const int64_t *dims = projected->shape.dims;
    int64_t steps = dims[0], batch = dims[1], directions = dims[2], hidden = dims[3] / cell_gates(recurrence.cell);
    int64_t width = hidden * cell_gates(recurrence.cell), states = cell_states(recurrence.cell);
    const Shape shapes[] = {SHAPE(steps, batch, directions == 2 ? 2 : 1, width),
                            SHAPE(directions, hidden, width),
                            SHAPE(directions, batch, hidden),
                            SHAPE(directions, batch, hidden),
                            SHAPE(batch),
                            SHAPE(directions, width)};
    check_float(projected);
    for (int i = 0; i < RECURRENCE_INPUT_COUNT; i++)
        if (!shape_equal(inputs[i]->shape, shapes[i]) ||
            inputs[i]->type != (i == RECURRENCE_LENGTHS ? TYPE_I32 : projected->type))
            fail(context, "%s does not fit a recurrent layer of %lld sequences and hidden size %lld",
                 describe(inputs[i]), (long long)batch, (long long)hidden);
    Node *node = ir_node(projected->graph, OP_RECURRENCE, projected->type,
                         SHAPE(steps + states, directions, batch, hidden), inputs, RECURRENCE_INPUT_COUNT);
    Recurrence *kept = NEW(context, Recurrence);
    *kept = recurrence;
    node->recurrence = kept;
    return node;
}

// One sequence in one direction.
typedef struct {
    const Recurrence *recurrence;
    const Activation *activations;
    int64_t size;
    const Wide *weights, *extras;
    Wide *hidden, *cell, *products;
} Sequence;

static double activate(const Sequence *sequence, int which, double x) {
    double alpha = sequence->activations[which].alpha, beta = sequence->activations[which].beta;
    if (which < 2 && fabs(x) > sequence->recurrence->clip)
        x = copysign(sequence->recurrence->clip, x);
#define AS_CASE(name, formula)                                                                                         \
    case ACTIVATION_##name: return formula;
    switch (sequence->activations[which].kind) {
        ACTIVATIONS(AS_CASE)
    default: return x;
    }
}

// A scale and a zero point that take the state's range to 8 bits, found in float32 as a kernel does.
typedef struct {
    float scale, zero;
} Steps;

static Steps fit_steps(const Wide *state, int64_t size) {
    float lowest = 0, highest = 0;
    for (int64_t k = 0; k < size; k++) {
        lowest = fminf(lowest, (float)state[k].real);
        highest = fmaxf(highest, (float)state[k].real);
    }
    float scale = lowest == highest ? 1 : (highest - lowest) / UINT8_MAX;
    return (Steps){scale, rintf(-lowest / scale)};
}

static double round_to_step(Steps steps, double x) {
    return fminf(fmaxf(rintf((float)x / steps.scale), -steps.zero), UINT8_MAX - steps.zero) * steps.scale;
}

// Fills the products of the gates from `first_gate` on.
static void multiply_state(const Sequence *sequence, const Wide *state, int first_gate) {
    int64_t first = first_gate * sequence->size, width = cell_gates(sequence->recurrence->cell) * sequence->size;
    memset(sequence->products + first, 0, (size_t)(width - first) * sizeof(Wide));
    Steps steps = fit_steps(state, sequence->size);
    for (int64_t k = 0; k < sequence->size; k++) {
        double factor = sequence->recurrence->quantizes_state ? round_to_step(steps, state[k].real) : state[k].real;
        for (int64_t i = first; i < width; i++)
            sequence->products[i].real += factor * sequence->weights[k * width + i].real;
    }
}

static void step_gru(const Sequence *sequence, const Wide *projected) {
    int64_t size = sequence->size;
    bool linear = sequence->recurrence->linear_before_reset;
    Wide *gates = sequence->products, *reset = gates + size, *hidden = sequence->hidden;
    for (int64_t i = 0; i < 2 * size; i++)
        gates[i].real = activate(sequence, 0, projected[i].real + gates[i].real);
    if (!linear) {
        for (int64_t i = 0; i < size; i++)
            reset[i].real *= hidden[i].real;
        multiply_state(sequence, reset, 2);
    }
    for (int64_t i = 0, last = 2 * size; i < size; i++, last++) {
        double product = (gates[last].real + sequence->extras[last].real) * (linear ? reset[i].real : 1);
        double candidate = activate(sequence, 1, projected[last].real + product);
        hidden[i].real = (1 - gates[i].real) * candidate + gates[i].real * hidden[i].real;
    }
}

static double lstm_gate(const Sequence *sequence, const Wide *projected, int gate, int64_t unit) {
    int64_t i = gate * sequence->size + unit;
    double peephole = gate < 3 ? sequence->extras[i].real * sequence->cell[unit].real : 0;
    return activate(sequence, gate == 3, projected[i].real + sequence->products[i].real + peephole);
}

static void step(const Sequence *sequence, const Wide *projected) {
    Cell cell = sequence->recurrence->cell;
    multiply_state(sequence, sequence->hidden, 0);
    if (cell == CELL_GRU)
        step_gru(sequence, projected);
    for (int64_t i = 0; cell == CELL_RNN && i < sequence->size; i++)
        sequence->hidden[i].real = activate(sequence, 0, projected[i].real + sequence->products[i].real);
    for (int64_t i = 0; cell == CELL_LSTM && i < sequence->size; i++) {
        double input = lstm_gate(sequence, projected, 0, i);
        double forget = sequence->recurrence->coupled_gates ? 1 - input : lstm_gate(sequence, projected, 2, i);
        sequence->cell[i].real = forget * sequence->cell[i].real + input * lstm_gate(sequence, projected, 3, i);
        sequence->hidden[i].real = lstm_gate(sequence, projected, 1, i) * activate(sequence, 2, sequence->cell[i].real);
    }
}

void compute_recurrence(const Node *node, const void *const *inputs, void *result) {
    const Recurrence *recurrence = node->recurrence;
    int states = cell_states(recurrence->cell);
    int64_t steps = node->shape.dims[0] - states, directions = node->shape.dims[1], batch = node->shape.dims[2];
    int64_t size = node->shape.dims[3], width = size * cell_gates(recurrence->cell), plane = directions * batch * size;
    Wide *values[RECURRENCE_INPUT_COUNT], *products = NEW_ARRAY(node->graph->context, Wide, width);
    for (int i = 0; i < RECURRENCE_INPUT_COUNT; i++)
        values[i] = widen(node->inputs[i], inputs[i]);
    memset(result, 0, byte_count(node));
    for (int64_t row = 0; row < directions * batch; row++) {
        int64_t direction = row / batch, item = row % batch;
        int64_t length = min64(values[RECURRENCE_LENGTHS][item].integer, steps);
        Wide *hidden = values[RECURRENCE_HIDDEN] + row * size;
        Sequence sequence = {recurrence,
                             recurrence->activations[direction],
                             size,
                             values[RECURRENCE_WEIGHTS] + direction * size * width,
                             values[RECURRENCE_EXTRAS] + direction * width,
                             hidden,
                             values[RECURRENCE_CELL] + row * size,
                             products};
        for (int64_t i = 0; i < length; i++) {
            int64_t time = recurrence->backward || direction ? length - 1 - i : i;
            step(&sequence, values[RECURRENCE_PROJECTED] + ((time * batch + item) * directions + direction) * width);
            write_wide(node->type, result, (Run){time * plane + row * size, 1, size}, true, hidden);
        }
        for (int i = 0; length > 0 && i < states; i++)
            write_wide(node->type, result, (Run){(steps + i) * plane + row * size, 1, size}, true,
                       i ? sequence.cell : hidden);
    }
    for (int i = 0; i < RECURRENCE_INPUT_COUNT; i++)
        release(node->graph->context, values[i]);
    release(node->graph->context, products);
}
