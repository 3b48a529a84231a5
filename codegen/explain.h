// Says, of a finished program, why a launch has no other method and why it is not one with the next.
#pragma once

#include "passes/program.h"

typedef struct {
    const char *what, *why;
} Declined;

typedef LIST(Declined) DeclinedList;

// One list for each of the program's kernels.
const DeclinedList *explain_kernels(const Program *program);
