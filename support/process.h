// Runs another program, with no shell between.
#pragma once

#include "support/files.h"

typedef struct {
    int start_error; // an errno value, or 0 if it ran
    bool succeeded;
    Bytes output, errors; // each followed by a zero byte
} ProcessResult;

bool is_on_path(Context *context, const char *program);
// `command` ends with NULL. Gives it `input`, and waits for its end.
ProcessResult run_process(Context *context, const char *const *command, Bytes input);
