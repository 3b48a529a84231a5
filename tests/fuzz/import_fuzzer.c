// libFuzzer's entry point: imports its bytes as a model. It must be refused, or give a graph that verifies.
#include "frontend/import.h"
#include "ir/verify.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Context context;
    ImportOptions options;
    Graph *graph;
} Trial;

static void import(void *argument) {
    Trial *trial = argument;
    trial->graph = import_model(&trial->context, &trial->options, &(StringList){0});
}

static void verify(void *graph) {
    ir_verify(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    FILE *file = fopen(getenv("CLCC_FUZZ_MODEL"), "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
    Trial trial = {.options.path = getenv("CLCC_FUZZ_MODEL")};
    if (attempt(&trial.context, import, &trial) && !attempt(&trial.context, verify, trial.graph)) {
        fprintf(stderr, "%s\n", trial.context.message);
        abort();
    }
    context_destroy(&trial.context);
    return 0;
}
