// Depthwise and direct convolution, as a kernel or as a stage inside another kernel's reader.
#include "codegen/families.h"

#include "codegen/access.h"
#include "codegen/expression.h"
#include "codegen/locator.h"
#include "codegen/memory.h"
#include "passes/tiling.h"
#include "support/integers.h"

typedef struct {
    const Node *conv;
    const Problem *problem;
    Schedule schedule;
    WindowTiling tiling;
    bool is_direct;
} Window;

static Window window_of(const Writer *writer, const Node *conv, Schedule schedule) {
    const Problem *problem = &conv->decision->problem;
    return (Window){conv, problem, schedule, window_tiling(problem, &schedule, writer->architecture),
                    schedule.method == METHOD_DIRECT};
}

// The height and the width are a convolution's last axes. One of a single spatial axis has no height.
static Point place_pixel(const Window *window, Index first, Index second, const Index *pixel, int lanes) {
    int rank = window->conv->shape.rank;
    Point point = origin_point(first.context, lanes);
    point.at[rank - 2] = pixel[0];
    point.at[rank - 1] = pixel[1];
    point.at[0] = first;
    point.at[1] = second;
    return point;
}

static Index output_channel(Routine *routine, const Window *window) {
    int vector = window->tiling.vector, vectors = window->schedule.n0 / vector;
    Index block = routine_parameter(routine, "block", window->tiling.range[0]);
    Index first = index_join(block, vectors, routine_literal(routine, "j", vectors));
    return index_join(first, vector, index_lane(routine->context, vector));
}

// The first output pixel of a work-item, along the height (0) or the width (1).
static Index first_output(Routine *routine, const Window *window, int axis) {
    int tile = axis ? window->schedule.m0 : window->schedule.h0;
    return index_scale(
        routine_parameter(routine, axis ? "column" : "row", divide_up(window->problem->size[HEIGHT + axis], tile)),
        tile);
}

static Index first_tap(Routine *routine, const Window *window, int axis) {
    int unrolled = window->tiling.unrolled[axis];
    return index_scale(
        routine_parameter(routine, axis ? "kx" : "ky", window->problem->kernel[HEIGHT + axis] / unrolled), unrolled);
}

static Form operand_form(const Window *window) {
    return window->schedule.instruction == INSTRUCTION_HALF ? FORM_HALF_RUNS : FORM_SUMS;
}

// Declares the parameters that name a pixel of the window, and returns its image.
static Index input_pixel(Routine *routine, const Window *window, Index *pixel) {
    const Problem *problem = window->problem;
    Index image = routine_parameter(routine, "image", problem->images);
    for (int axis = 0; axis < 2; axis++) {
        pixel[axis] = index_scale(first_output(routine, window, axis), problem->strides[HEIGHT + axis]);
        pixel[axis] = index_join(first_tap(routine, window, axis), problem->dilations[HEIGHT + axis], pixel[axis]);
        Index within = routine_literal(routine, axis ? "x" : "y", window->tiling.span[axis]);
        pixel[axis] = index_join(within, window->tiling.spacing[axis], pixel[axis]);
    }
    return image;
}

static Index input_channel(Routine *routine, const Window *window) {
    int lanes = window->schedule.k0;
    int64_t steps = window->problem->groups * window->problem->inputs / lanes;
    return index_join(routine_parameter(routine, "step", steps), lanes, index_lane(routine->context, lanes));
}

static const char *write_input(Routine *routine, const Window *window) {
    const char *steady[] = {"image", "row", "ky", "column", "kx", window->is_direct ? "step" : "block", nullptr};
    bool is_located = routine->writer->architecture->spells_out_addresses && !window->schedule.fuse;
    template_number(routine->template, "LOCATED", is_located);
    template_text(routine->template, "PLACE_AND_IMAGE", is_located ? "&place, image" : "image");
    if (is_located)
        add_locator(routine, steady);
    Index pixel[2], image = input_pixel(routine, window, pixel);
    int lanes = window->is_direct ? window->schedule.k0 : window->tiling.vector;
    Index channel = window->is_direct ? input_channel(routine, window)
                                      : index_divide(output_channel(routine, window), window->problem->outputs);
    if (window->schedule.fuse) {
        text_print(&routine->parameters, ", %s expanded", vector_type(routine->context, "float", lanes));
        routine->passed = (Value){"expanded", lanes};
    }
    const Node *input = window->conv->inputs[0];
    return finish_operand(routine, input, place_pixel(window, image, channel, pixel, lanes), &input->shape,
                          operand_form(window));
}

