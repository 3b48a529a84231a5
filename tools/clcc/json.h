// Turns Jansson's values into text that the context owns.
#pragma once

#include "support/files.h"

#include <jansson.h>

// Takes over the value. A zero byte follows the text.
Bytes take_json_text(Context *context, json_t *value);
