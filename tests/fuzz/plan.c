// Reads a .plan file, with its checksum made right. It must be refused, or hold all that the executor would reach.
#include "runtime/plan.h"
#include "runtime/hash.h"
#include "tests/fuzz/fuzz.h"

static void walk(const clcc_plan *plan) {
    touch(plan->source, strlen(plan->source));
    for (uint32_t i = 0; i < plan->module_count; i++)
        touch(plan->modules[i].data, plan->modules[i].size);
    for (const clcc_memory *memory = plan->memories; memory < plan->memories + plan->memory_count; memory++)
        if (memory->kind != CLCC_MEMORY_SCRATCH)
            touch((const char *)plan->weights + memory->offset, memory->size);
    for (const clcc_launch *launch = plan->launches; launch < plan->launches + plan->launch_count; launch++) {
        touch(launch->label, strlen(launch->label) + 1);
        for (uint32_t i = 0; i < launch->argument_count; i++) {
            clcc_argument argument = plan->arguments[launch->first_argument + i];
            const uint32_t counts[] = {plan->memory_count, plan->input_count, plan->output_count};
            require(argument.kind == CLCC_ARGUMENT_NUMBER || argument.value < counts[argument.kind], "a wild argument");
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    uint64_t checksum;
    if (size < sizeof checksum)
        return 0;
    uint8_t *sealed = memcpy(malloc(size), bytes, size);
    checksum = clcc_hash(sealed, size - sizeof checksum, 0);
    memcpy(sealed + size - sizeof checksum, &checksum, sizeof checksum);
    clcc_plan *plan;
    if (clcc_plan_read(sealed, size, &plan, &(clcc_error){}) == CLCC_OK)
        walk(plan);
    clcc_plan_free(plan);
    free(sealed);
    return 0;
}
