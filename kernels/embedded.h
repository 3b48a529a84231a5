// The templates of this folder, as they are built into the compiler.
#pragma once

typedef struct {
    const char *name; // without .cl
    const char *text;
} EmbeddedFile;

// Ends with a null name.
extern const EmbeddedFile kernel_templates[];
