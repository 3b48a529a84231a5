// `clcc inspect` first describes its subject in JSON, and then prints that in one of three forms.
#pragma once

#include "support/text.h"
#include "tools/clcc/command.h"

#include <jansson.h>

// Of a member that may be missing, or of another type, since the JSON comes from files.
static inline const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

// describe.c. Each adds members to `description`.
void describe_model(const Request *request, json_t *description);
// Of the model, compiled in memory.
void describe_compiled(const Request *request, json_t *description);
void describe_stored(const Request *request, json_t *description);
// From what `clcc-run --profile --json` printed for the plan that is described.
void add_profile(Context *context, const char *path, json_t *description);

// tables.c
void print_model(Context *context, const json_t *description);
void print_plan(Context *context, const json_t *description);
