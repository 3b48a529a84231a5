// Writes a compiled model's folder: NAME.cl, NAME.json, NAME.plan, NAME.c, NAME.h, and offline modules.
#pragma once

#include "codegen/compile.h"
#include "emit/modules.h"

typedef struct {
    const char *folder;      // made, with its parents, if it is missing
    const char *name;        // a C identifier
    const char *depfile;     // or null
    StringList dependencies; // the files that the compilation read, for the depfile
    ModuleOptions modules;
} FolderOptions;

// Each file is replaced by one rename, after all have been written. Fails with the earlier files untouched.
void write_plan_folder(Context *context, const Compiled *compiled, const FolderOptions *options);

// The default NAME: the file name of `model_path` without its extension, made into a C identifier.
const char *default_plan_name(Context *context, const char *model_path);
