// The family of recurrent layers.
#include "codegen/families.h"

#include "codegen/access.h"
#include "codegen/expression.h"
#include "codegen/memory.h"
#include "ir/recurrence.h"

#include <math.h>

// Declares a parameter for each axis of the node. The last counts blocks of units, and has the gate before it if the
// axis holds gates.
static Point unit_point(Routine *routine, const Node *node, bool has_gates) {
    const Kernel *kernel = routine->writer->kernel;
    Context *context = routine->context;
    int last = node->shape.rank - 1;
    int64_t units = kernel->anchor->shape.dims[3];
    Point point = origin_point(context, kernel->lanes);
    for (int axis = 0; axis < last; axis++)
        point.at[axis] = routine_parameter(routine, format(context, "at%d", axis), node->shape.dims[axis]);
    Index gate = has_gates ? routine_literal(routine, "gate", node->shape.dims[last] / units) : point.at[last];
    Index block = routine_parameter(routine, "block", units / kernel->lanes);
    point.at[last] = index_join(gate, units, index_join(block, kernel->lanes, index_lane(context, kernel->lanes)));
    return point;
}

static void write_unit_reader(Writer *writer, const char *name, int input) {
    const Node *node = writer->kernel->anchor->inputs[input];
    Routine *reader = begin_routine(writer, name);
    finish_reader(reader, node, unit_point(reader, node, input != RECURRENCE_HIDDEN && input != RECURRENCE_CELL),
                  nullptr);
}

static void write_length_reader(Writer *writer) {
    const Node *lengths = writer->kernel->anchor->inputs[RECURRENCE_LENGTHS];
    Routine *reader = begin_routine(writer, "length");
    Point point = origin_point(writer->context, 1);
    point.at[0] = routine_parameter(reader, "item", lengths->shape.dims[0]);
    finish_reader(reader, lengths, point, nullptr);
}

static void write_activation(Writer *writer, const char *name, int which, const char *vector) {
#define AS_TEXT(name, formula) #formula,
    static const char *const formulas[] = {ACTIVATIONS(AS_TEXT)};
    Context *context = writer->context;
    const Node *node = writer->kernel->anchor;
    Routine *routine = begin_routine(writer, name);
    text_print(&routine->parameters, "int direction, %s x", vector);
    if (which < 2 && isfinite(node->recurrence->clip)) {
        emit(routine, "const %s clip = %s;", vector, real_literal(context, node->type, node->recurrence->clip));
        emit(routine, "x = fabs(x) > clip ? copysign(clip, x) : x;");
    }
    for (int64_t direction = node->shape.dims[1] - 1; direction >= 0; direction--) {
        Activation activation = node->recurrence->activations[direction][which];
        int mark = direction ? open_scope(routine, "if (direction)") : 0;
        emit(routine, "const %s alpha = %s, beta = %s;", vector, real_literal(context, node->type, activation.alpha),
             real_literal(context, node->type, activation.beta));
        emit(routine, "return %s;", formulas[activation.kind]);
        if (direction)
            close_scope(routine, mark);
    }
    finish_routine(routine, vector);
}

void write_recurrence(Writer *writer) {
    const Kernel *kernel = writer->kernel;
    const Node *node = kernel->anchor;
    const Recurrence *recurrence = node->recurrence;
    const char *vector = vector_type(writer->context, register_type(node->type), kernel->lanes);
    write_length_reader(writer);
    write_unit_reader(writer, "projected", RECURRENCE_PROJECTED);
    write_unit_reader(writer, "weights", RECURRENCE_WEIGHTS);
    write_unit_reader(writer, "hidden", RECURRENCE_HIDDEN);
    if (recurrence->cell == CELL_LSTM)
        write_unit_reader(writer, "cell", RECURRENCE_CELL);
    if (recurrence->cell != CELL_RNN)
        write_unit_reader(writer, "extras", RECURRENCE_EXTRAS);
    for (int i = 0; i < cell_activations(recurrence->cell); i++)
        write_activation(writer, i == 0 ? "gate" : i == 1 ? "candidate" : "squash", i, vector);
    Routine *output = begin_routine(writer, "store");
    finish_store(output, unit_point(output, node, false), node->shape);

    const Variable numbers[] = {
        NUMBER("STEPS", node->shape.dims[0] - cell_states(recurrence->cell)),
        NUMBER("BATCH", node->shape.dims[2]),
        NUMBER("BLOCKS", node->shape.dims[3] / kernel->lanes),
        NUMBER("LANES", kernel->lanes),
        NUMBER("GATES", cell_gates(recurrence->cell)),
        NUMBER("GRU", recurrence->cell == CELL_GRU),
        NUMBER("LSTM", recurrence->cell == CELL_LSTM),
        NUMBER("BACKWARD", recurrence->backward),
        NUMBER("LINEAR_BEFORE_RESET", recurrence->linear_before_reset),
        NUMBER("COUPLED_GATES", recurrence->coupled_gates),
        NUMBER("QUANTIZES_STATE", recurrence->quantizes_state),
    };
    template_add(&writer->template, numbers, COUNT_OF(numbers));
    template_text(&writer->template, "SCALAR", register_type(node->type));
    template_text(&writer->template, "VECTOR", vector);
}