static const char *write_weights(Routine *routine, const Window *window) {
    Index tap[2];
    for (int axis = 0; axis < 2; axis++) {
        Index first = first_tap(routine, window, axis);
        tap[axis] = index_add(first, routine_literal(routine, axis ? "x" : "y", window->tiling.unrolled[axis]));
    }
    int k0 = window->is_direct ? window->schedule.k0 : 1;
    Index step = routine_parameter(routine, "step", window->problem->inputs / k0);
    Index input = index_join(step, k0, routine_literal(routine, "q", k0));
    Point point = place_pixel(window, output_channel(routine, window), input, tap, window->tiling.vector);
    // Packed weights are padded to whole blocks.
    const Node *weights = window->conv->inputs[1];
    return finish_operand(routine, weights, point, window->problem->has_constant_weights ? nullptr : &weights->shape,
                          operand_form(window));
}

static Routine *begin_operand(Writer *writer, const char *name, Template *template, Routine *stage) {
    Routine *routine = begin_routine(writer, name);
    routine->template = template;
    routine->caller = stage;
    return routine;
}

void leave_padding(Routine *routine, const Node *depthwise, Shape unpadded, Index *pixel) {
    const Node *padded = depthwise->inputs[0];
    for (int i = unpadded.rank < 4; i < 2; i++) {
        int axis = unpadded.rank - 2 + i;
        const char *coordinate =
            index_text(index_offset(pixel[i], padded->op == OP_PAD ? -padded->pad.before[axis] : 0));
        long long size = unpadded.dims[axis];
        pixel[i] = define_index(routine, format(routine->context, "clamp(%s, 0, %lld)", coordinate, size - 1), size);
    }
}

// The operands of the pointwise convolution that a depthwise one hosts.
static void write_expansion(Writer *writer, const Window *host) {
    const Node *conv = nullptr;
    for (int i = 0; !conv; i++) {
        const Node *node = writer->kernel->nodes.items[i];
        conv = node->decision && node->decision->host == host->conv->decision ? node : nullptr;
    }
    Window window = window_of(writer, conv, expansion_schedule(host->conv->decision));
    Routine *routine = begin_routine(writer, "source");
    Index pixel[2], image = input_pixel(routine, host, pixel);
    leave_padding(routine, host->conv, conv->shape, pixel);
    Point point = place_pixel(&window, image, input_channel(routine, &window), pixel, window.schedule.k0);
    template_text(&writer->template, "SOURCE", finish_operand(routine, conv->inputs[0], point, nullptr, FORM_SUMS));
    write_weights(begin_routine(writer, "source_weights"), &window);
    template_number(&writer->template, "FEW_REGISTERS", writer->architecture->registers <= 64);
    template_number(&writer->template, "SOURCE_K0", window.schedule.k0);
    template_number(&writer->template, "SOURCE_STEPS", window.problem->inputs / window.schedule.k0);
}

