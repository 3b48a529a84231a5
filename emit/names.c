#include "emit/names.h"

#include "emit/folder.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

char *identifier_part(Context *context, const char *text) {
    char *part = allocate(context, strlen(text) + 1, 1), *end = part;
    for (; *text; text++) {
        if (isalnum((unsigned char)*text))
            *end++ = *text;
        else if (end > part && isalnum((unsigned char)text[1]))
            *end++ = '_';
    }
    return part;
}

const char *upper_case(Context *context, const char *text) {
    char *upper = format(context, "%s", text);
    for (char *letter = upper; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return upper;
}

// NAME.h would hide a header that the generated code includes, or NAME_create would be the runtime's own.
static bool is_taken(const char *name) {
    static const char *const taken[] = {"clcc",     "clcc_plan", "clcc_tensor", "clcc_pinned",
                                        "features", "stddef",    "stdint"};
    for (int i = 0; i < COUNT_OF(taken); i++)
        if (strcasecmp(name, taken[i]) == 0)
            return true;
    return false;
}

static bool is_identifier(const char *name) {
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > name && !*end && !isdigit((unsigned char)*name);
}

void check_plan_name(Context *context, const char *name) {
    if (!is_identifier(name))
        fail(context, "--name '%s' is not a C identifier; use letters, digits and underscores, and begin with a letter",
             name);
    if (is_taken(name))
        fail(context, "--name '%s' clashes with a header of the runtime or of libc; choose another", name);
}

const char *default_plan_name(Context *context, const char *model_path) {
    const char *slash = strrchr(model_path, '/');
    char *name = format(context, "%s", slash ? slash + 1 : model_path), *dot = strrchr(name, '.');
    if (dot)
        *dot = '\0';
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter))
            *letter = '_';
    return isalpha((unsigned char)*name) && !is_taken(name) ? name
                                                            : format(context, "model%s%s", *name ? "_" : "", name);
}
