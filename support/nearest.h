// Suggests what a mistyped name was meant to be.
#pragma once

#include "support/context.h"

// The candidate that is the fewest edits from `name`, whatever the letter case, or NULL when none is near.
const char *nearest_name(Context *context, const char *name, const char *const *candidates, int count);
// "; did you mean 'NAME'?" to end a message, or "" when no candidate is near.
const char *suggest_name(Context *context, const char *name, const char *const *candidates, int count);