// Returns the type of a vector of sums.
static const char *write_operands(Writer *writer, const Window *window, Template *template, Routine *stage) {
    template_text(template, "INPUT", write_input(begin_operand(writer, "input", template, stage), window));
    template_text(template, "WEIGHTS", write_weights(begin_operand(writer, "weights", template, stage), window));
    const char *sum = vector_type(writer->context, register_type(window->conv->type), window->tiling.vector);
    template_text(template, "SUM", sum);
    const Problem *problem = window->problem;
    const Schedule *schedule = &window->schedule;
    const WindowTiling *tiling = &window->tiling;
    bool is_grouped = window->is_direct && problem->groups > 1;
    template_text(template, "INPUT_STEP", is_grouped ? "input_step" : "step");
    const Variable numbers[] = {
        NUMBER("IS_STAGE", stage != nullptr),
        NUMBER("DIRECT", window->is_direct),
        NUMBER("HALF", schedule->instruction == INSTRUCTION_HALF),
        NUMBER("WORKS_IN_PASSES", needs_passes(schedule, writer->architecture)),
        NUMBER("EXPANDS", schedule->fuse),
        NUMBER("FLAT", schedule->flat),
        NUMBER("H0", schedule->h0),
        NUMBER("M0", schedule->m0),
        NUMBER("K0", window->is_direct ? schedule->k0 : 1),
        NUMBER("VECTORS", schedule->n0 / tiling->vector),
        NUMBER("BLOCKS", tiling->range[0]),
        NUMBER("GROUP_BLOCKS", is_grouped ? problem->outputs / schedule->n0 : 0),
        NUMBER("COLUMNS", tiling->range[1]),
        NUMBER("ROWS", tiling->range[2] / problem->images),
        NUMBER("INPUTS", problem->inputs),
        NUMBER("KERNEL_HEIGHT", problem->kernel[HEIGHT]),
        NUMBER("KERNEL_WIDTH", problem->kernel[WIDTH]),
        NUMBER("STRIDE_Y", problem->strides[HEIGHT]),
        NUMBER("STRIDE_X", problem->strides[WIDTH]),
        NUMBER("DILATION_Y", problem->dilations[HEIGHT]),
        NUMBER("DILATION_X", problem->dilations[WIDTH]),
        NUMBER("TAPS_Y", tiling->unrolled[0]),
        NUMBER("TAPS_X", tiling->unrolled[1]),
        NUMBER("SPAN_Y", tiling->span[0]),
        NUMBER("SPAN_X", tiling->span[1]),
        NUMBER("SPACING_Y", tiling->spacing[0]),
        NUMBER("SPACING_X", tiling->spacing[1]),
    };
    template_add(template, numbers, COUNT_OF(numbers));
    return sum;
}

void write_window(Writer *writer) {
    const Node *conv = writer->kernel->anchor;
    Window window = window_of(writer, conv, conv->decision->schedule);
    write_operands(writer, &window, &writer->template, nullptr);
    if (window.schedule.fuse)
        write_expansion(writer, &window);

    Routine *routine = begin_routine(writer, "store");
    Index image = routine_parameter(routine, "image", window.problem->images), pixel[2];
    for (int axis = 0; axis < 2; axis++) {
        Index first = first_output(routine, &window, axis);
        pixel[axis] = index_add(
            first, routine_literal(routine, axis ? "x" : "y", axis ? window.schedule.m0 : window.schedule.h0));
    }
    finish_store(routine, place_pixel(&window, image, output_channel(routine, &window), pixel, window.tiling.vector),
                 conv->shape);
}

// Returns the opening of a call to the stage, which computes `lanes` channels of one pixel.
static const char *write_stage(Routine *reader, const Node *depthwise, int lanes) {
    Writer *writer = reader->writer;
    Schedule schedule = depthwise->decision->schedule;
    schedule.m0 = schedule.h0 = 1;
    schedule.n0 = lanes;
    schedule.instruction = lanes > 1 ? schedule.instruction : INSTRUCTION_FMA;
    Window window = window_of(writer, depthwise, schedule);
    window.tiling.vector = lanes;

    Template inner = {.context = writer->context}, outer = {.context = writer->context};
    Routine *stage =
        begin_operand(writer, format(writer->context, "depthwise%d", reader->temporaries++), &outer, reader);
    text_print(&stage->parameters, "uint image, uint row, uint column, uint block");
    const char *type = write_operands(writer, &window, &inner, stage);
    template_expand(&inner, "window", &stage->body);
    finish_routine(stage, type);
    return outer.variables.items[0].text;
}

bool try_call_stage(Routine *routine, const Node *depthwise, Point point, Value *value) {
    Context *context = routine->context;
    int rank = depthwise->shape.rank;
    Index first = index_join(index_lane(context, point.lanes), -1, point.at[1]);
    Index row = rank > 3 ? point.at[rank - 2] : index_constant(context, 0), column = point.at[rank - 1];
    if (index_has_lane(first) || !index_is_multiple(first, point.lanes) || index_has_lane(point.at[0]) ||
        index_has_lane(row) || index_has_lane(column))
        return false;
    const char *call =
        format(context, "%s%s, %s, %s, %s)", write_stage(routine, depthwise, point.lanes), index_text(point.at[0]),
               index_text(row), index_text(column), index_text(index_divide(first, point.lanes)));
    *value = define(routine, register_type(depthwise->type), point.lanes, call);
    return true;
}
