// The compiled forms of a plan's source: offline SPIR-V and SPIR, and drivers' binaries.
#pragma once

#include "runtime/plan.h"
#include "support/context.h"

typedef struct {
    bool spirv, spir;
    const char *clang, *llvm_spirv; // null to look on the path
    const char *extensions;         // that the target has, separated by spaces
    StringList binaries;            // files from `clcc-run --save-binary`
} ModuleOptions;

// Sets the plan's modules.
void add_modules(Context *context, clcc_plan *plan, const ModuleOptions *options);
