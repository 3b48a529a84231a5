// Parts of the JSON that both commands print.
#pragma once

#include "runtime/include/clcc_plan.h"
#include "support/context.h"

#include <jansson.h>

// A JSON string, even of text that is not UTF-8.
json_t *json_text(Context *context, const char *text);
json_t *json_launch(Context *context, const clcc_launch *launch);
