#include "codegen/template.h"

#include "kernels/embedded.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void template_add(Template *template, const Variable *variables, int count) {
    for (int i = 0; i < count; i++)
        PUSH(template->context, template->variables, variables[i]);
}

void template_number(Template *template, const char *name, int64_t number) {
    PUSH(template->context, template->variables, (Variable){.name = name, .number = number});
}

void template_text(Template *template, const char *name, const char *text) {
    PUSH(template->context, template->variables, (Variable){.name = name, .text = text});
}

void template_call(Template *template, const char *name, const char *opening) {
    PUSH(template->context, template->variables, (Variable){.name = name, .text = opening, .is_call = true});
}

typedef struct {
    Template *template;
    const char *at;
} Cursor;

[[noreturn]] static void fail_at(const Cursor *cursor, const char *problem) {
    fail(cursor->template->context, "internal error in a kernel template: %s, before \"%.40s\"", problem, cursor->at);
}

static bool accept(Cursor *cursor, const char *token) {
    const char *start = cursor->at + strspn(cursor->at, " ");
    if (strncmp(start, token, strlen(token)) != 0)
        return false;
    cursor->at = start + strlen(token);
    return true;
}

static void expect(Cursor *cursor, const char *token) {
    if (!accept(cursor, token))
        fail_at(cursor, format(cursor->template->context, "expected %s", token));
}

