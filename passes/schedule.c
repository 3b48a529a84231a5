#include "passes/schedule.h"

#include "passes/target.h"
#include "support/nearest.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static const char *const method_names[] = {"auto", "gemm", "direct", "winograd", "depthwise", nullptr};
static const char *const instruction_names[] = {"fma", "half", "dot", "matrix", nullptr};

enum {
    PRODUCTS = 1 << METHOD_GEMM | 1 << METHOD_WINOGRAD,
    WINDOWS = 1 << METHOD_DIRECT | 1 << METHOD_DEPTHWISE,
};

typedef struct {
    const char *name;
    size_t offset;
    int methods; // that use it
    int least, most;
    const char *const *words; // or null, for a number
} Field;

#define FIELD(name) #name, offsetof(Schedule, name)
static const Field fields[] = {
    {FIELD(method), PRODUCTS | WINDOWS, METHOD_GEMM, METHOD_DEPTHWISE, method_names},
    {FIELD(tile), 1 << METHOD_WINOGRAD, 2, 4, nullptr},
    {FIELD(whole), 1 << METHOD_WINOGRAD, 0, 1, nullptr},
    {FIELD(instruction), PRODUCTS | WINDOWS, INSTRUCTION_FMA, INSTRUCTION_MATRIX, instruction_names},
    {FIELD(m0), PRODUCTS | WINDOWS, 1, 16, nullptr},
    {FIELD(n0), PRODUCTS | WINDOWS, 1, 64, nullptr},
    {FIELD(k0), PRODUCTS | 1 << METHOD_DIRECT, 1, 16, nullptr},
    {FIELD(h0), WINDOWS, 1, 8, nullptr},
    {FIELD(unroll), PRODUCTS, 1, 16, nullptr},
    {FIELD(stage), PRODUCTS, 0, 512, nullptr},
    {FIELD(split), PRODUCTS, 1, 64, nullptr},
    {FIELD(block), PRODUCTS, 0, 1, nullptr},
    {FIELD(image), PRODUCTS | WINDOWS, 0, 1, nullptr},
    {FIELD(interleave), 1 << METHOD_GEMM, 0, 1, nullptr},
    {FIELD(widen), 1 << METHOD_GEMM, 0, 1, nullptr},
    {FIELD(fuse), 1 << METHOD_GEMM | 1 << METHOD_DEPTHWISE, 0, 1, nullptr},
    {FIELD(flat), WINDOWS, 0, 1, nullptr},
};

static int *field_in(const Schedule *schedule, const Field *field) {
    return (int *)((char *)schedule + field->offset);
}

Schedule unset_schedule() {
    Schedule schedule = {.local = {UNSET, UNSET, UNSET}};
    for (int i = 0; i < COUNT_OF(fields); i++)
        *field_in(&schedule, &fields[i]) = UNSET;
    return schedule;
}

Schedule fill_schedule(Schedule schedule, const Schedule *defaults) {
    for (int i = 0; i < COUNT_OF(fields); i++)
        if (*field_in(&schedule, &fields[i]) == UNSET)
            *field_in(&schedule, &fields[i]) = *field_in(defaults, &fields[i]);
    if (schedule.local[0] == UNSET)
        memcpy(schedule.local, defaults->local, sizeof schedule.local);
    return schedule;
}

const char *method_name(Method method) {
    return method_names[method];
}

const char *schedule_text(Context *context, const Schedule *schedule) {
    Text text = {.context = context};
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++) {
        int value = *field_in(schedule, field);
        if (field->methods >> schedule->method & 1)
            text_print(&text, "%s=%s ", field->name, field->words ? field->words[value] : format(context, "%d", value));
    }
    text_print(&text, "local=%dx%dx%d", schedule->local[0], schedule->local[1], schedule->local[2]);
    return text_string(&text);
}

static int parse_number(const char *text, char **end, int least, int most) {
    long value = strtol(text, end, 10);
    return *end == text || value < least || value > most ? UNSET : (int)value;
}

static int parse_value(Context *context, const Field *field, const char *text) {
    if (field->words) {
        for (int value = field->least; value <= field->most; value++)
            if (strcmp(field->words[value], text) == 0)
                return value;
        fail(context, "there is no %s '%s'%s", field->name, text,
             suggest_name(context, text, field->words + field->least, field->most - field->least + 1));
    }
    char *end;
    int value = parse_number(text, &end, field->least, field->most);
    if (value == UNSET || *end)
        fail(context, "%s must be a number from %d to %d, not '%s'", field->name, field->least, field->most, text);
    return value;
}

static void parse_local_size(Context *context, const char *text, const Target *target, int *local) {
    const NamedLocalSize *named = target->architecture->named_local_size;
    if (named && strcmp(named->name, text) == 0) {
        memcpy(local, named->size, sizeof named->size);
        return;
    }
    char *at = (char *)text;
    for (int axis = 0; axis < 3; axis++, at++) {
        local[axis] = parse_number(at, &at, 1, 1024);
        if (local[axis] == UNSET || *at != (axis < 2 ? 'x' : '\0'))
            fail(context, "local must be three sizes, such as 8x4x1, or a name that %s has; '%s' is neither",
                 target->name, text);
    }
}

static const Field *find_field(Context *context, const char *name) {
    const char *names[COUNT_OF(fields) + 1] = {"local"};
    for (int i = 0; i < COUNT_OF(fields); i++) {
        if (strcmp(fields[i].name, name) == 0)
            return &fields[i];
        names[i + 1] = fields[i].name;
    }
    fail(context, "a schedule has no field '%s'%s", name, suggest_name(context, name, names, COUNT_OF(names)));
}

Schedule parse_schedule(Context *context, const char *text, const Target *target) {
    Schedule schedule = unset_schedule();
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t")) {
        size_t length = strcspn(text, " \t");
        char *name = format(context, "%.*s", (int)length, text), *value = strchr(name, '=');
        text += length;
        if (!value)
            fail(context, "expected FIELD=VALUE, but found '%s'", name);
        *value++ = '\0';
        if (strcmp(name, "local") == 0) {
            parse_local_size(context, value, target, schedule.local);
        } else {
            const Field *field = find_field(context, name);
            *field_in(&schedule, field) = parse_value(context, field, value);
        }
    }
    return schedule;
}
