// A table from names to pointers.
#pragma once

#include "support/context.h"

// A zeroed one is empty. It borrows the names.
typedef struct {
    struct NameEntry *entries;
} Names;

void *names_find(const Names *names, const char *name); // null when absent
// Returns false, and changes nothing, when the name is there already.
bool names_add(Context *context, Names *names, const char *name, void *value);
// In the order in which they were added.
StringList names_list(Context *context, const Names *names);
