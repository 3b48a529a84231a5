// The list of operators, for people.
#pragma once

#include "support/context.h"

// A Markdown table, sorted by name.
const char *operator_manual(Context *context);
