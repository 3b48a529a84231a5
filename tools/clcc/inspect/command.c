// `clcc inspect`: shows what a model declares, or what a plan does.
#include "tools/clcc/inspect/inspect.h"
#include "tools/clcc/json.h"
#include "tools/find_plan.h"
#include "tools/json_text.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const Request *request;
    json_t *description;
} Inspection;

// Without a "<", no name can end the script element that holds the data.
static void write_page(Context *context, const char *path, const char *json) {
    Text data = {.context = context};
    for (; *json; json++)
        text_append(&data, *json == '<' ? "\\u003c" : json, *json == '<' ? 6 : 1);
    static const unsigned char html[] = {
#embed "page.html" suffix(, 0)
    };
    static const char marker[] = "@DESCRIPTION@";
    const char *page = (const char *)html, *place = strstr(page, marker);
    Bytes before = {page, (size_t)(place - page)}, after = string_bytes(place + strlen(marker));
    replace_files(context, &(FileContents){path, {before, {data.characters, data.length}, after}}, 1);
}

static void show(void *argument) {
    const Request *request = ((Inspection *)argument)->request;
    json_t *description = ((Inspection *)argument)->description;
    Context *context = request->context;
    const InspectOptions *options = &request->inspect;
    bool is_stored = is_plan_name(find_plan(context, request->import.path));
    if (is_stored && request->given_sets & (OPTIONS_IMPORT | OPTIONS_COMPILE))
        fail(context, "%s is compiled already; the options that compile go with a model", request->import.path);
    bool is_plan = is_stored || options->page || options->profile;
    (is_stored ? describe_stored : is_plan ? describe_compiled : describe_model)(request, description);
    if (options->profile)
        add_profile(context, options->profile, description);

    const char *json = take_json_text(context, json_incref(description)).data;
    if (options->page)
        write_page(context, options->page, json);
    if (options->as_json)
        fputs(json, stdout);
    else if (!options->page)
        (is_plan ? print_plan : print_model)(context, description);
}

static void inspect(const Request *request) {
    Context *context = request->context;
    Inspection inspection = {request, json_pack("{so}", "path", json_text(context, request->import.path))};
    bool succeeded = attempt(context, show, &inspection);
    json_decref(inspection.description);
    if (!succeeded)
        fail(context, "%s", context->message);
}

const Command inspect_command = {
    .name = "inspect",
    .usage = " MODEL.onnx|DIR|FILE.plan [OPTION]...",
    .summary = "Shows what a model holds and whether it compiles, or what a plan does and why.",
    .example = "clcc inspect plan --profile profile.json --html plan.html",
    .option_sets = OPTIONS_IMPORT | OPTIONS_COMPILE | OPTIONS_INSPECT,
    .run = inspect,
};