static size_t name_length(const char *at) {
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

static const char *take_name(Cursor *cursor) {
    size_t length = name_length(cursor->at);
    cursor->at += length;
    return format(cursor->template->context, "%.*s", (int)length, cursor->at - length);
}

static Variable take_variable(Cursor *cursor) {
    size_t length = name_length(cursor->at);
    for (int i = cursor->template->variables.count - 1; i >= 0; i--) {
        Variable variable = cursor->template->variables.items[i];
        if (strncmp(variable.name, cursor->at, length) == 0 && variable.name[length] == '\0') {
            cursor->at += length;
            return variable;
        }
    }
    fail_at(cursor, "unknown name");
}

static int64_t take_expression(Cursor *cursor);

static int64_t take_operand(Cursor *cursor) {
    if (accept(cursor, "!"))
        return !take_operand(cursor);
    if (accept(cursor, "(")) {
        int64_t value = take_expression(cursor);
        expect(cursor, ")");
        return value;
    }
    cursor->at += strspn(cursor->at, " ");
    if (!isdigit((unsigned char)*cursor->at))
        return take_variable(cursor).number;
    char *end;
    int64_t value = strtoll(cursor->at, &end, 10);
    cursor->at = end;
    return value;
}

static int64_t take_product(Cursor *cursor) {
    for (int64_t value = take_operand(cursor);;) {
        bool wants_quotient = accept(cursor, "/");
        if (wants_quotient || accept(cursor, "%")) {
            int64_t divisor = take_operand(cursor);
            if (divisor == 0)
                fail_at(cursor, "division by zero");
            value = wants_quotient ? value / divisor : value % divisor;
        } else if (accept(cursor, "*")) {
            value *= take_operand(cursor);
        } else {
            return value;
        }
    }
}

static int64_t take_sum(Cursor *cursor) {
    for (int64_t value = take_product(cursor);;) {
        if (accept(cursor, "+"))
            value += take_product(cursor);
        else if (accept(cursor, "-"))
            value -= take_product(cursor);
        else
            return value;
    }
}

static int64_t take_comparison(Cursor *cursor) {
    int64_t left = take_sum(cursor);
    return accept(cursor, "==")   ? left == take_sum(cursor)
           : accept(cursor, "!=") ? left != take_sum(cursor)
           : accept(cursor, "<=") ? left <= take_sum(cursor)
           : accept(cursor, ">=") ? left >= take_sum(cursor)
           : accept(cursor, "<")  ? left < take_sum(cursor)
           : accept(cursor, ">")  ? left > take_sum(cursor)
                                  : left;
}

static int64_t take_conjunction(Cursor *cursor) {
    int64_t value = take_comparison(cursor);
    while (accept(cursor, "&&"))
        value = take_comparison(cursor) && value;
    return value;
}

static int64_t take_expression(Cursor *cursor) {
    int64_t value = take_conjunction(cursor);
    while (accept(cursor, "||"))
        value = take_conjunction(cursor) || value;
    if (!accept(cursor, "?"))
        return value;
    int64_t chosen = take_expression(cursor);
    expect(cursor, ":");
    int64_t otherwise = take_expression(cursor);
    return value ? chosen : otherwise;
}

// The cursor is just past a dollar sign.
static void substitute(Cursor *cursor, Text *out) {
    if (accept(cursor, "lane(")) {
        int64_t lane = take_expression(cursor);
        expect(cursor, ",");
        if (take_expression(cursor) > 1)
            text_print(out, ".s%x", (unsigned)lane);
        expect(cursor, ")");
    } else if (accept(cursor, "{")) {
        text_print(out, "%lld", (long long)take_expression(cursor));
        expect(cursor, "}");
    } else {
        Variable variable = take_variable(cursor);
        if (variable.is_call)
            expect(cursor, "(");
        if (variable.text)
            text_append(out, variable.text, strlen(variable.text));
        else
            text_print(out, "%lld", (long long)variable.number);
    }
}

static void skip_line(Cursor *cursor) {
    cursor->at += strcspn(cursor->at, "\n");
    cursor->at += *cursor->at == '\n';
}

static void expand_line(Cursor *cursor, Text *out) {
    while (*cursor->at && *cursor->at != '\n') {
        size_t plain = strcspn(cursor->at, "$\n");
        text_append(out, cursor->at, plain);
        cursor->at += plain;
        if (accept(cursor, "$"))
            substitute(cursor, out);
    }
    text_append(out, "\n", 1);
}

// A block ends at `$else`, `$end` or the end of the text. Both functions leave the cursor on the line after, and
// return whether an `$else` ended it.
static bool skip_block(Cursor *cursor) {
    for (int depth = 0; *cursor->at;) {
        bool ends = accept(cursor, "$end"), turns = accept(cursor, "$else");
        bool opens = accept(cursor, "$if ") || accept(cursor, "$for ") || accept(cursor, "$define ");
        skip_line(cursor);
        if (depth == 0 && (ends || turns))
            return turns;
        depth += opens - ends;
    }
    return false;
}

static bool expand_block(Cursor *cursor, Text *out);

static void expand_choice(Cursor *cursor, Text *out) {
    bool holds = take_expression(cursor);
    skip_line(cursor);
    bool has_else = holds ? expand_block(cursor, out) : skip_block(cursor);
    if (has_else && holds)
        skip_block(cursor);
    else if (has_else)
        expand_block(cursor, out);
}

static void expand_loop(Cursor *cursor, Text *out) {
    const char *name = take_name(cursor);
    expect(cursor, "in");
    int64_t count = take_expression(cursor);
    skip_line(cursor);
    for (int64_t i = 0; i < count; i++) {
        int outer_count = cursor->template->variables.count;
        template_number(cursor->template, name, i);
        expand_block(&(Cursor){cursor->template, cursor->at}, out);
        cursor->template->variables.count = outer_count;
    }
    skip_block(cursor);
}

static bool expand_block(Cursor *cursor, Text *out) {
    while (*cursor->at) {
        bool turns = accept(cursor, "$else");
        if (turns || accept(cursor, "$end")) {
            skip_line(cursor);
            return turns;
        }
        if (accept(cursor, "$if ")) {
            expand_choice(cursor, out);
        } else if (accept(cursor, "$for ")) {
            expand_loop(cursor, out);
        } else if (accept(cursor, "$define ")) {
            const char *name = take_name(cursor);
            skip_line(cursor);
            template_text(cursor->template, name, cursor->at);
            skip_block(cursor);
        } else {
            if (accept(cursor, "$let ")) {
                const char *name = take_name(cursor);
                expect(cursor, "=");
                template_number(cursor->template, name, take_expression(cursor));
            } else if (accept(cursor, "$use ")) {
                template_expand_source(cursor->template, take_variable(cursor).text, out);
            } else if (!accept(cursor, "$#")) {
                expand_line(cursor, out);
            }
            skip_line(cursor);
        }
    }
    return false;
}

void template_expand_source(Template *template, const char *source, Text *out) {
    expand_block(&(Cursor){template, source}, out);
}

void template_expand(Template *template, const char *name, Text *out) {
    const EmbeddedFile *file = kernel_templates;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        fail(template->context, "internal error: no kernel template is named %s", name);
    template_expand_source(template, file->text, out);
}
