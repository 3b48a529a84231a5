// Checks every index and size of a plan, so that the executor can trust them.
#include "error.h"
#include "plan.h"

#include <stdbool.h>

static bool tensor_is_valid(const clcc_tensor *tensor) {
    return tensor->type <= CLCC_FLOAT64 && tensor->rank <= CLCC_MAX_RANK && clcc_tensor_size(tensor) <= PTRDIFF_MAX;
}

static bool memory_is_valid(const clcc_plan *plan, const clcc_memory *memory) {
    bool in_weights = memory->offset <= plan->weights_size && memory->size <= plan->weights_size - memory->offset;
    uint64_t pixel_size = memory->kind == CLCC_MEMORY_HALF_IMAGE ? 8 : 16;
    switch (memory->kind) {
    case CLCC_MEMORY_SCRATCH: return true;
    case CLCC_MEMORY_WEIGHTS: return in_weights;
    case CLCC_MEMORY_FLOAT_IMAGE:
    case CLCC_MEMORY_HALF_IMAGE:
        return in_weights && memory->width && memory->height &&
               (uint64_t)memory->width * memory->height <= memory->size / pixel_size;
    }
    return false;
}

static bool argument_is_valid(const clcc_plan *plan, const clcc_argument *argument) {
    switch (argument->kind) {
    case CLCC_ARGUMENT_MEMORY: return argument->value < plan->memory_count;
    case CLCC_ARGUMENT_INPUT: return argument->value < plan->input_count;
    case CLCC_ARGUMENT_OUTPUT: return argument->value < plan->output_count;
    case CLCC_ARGUMENT_NUMBER: return true;
    }
    return false;
}

static bool launch_is_valid(const clcc_plan *plan, const clcc_launch *launch) {
    enum { LARGEST_GROUP_SIDE = 1 << 16 };
    for (int axis = 0; axis < 3; axis++) {
        uint32_t global = launch->global[axis], local = launch->local[axis];
        if ((local == 0) != (launch->local[0] == 0) || local > LARGEST_GROUP_SIDE || global > UINT32_MAX - local)
            return false;
        if (launch->fixed_group && (local == 0 || global % local))
            return false;
    }
    return (uint64_t)launch->first_argument + launch->argument_count <= plan->argument_count;
}

static clcc_status require(bool valid, const char *table, uint32_t index, clcc_error *error) {
    if (valid)
        return CLCC_OK;
    return FAIL(error, CLCC_ERROR_PLAN, "%s %u of the plan is out of range; compile the model again", table, index);
}

clcc_status clcc_plan_check(const clcc_plan *plan, clcc_error *error) {
    TRY(require((plan->needs & ~(uint32_t)CLCC_NEEDS_DOUBLE) == 0, "requirement", plan->needs, error));
    for (uint32_t i = 0; i < plan->input_count; i++)
        TRY(require(tensor_is_valid(&plan->inputs[i]), "input", i, error));
    for (uint32_t i = 0; i < plan->output_count; i++)
        TRY(require(tensor_is_valid(&plan->outputs[i]), "output", i, error));
    for (uint32_t i = 0; i < plan->memory_count; i++)
        TRY(require(memory_is_valid(plan, &plan->memories[i]), "memory", i, error));
    for (uint32_t i = 0; i < plan->argument_count; i++)
        TRY(require(argument_is_valid(plan, &plan->arguments[i]), "argument", i, error));
    for (uint32_t i = 0; i < plan->launch_count; i++)
        TRY(require(launch_is_valid(plan, &plan->launches[i]), "launch", i, error));
    for (uint32_t i = 0; i < plan->module_count; i++)
        TRY(require(plan->modules[i].kind <= CLCC_MODULE_SPIR, "module", i, error));
    return CLCC_OK;
}
