#include "tools/clcc/inspect/inspect.h"

#include "codegen/compile.h"
#include "frontend/outline.h"
#include "tools/clcc/model.h"
#include "tools/clcc/plan_folder.h"
#include "tools/json_text.h"

#include <string.h>

static json_t *describe_tensor(Context *context, TensorOutline tensor) {
    return json_pack("{so so so}", "name", json_text(context, tensor.name), "type", json_text(context, tensor.type),
                     "shape", json_text(context, tensor.shape));
}

static json_t *describe_outlines(Context *context, TensorOutlines tensors) {
    json_t *list = json_array();
    for (int i = 0; i < tensors.count; i++)
        json_array_append_new(list, describe_tensor(context, tensors.items[i]));
    return list;
}

static json_t *describe_numbers(Context *context, NamedNumbers numbers, const char *key) {
    json_t *list = json_array();
    for (int i = 0; i < numbers.count; i++)
        json_array_append_new(list, json_pack("{so sI}", "name", json_text(context, numbers.items[i].name), key,
                                              (json_int_t)numbers.items[i].number));
    return list;
}

typedef struct {
    const Request *request;
    CompileOptions options;
} Rehearsal;

static void rehearse(void *argument) {
    Rehearsal *rehearsal = argument;
    run_passes(load_model(rehearsal->request, &(StringList){}), &rehearsal->options);
}

void describe_model(const Request *request, json_t *description) {
    Context *context = request->context;
    ModelOutline outline = outline_model(context, request->import.path);
    Rehearsal rehearsal = {request, load_compile_options(request, &(StringList){})};
    bool compiles = attempt(context, rehearse, &rehearsal);
    json_object_update_new(description,
                           json_pack("{so so so so so so}", "producer", json_text(context, outline.producer), "opsets",
                                     describe_numbers(context, outline.opsets, "version"), "inputs",
                                     describe_outlines(context, outline.inputs), "outputs",
                                     describe_outlines(context, outline.outputs), "operators",
                                     describe_numbers(context, outline.operators, "nodes"), "obstacle",
                                     compiles ? json_null() : json_text(context, context->message)));
}

static json_t *describe_ports(Context *context, const clcc_tensor *ports, uint32_t count) {
    json_t *list = json_array();
    for (const clcc_tensor *port = ports; port < ports + count; port++) {
        Shape shape = {.rank = (int)port->rank};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = (int64_t)port->dims[axis];
        json_array_append_new(list, describe_tensor(context, (TensorOutline){port->name, clcc_type_name(port->type),
                                                                             shape_text(context, shape)}));
    }
    return list;
}

static json_t *describe_launches(Context *context, const clcc_plan *plan) {
    json_t *list = json_array();
    for (const clcc_launch *launch = plan->launches; launch < plan->launches + plan->launch_count; launch++)
        json_array_append_new(list, json_launch(context, launch));
    return list;
}

// Gives each of the plan's launches the members of its match in `others`. False if they are another plan's.
static bool merge_launches(json_t *description, const json_t *others) {
    static const char *const identity[] = {"kernel", "global", "local"};
    json_t *launches = json_object_get(description, "launches"), *launch;
    size_t index;
    json_array_foreach(launches, index, launch) {
        json_t *other = json_array_get(others, index);
        for (int i = 0; i < COUNT_OF(identity); i++)
            if (!json_equal(json_object_get(launch, identity[i]), json_object_get(other, identity[i])))
                return false;
        json_object_update_missing(launch, other);
    }
    return json_is_array(others) && json_array_size(others) == json_array_size(launches);
}

typedef struct {
    Context *context;
    json_t *description;
} Describing;

static void describe_plan(const StoredPlan *stored, void *argument) {
    Context *context = ((Describing *)argument)->context;
    json_t *description = ((Describing *)argument)->description;
    const clcc_plan *plan = stored->plan;
    json_object_update_new(description, json_pack("{so so so so}", "target", json_text(context, plan->target), "inputs",
                                                  describe_ports(context, plan->inputs, plan->input_count), "outputs",
                                                  describe_ports(context, plan->outputs, plan->output_count),
                                                  "launches", describe_launches(context, plan)));
    if (!stored->report.data)
        return;
    json_t *report = json_loads(stored->report.data, 0, nullptr);
    bool belongs = strcmp(text_at(report, "target"), plan->target) == 0 &&
                   merge_launches(description, json_object_get(report, "launches"));
    json_object_update_missing_new(description, report);
    if (!belongs)
        fail(context, "the .json beside %s does not describe it; compile the model again", stored->path);
}

void describe_compiled(const Request *request, json_t *description) {
    CompileOptions options = load_compile_options(request, &(StringList){});
    Compiled compiled = compile_graph(load_model(request, &(StringList){}), &options);
    describe_plan(&(StoredPlan){request->import.path, &compiled.plan, string_bytes(compiled.report)},
                  &(Describing){request->context, description});
}

void describe_stored(const Request *request, json_t *description) {
    with_stored_plan(request->context, request->import.path, describe_plan,
                     &(Describing){request->context, description});
}

void add_profile(Context *context, const char *path, json_t *description) {
    json_t *run = json_loads(read_file(context, path).data, 0, nullptr), *profile = json_object_get(run, "profile");
    json_object_set(description, "profile", profile);
    json_object_set(profile, "device", json_object_get(run, "device"));
    json_decref(run);
    if (!profile)
        fail(context, "%s is not a profile; make one with `clcc-run PLAN --profile --json >%s`", path, path);
    if (!merge_launches(description, json_object_get(profile, "launches")))
        fail(context, "%s is the profile of another plan; profile this one again", path);
    json_object_del(profile, "launches");
}
