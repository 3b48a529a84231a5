#include "tools/json_memory.h"

#include "support/context.h"

#include <jansson.h>
#include <stdlib.h>

static const char *guarded_command;

// Jansson passes no argument here, so there is no context to fail in.
static void *allocate_or_exit(size_t size) {
    void *memory = malloc(size);
    if (!memory) {
        fprintf(stderr, "%s: " OUT_OF_MEMORY "\n", guarded_command);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void guard_json_memory(const char *command) {
    guarded_command = command;
    json_set_alloc_funcs(allocate_or_exit, free);
}
