// Imports a model. It must be refused, or give a graph that verifies and, with ALSO_COMPILE, no internal error.
#include "codegen/compile.h"
#include "frontend/import.h"
#include "ir/verify.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    Context context;
    ImportOptions options;
    size_t size;
    Graph *graph;
} Trial;

static void import(void *argument) {
    Trial *trial = argument;
    trial->graph = import_model(&trial->context, &trial->options, &(StringList){});
}

static void verify(void *graph) {
    ir_verify(graph);
}

#ifdef ALSO_COMPILE
static void compile(void *argument) {
    const Trial *trial = argument;
    constexpr int FAMILIES = 8;
    CompileOptions options = {.target = target_at((int)(trial->size % FAMILIES)),
                              .half_precision = trial->size / FAMILIES % 2};
    compile_graph(trial->graph, &options);
}
#endif

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Trial trial = {.options.path = as_file(bytes, size), .size = size};
    if (attempt(&trial.context, import, &trial)) {
        bool verifies = attempt(&trial.context, verify, trial.graph);
        require(verifies, trial.context.message);
#ifdef ALSO_COMPILE
        if (!attempt(&trial.context, compile, &trial))
            require(!strstr(trial.context.message, "internal error"), trial.context.message);
#endif
    }
    context_destroy(&trial.context);
    return 0;
}
