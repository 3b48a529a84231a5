// Expands the templates of kernels/. They are OpenCL C, with these lines:
//
//     $if EXPRESSION ... [$else ...] $end      $for NAME in COUNT ... $end      $let NAME = EXPRESSION
//     $define PART ... $end                    $use PART                        $# a comment on the template
//
// and, within a line, $NAME, ${EXPRESSION}, $function(...) for a call to a generated function, and $lane(INDEX, LANES)
// for a vector's component. Expressions are C's, on integers: ! * / % + - < <= > >= == != && || and ?:.
#pragma once

#include "support/text.h"

typedef struct {
    const char *name;
    int64_t number;
    const char *text; // or null, for a number
    bool is_call;     // the text opens a call, up to the arguments that the template adds
} Variable;

// Start one with `Template template = {.context = context}`.
typedef struct {
    Context *context;
    LIST(Variable) variables;
} Template;

#define NUMBER(name, number) {name, number, nullptr, false}
void template_add(Template *template, const Variable *variables, int count);
void template_number(Template *template, const char *name, int64_t number);
void template_text(Template *template, const char *name, const char *text);
void template_call(Template *template, const char *name, const char *opening);

// Appends the expansion of kernels/`name`.cl.
void template_expand(Template *template, const char *name, Text *out);
void template_expand_source(Template *template, const char *source, Text *out);
