// Reads back what a compilation wrote.
#pragma once

#include "runtime/plan.h"
#include "support/files.h"

typedef struct {
    const char *path; // of the .plan file
    clcc_plan *plan;
    Bytes report; // the .json beside it; no data if there is none
} StoredPlan;

// `path` is a folder or a .plan file. The plan lasts until `action` ends.
void with_stored_plan(Context *context, const char *path, void (*action)(const StoredPlan *stored, void *argument),
                      void *argument);
