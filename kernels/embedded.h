// The templates of this folder, as embed.cmake builds them into the compiler.
#pragma once

typedef struct {
    const char *name; // without .cl
    const char *text;
} EmbeddedFile;

// Ends with a NULL name.
extern const EmbeddedFile kernel_templates[];
