#include "tools/find_plan.h"

#include "support/text.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

bool is_plan_name(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, ".plan") == 0;
}

static int is_plan(const struct dirent *entry) {
    return is_plan_name(entry->d_name);
}

const char *find_plan(Context *context, const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_plan, alphasort);
    if (count < 0)
        return path;
    const char *found = NULL;
    Text listing = {.context = context};
    for (int i = 0; i < count; i++) {
        found = format(context, "%s/%s", path, entries[i]->d_name);
        text_print(&listing, "\n  %s", found);
        free(entries[i]);
    }
    free(entries);
    if (count == 0)
        fail(context, "%s has no .plan file; make one with `clcc MODEL.onnx -o %s`", path, path);
    if (count > 1)
        fail(context, "%s has %d plans; name one of them:%s", path, count, text_string(&listing));
    return found;
}
