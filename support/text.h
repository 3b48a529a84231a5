// A growing string.
#pragma once

#include "support/context.h"

// Start one with `Text text = {.context = context}`.
typedef struct {
    Context *context;
    char *characters;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *characters, size_t length);
void text_print(Text *text, const char *pattern, ...) PRINTF_LIKE(2);
// Appends a model's name so that it stays text inside a comment of C or OpenCL C.
void text_append_comment(Text *text, const char *name);
// Quotes it, if a shell would not take it as one plain word.
void text_append_shell_word(Text *text, const char *word);
const char *text_string(const Text *text);

// Without the control characters that would let a model's name command a terminal.
const char *printable(Context *context, const char *text);
