#include "codegen/locator.h"

#include "codegen/expression.h"

#include <string.h>

typedef struct Locator {
    Routine *routine;
    const char *const *steady;
    LIST(const char *) numbers;
    const Buffer *buffer; // that the pointer is into, or null
    Index start;
} Locator;

static const char *place_type(const Routine *reader) {
    return format(reader->context, "%s_place", routine_name(reader));
}

void add_locator(Routine *reader, const char *const *steady) {
    Locator *locator = reader->locator = NEW(reader->context, Locator);
    locator->routine = begin_routine(reader->writer, format(reader->context, "locate_%s", reader->name));
    locator->routine->template = reader->template;
    locator->routine->caller = reader->caller;
    locator->steady = steady;
    for (; *steady; steady++)
        routine_parameter(locator->routine, *steady, 1);
    text_print(&reader->parameters, "const %s *place", place_type(reader));
}

bool is_steady(const Routine *reader, const char *parameter) {
    for (int i = 0; reader->locator && reader->locator->steady[i]; i++)
        if (strcmp(reader->locator->steady[i], parameter) == 0)
            return true;
    return false;
}

const char *located(Routine *reader, const char *expression) {
    Locator *locator = reader->locator;
    int at = 0;
    while (at < locator->numbers.count && strcmp(locator->numbers.items[at], expression) != 0)
        at++;
    if (at == locator->numbers.count)
        PUSH(reader->context, locator->numbers, expression);
    return format(reader->context, "place->n%d", at);
}

const char *located_pointer(Routine *reader, const Buffer *buffer, Index *position) {
    Locator *locator = reader->locator;
    Index steady = index_part(*position, PACE_STEADY);
    if (locator && !locator->buffer) {
        locator->buffer = buffer;
        locator->start = index_offset(steady, position->constant);
    }
    if (!locator || locator->buffer != buffer || index_join(steady, -1, locator->start).term_count)
        return routine_buffer(reader, buffer, false);
    *position = index_join(locator->start, -1, *position);
    return "place->start";
}

void finish_locator(Routine *reader) {
    const Locator *locator = reader->locator;
    Routine *routine = locator->routine;
    const char *type = place_type(reader);
    Text *source = &reader->writer->source;
    text_print(source, "typedef struct {");
    text_print(&routine->parameters, ", %s *place", type);
    if (locator->buffer) {
        text_print(source, " global const %s *start;", memory_type(locator->buffer->type));
        emit(routine, "place->start = %s + (%s);", routine_buffer(routine, locator->buffer, false),
             index_text(locator->start));
    } else if (locator->numbers.count == 0) {
        located(reader, "0"); // a struct cannot be empty
    }
    for (int i = 0; i < locator->numbers.count; i++) {
        text_print(source, " int n%d;", i);
        emit(routine, "place->n%d = %s;", i, locator->numbers.items[i]);
    }
    text_print(source, " } %s;\n\n", type);
    finish_routine(routine, "void");
    template_text(reader->template, format(reader->context, "%s_place", reader->name), type);
}
