// Turns a model's names into C identifiers.
#pragma once

#include "support/context.h"

// Letters and digits stay, and each run of anything else between them becomes one underscore. May be empty.
char *identifier_part(Context *context, const char *text);
const char *upper_case(Context *context, const char *text);
// Fails unless files and C functions can be named after `name`.
void check_plan_name(Context *context, const char *name);
