#include "emit/plan_file.h"

#include "support/integers.h"
#include "support/text.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static void put_u32(Text *out, uint32_t value) {
    text_append(out, (const char *)&value, sizeof value);
}

static void put_u64(Text *out, uint64_t value) {
    text_append(out, (const char *)&value, sizeof value);
}

static void put_string(Text *out, const char *text) {
    size_t length = strlen(text);
    if (length >= UINT32_MAX)
        fail(out->context, "the plan has a text of 4 GiB or more");
    put_u32(out, (uint32_t)length);
    text_append(out, text, length + 1);
}

static void put_tensors(Text *out, const clcc_tensor *tensors, uint32_t count) {
    put_u32(out, count);
    for (uint32_t i = 0; i < count; i++) {
        put_string(out, tensors[i].name);
        put_u32(out, tensors[i].type);
        put_u32(out, tensors[i].rank);
        for (uint32_t axis = 0; axis < tensors[i].rank; axis++)
            put_u64(out, tensors[i].dims[axis]);
    }
}

static void put_memory(Text *out, const clcc_memory *memory) {
    put_u32(out, memory->kind);
    put_u32(out, memory->width);
    put_u32(out, memory->height);
    put_u64(out, memory->size);
    put_u64(out, memory->offset);
}

static void put_launch(Text *out, const clcc_launch *launch) {
    put_string(out, launch->kernel);
    put_string(out, launch->label);
    put_u32(out, launch->first_argument);
    put_u32(out, launch->argument_count);
    for (int axis = 0; axis < 3; axis++) {
        put_u32(out, launch->global[axis]);
        put_u32(out, launch->local[axis]);
    }
    put_u32(out, launch->fixed_group);
}

static void put_tables(Text *out, const clcc_plan *plan) {
    put_string(out, plan->target);
    put_u32(out, plan->needs);
    put_tensors(out, plan->inputs, plan->input_count);
    put_tensors(out, plan->outputs, plan->output_count);
    put_u32(out, plan->memory_count);
    for (uint32_t i = 0; i < plan->memory_count; i++)
        put_memory(out, &plan->memories[i]);
    put_u32(out, plan->argument_count);
    for (uint32_t i = 0; i < plan->argument_count; i++) {
        put_u32(out, plan->arguments[i].kind);
        put_u32(out, plan->arguments[i].value);
    }
    put_u32(out, plan->launch_count);
    for (uint32_t i = 0; i < plan->launch_count; i++)
        put_launch(out, &plan->launches[i]);
}

static void put_programs(Text *out, const clcc_plan *plan) {
    put_string(out, plan->source);
    put_u32(out, plan->module_count);
    for (uint32_t i = 0; i < plan->module_count; i++) {
        const clcc_module *module = &plan->modules[i];
        put_u32(out, module->kind);
        put_string(out, module->extensions);
        put_u64(out, module->size);
        text_append(out, module->data, module->size);
    }
}

static Bytes encode_all_but_weights(Context *context, const clcc_plan *plan) {
    static const char zeros[PLAN_WEIGHTS_ALIGNMENT];
    Text out = {.context = context}, tables = {.context = context};
    put_tables(&tables, plan);
    text_append(&out, PLAN_MAGIC, PLAN_MAGIC_SIZE);
    put_u32(&out, PLAN_VERSION);
    put_u64(&out, tables.length);
    text_append(&out, tables.characters, tables.length);
    put_programs(&out, plan);
    put_u64(&out, plan->weights_size);
    int64_t end = (int64_t)(out.length + sizeof(uint32_t));
    uint32_t padding = (uint32_t)(round_up(end, PLAN_WEIGHTS_ALIGNMENT) - end);
    put_u32(&out, padding);
    text_append(&out, zeros, padding);
    return (Bytes){out.characters, out.length};
}

FileContents encode_plan(Context *context, const clcc_plan *plan, const char *path, uint64_t *checksum) {
    clcc_error error;
    if (clcc_plan_check(plan, &error) != CLCC_OK)
        fail(context, "internal error: %s", error.message);
    Bytes head = encode_all_but_weights(context, plan), weights = {plan->weights, plan->weights_size};
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    XXH64_update(&state, head.data, head.size);
    XXH64_update(&state, weights.data, weights.size);
    uint64_t *trailer = NEW(context, uint64_t);
    *checksum = *trailer = XXH64_digest(&state);
    return (FileContents){path, {head, weights, {trailer, sizeof *trailer}}};
}
