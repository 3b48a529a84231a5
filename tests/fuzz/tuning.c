// Reads a tuning file, which may be refused.
#include "passes/tuning.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    Context context;
    const char *path;
} Trial;

static void read_and_search(void *argument) {
    Trial *trial = argument;
    tuning_find(tuning_read(&trial->context, trial->path), "generic");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Trial trial = {.path = as_file(bytes, size)};
    attempt(&trial.context, read_and_search, &trial);
    context_destroy(&trial.context);
    return 0;
}
