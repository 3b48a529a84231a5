// Reads or makes up a plan's inputs, and saves and describes its outputs.
#include "support/files.h"
#include "support/nearest.h"
#include "support/text.h"
#include "tools/clcc-run/job.h"
#include "tools/difference.h"
#include "tools/npy.h"
#include "tools/seeded.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *tensor_text(Context *context, const clcc_tensor *tensor) {
    Text text = {.context = context};
    text_print(&text, "%s %s", clcc_type_name(tensor->type), tensor->rank ? "" : "scalar");
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        text_print(&text, "%s%" PRIu64, axis ? "x" : "", tensor->dims[axis]);
    return text_string(&text);
}

static _Noreturn void refuse_input_name(const Job *job, const char *argument) {
    Context *context = job->context;
    StringList names = {0};
    Text listing = {.context = context};
    for (uint32_t i = 0; i < job->plan->input_count; i++) {
        const clcc_tensor *input = &job->plan->inputs[i];
        PUSH(context, names, input->name);
        text_print(&listing, "\n  --input %s=FILE.npy  (%s)", input->name, tensor_text(context, input));
    }
    const char *name = format(context, "%.*s", (int)strcspn(argument, "="), argument);
    fail(context, "the plan has no input '%s'%s%s", name, suggest_name(context, name, names.items, names.count),
         text_string(&listing));
}

// Both a name and a path may hold an equals sign, so the longest name that fits is taken.
static uint32_t find_input(const Job *job, const char *argument, const char **path) {
    const clcc_plan *plan = job->plan;
    uint32_t found = 0;
    *path = argument;
    for (uint32_t i = 0; i < plan->input_count; i++) {
        size_t length = strlen(plan->inputs[i].name);
        if (strncmp(argument, plan->inputs[i].name, length) == 0 && argument[length] == '=' &&
            argument + length >= *path) {
            found = i;
            *path = argument + length + 1;
        }
    }
    if (*path == argument && (plan->input_count != 1 || strchr(argument, '=')))
        refuse_input_name(job, argument);
    return found;
}

static NpyArray read_array(Context *context, const char *path) {
    NpyArray array;
    NpyError error;
    if (!npy_read(path, &array, &error))
        fail(context, "cannot read %s: %s", path, error.message);
    return array;
}

static bool have_same_shape(const clcc_tensor *a, const clcc_tensor *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

static void read_input(Job *job, const char *argument) {
    Context *context = job->context;
    const char *path;
    uint32_t index = find_input(job, argument, &path);
    const clcc_tensor *input = &job->plan->inputs[index];
    if (job->inputs[index])
        fail(context, "--input names '%s' twice", input->name);
    NpyArray array = read_array(context, path);
    job->inputs[index] = array.data;
    const clcc_tensor *held = &array.tensor;
    bool same_shape = have_same_shape(held, input);
    if (!same_shape || held->type != input->type)
        fail(context, "%s holds %s, but input '%s' is %s; %s", path, tensor_text(context, held), input->name,
             tensor_text(context, input),
             same_shape ? format(context, "convert it with astype('%s')", clcc_type_name(input->type))
                        : "save it in that shape, or compile the model with --shape for this one");
}

static void *seeded_input(Context *context, const clcc_tensor *input, uint64_t seed) {
    void *data = malloc(clcc_tensor_size(input) + 1);
    if (!data)
        fail(context, "out of memory");
    fill_seeded(input, data, seed);
    return data;
}

bool load_inputs(Job *job) {
    const Request *request = job->request;
    job->inputs = NEW_ARRAY(job->context, void *, job->plan->input_count);
    for (int i = 0; i < request->inputs.count; i++)
        read_input(job, request->inputs.items[i]);
    bool all_given = true;
    bool may_make_up =
        request->bench || request->profile || request->on_demand || (request->binary_path && !request->output_folder);
    for (uint32_t i = 0; i < job->plan->input_count; i++) {
        const clcc_tensor *input = &job->plan->inputs[i];
        if (job->inputs[i])
            continue;
        all_given &= clcc_tensor_size(input) == 0;
        if (!all_given && !may_make_up)
            fail(job->context, "input '%s' (%s) has no value; give it one with --input %s=FILE.npy, or use --bench",
                 input->name, tensor_text(job->context, input), input->name);
        job->inputs[i] = seeded_input(job->context, input, i + 1);
    }
    return all_given;
}

void save_outputs(const Job *job) {
    for (uint32_t i = 0; i < job->plan->output_count; i++) {
        const char *path = format(job->context, "%s/output_%u.npy", job->output_folder, i);
        NpyError error;
        if (!npy_write(path, &job->plan->outputs[i], job->outputs[i], &error))
            fail(job->context, "cannot write %s: %s", path, error.message);
    }
}

static double output_difference(const Job *job, uint32_t index) {
    const clcc_tensor *output = &job->plan->outputs[index];
    const char *path = format(job->context, "%s/output_%u.npy", job->request->expected_folder, index);
    NpyArray expected = read_array(job->context, path);
    bool fits = have_same_shape(&expected.tensor, output) && expected.tensor.type == output->type;
    double difference = fits ? tensor_difference(output, job->outputs[index], expected.data).relative : 0;
    free(expected.data);
    if (!fits)
        fail(job->context, "%s holds %s, but output '%s' is %s", path, tensor_text(job->context, &expected.tensor),
             output->name, tensor_text(job->context, output));
    return difference;
}

void compare_outputs(const Job *job) {
    double largest = 0;
    for (uint32_t i = 0; i < job->plan->output_count; i++)
        largest = fmax(largest, output_difference(job, i));
    // JSON has no infinity.
    json_object_set_new(job->result, "difference", json_real(fmin(largest, FLT_MAX)));
}

void describe_outputs(const Job *job) {
    for (uint32_t i = 0; i < job->plan->output_count; i++) {
        const clcc_tensor *output = &job->plan->outputs[i];
        size_t count = clcc_tensor_size(output) / clcc_type_size(output->type), largest_at = 0, nan_count = 0;
        double smallest = INFINITY, largest = -INFINITY;
        for (size_t index = 0; index < count; index++) {
            double value = element_value(output->type, job->outputs[i], index);
            nan_count += isnan(value) != 0;
            smallest = value < smallest ? value : smallest;
            largest_at = value > largest ? index : largest_at;
            largest = value > largest ? value : largest;
        }
        printf("%s: %s", printable(job->context, output->name), tensor_text(job->context, output));
        if (count > nan_count)
            printf(", from %g to %g, the largest at %zu", smallest, largest, largest_at);
        if (nan_count)
            printf(", %zu NaN", nan_count);
        printf("\n");
    }
}
