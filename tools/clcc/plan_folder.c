#include "tools/clcc/plan_folder.h"

#include "tools/find_plan.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    StoredPlan stored;
    void (*action)(const StoredPlan *stored, void *argument);
    void *argument;
} Use;

static void use_plan(void *argument) {
    const Use *use = argument;
    use->action(&use->stored, use->argument);
}

void with_stored_plan(Context *context, const char *path, void (*action)(const StoredPlan *stored, void *argument),
                      void *argument) {
    path = find_plan(context, path);
    Use use = {{.path = path}, action, argument};
    const char *report_path = format(context, "%.*sjson", (int)(strlen(path) - strlen("plan")), path);
    if (is_plan_name(path) && access(report_path, F_OK) == 0)
        use.stored.report = read_file(context, report_path);
    Bytes file = read_file(context, path);
    clcc_error error;
    if (clcc_plan_read(file.data, file.size, &use.stored.plan, &error) != CLCC_OK)
        fail(context, "%s: %s", path, error.message);
    bool succeeded = attempt(context, use_plan, &use);
    clcc_plan_free(use.stored.plan);
    if (!succeeded)
        fail(context, "%s", context->message);
}
