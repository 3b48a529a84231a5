// A chain of layers in one launch: see passes/chain.h.
#include "codegen/families.h"

#include "codegen/access.h"
#include "codegen/expression.h"
#include "codegen/memory.h"
#include "passes/chain.h"
#include "support/integers.h"

typedef struct {
    const Chain *chain;
    const ChainStep *step;
    Routine *scope; // gives the step's routines their names, and holds its template
} StepWriter;

static Routine *begin_step_routine(const StepWriter *step, const char *name) {
    Routine *routine = begin_routine(step->scope->writer, name);
    routine->caller = step->scope;
    routine->template = step->scope->template;
    return routine;
}

// Declares the parameters (batch, row, column).
static Point result_point(Routine *routine, const StepWriter *step, int64_t rows) {
    Point point = origin_point(routine->context, 1);
    point.at[0] = routine_parameter(routine, "batch", step->chain->batch);
    point.at[1] = routine_parameter(routine, "row", rows);
    point.at[2] = routine_parameter(routine, "column", step->step->columns);
    return point;
}

static void write_finish(const StepWriter *step, const Node *next_operand) {
    Routine *routine = begin_step_routine(step, "finish");
    Point point = result_point(routine, step, step->chain->rows);
    text_print(&routine->parameters, ", float value");
    routine->passed = (Value){"value", 1};
    Shape rows = SHAPE(step->chain->batch, step->chain->rows, step->step->columns);
    reshape_point(routine, rows, next_operand->shape, &point);
    finish_reader(routine, next_operand, point, NULL);
}

static Index vector_of(Routine *routine, const char *name, int64_t size, int lanes) {
    return index_join(routine_parameter(routine, name, size / lanes), lanes, index_lane(routine->context, lanes));
}

// Halves stay packed until they are used, since a conversion would wait for its load.
static void finish_operand_reader(Routine *routine, const Node *node, Point point) {
    bool as_words = point.lanes > 1 && is_stored_as(routine, node, TYPE_F16);
    template_number(routine->template, "WORDS", as_words);
    template_text(routine->template, "LOADED",
                  finish_operand(routine, node, point, NULL, as_words ? FORM_WORDS : FORM_SUMS));
}

static void write_right(const StepWriter *writer, const Node *product) {
    const ChainStep *step = writer->step;
    Routine *routine = begin_step_routine(writer, "operand");
    Point point = origin_point(routine->context, step->lanes * step->k0);
    point.at[0] = routine_parameter(routine, "batch", writer->chain->batch);
    point.at[1] = vector_of(routine, "step", step->depth, step->k0);
    point.at[2] = vector_of(routine, "vector", step->columns, step->lanes);
    finish_operand_reader(routine, product->inputs[1], point);
}

static void write_pooled(const StepWriter *writer, const Node *pool) {
    const ChainStep *step = writer->step;
    Routine *routine = begin_step_routine(writer, "operand");
    Point point = origin_point(routine->context, step->lanes);
    Index row = routine_parameter(routine, "row", writer->chain->rows);
    Index term = routine_parameter(routine, "step", step->depth);
    Index column = vector_of(routine, "vector", step->columns, step->lanes);
    index_unflatten(index_join(row, step->columns, column), pool->shape, point.at);
    set_window_position(pool, term, &point);
    finish_operand_reader(routine, pool->inputs[0], point);
}

static void expand_step(const StepWriter *writer, Text *out) {
    const Chain *chain = writer->chain;
    const ChainStep *step = writer->step;
    Template *template = writer->scope->template;
    const Variable numbers[] = {
        NUMBER("LOAD", step->kind == STEP_LOAD),
        NUMBER("POOL", step->kind == STEP_POOL),
        NUMBER("SOFTMAX", step->kind == STEP_SOFTMAX),
        NUMBER("IS_LAST", step == &chain->steps[chain->step_count - 1]),
        NUMBER("THREADS", chain->threads),
        NUMBER("ROWS", chain->group_rows),
        NUMBER("LAST_ROW", chain->rows - 1),
        NUMBER("STRIDE", chain->stride),
        NUMBER("OFFSET", step->offset),
        NUMBER("LEFT_OFFSET", step->kind == STEP_PRODUCT ? step[-1].offset : 0),
        NUMBER("COLUMNS", step->columns),
        NUMBER("VECTORS", step->vectors),
        NUMBER("STEPS", step->depth / max64(step->k0, 1)),
        NUMBER("M0", step->rows),
        NUMBER("LANES", step->lanes),
        NUMBER("K0", step->k0),
        NUMBER("AHEAD", step->ahead),
        NUMBER("SIDE", step->side),
        NUMBER("SLICES", step->slices),
    };
    template_add(template, numbers, COUNT_OF(numbers));
    template_text(template, "SUM", vector_type(out->context, "float", step->lanes));
    template_text(template, "OPERAND", vector_type(out->context, "float", step->lanes * step->k0));
    template_text(template, "LEFT", chain->group_rows > 1 ? "float4" : "float");
    template_expand(template, "chain_step", out);
}

void write_chain(Writer *writer) {
    const Kernel *kernel = writer->kernel;
    const Chain *chain = kernel->anchor->chain;
    const Node *layers[MOST_STEPS + 1] = {NULL}; // by step
    for (int i = 0, count = chain->steps[0].kind == STEP_LOAD; i < kernel->nodes.count; i++)
        if (kernel->nodes.items[i]->chain == chain)
            layers[count++] = kernel->nodes.items[i];

    Text steps = {.context = writer->context};
    for (int i = 0; i < chain->step_count; i++) {
        Template template = {.context = writer->context};
        StepWriter step = {chain, &chain->steps[i], begin_routine(writer, format(writer->context, "step%d", i))};
        step.scope->template = &template;
        if (step.step->kind == STEP_POOL)
            write_pooled(&step, layers[i]);
        if (step.step->kind == STEP_PRODUCT)
            write_right(&step, layers[i]);
        if (layers[i + 1]) {
            write_finish(&step, layers[i + 1]->inputs[0]);
        } else {
            Routine *store = begin_step_routine(&step, "store");
            finish_store(store, result_point(store, &step, round_up(chain->rows, chain->group_rows)),
                         kernel->anchor->shape);
        }
        expand_step(&step, &steps);
    }
    template_text(&writer->template, "steps", text_string(&steps));
    template_number(&writer->template, "ROWS", chain->group_rows);
    template_number(&writer->template, "LOCAL_FLOATS", chain->local_floats);
    template_number(&writer->template, "SUMS_OFFSET", chain->sums_offset);
}
