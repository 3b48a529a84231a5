#include "frontend/report.h"

#include "frontend/nodes.h"
#include "support/text.h"

#include <string.h>

static Names *find_or_add_table(Context *context, Names *tables, const char *name) {
    if (!names_find(tables, name))
        names_add(context, tables, name, NEW(context, Names));
    return names_find(tables, name);
}

static void print_reasons(Text *text, const Names *reasons) {
    StringList reason_list = names_list(text->context, reasons);
    for (int i = 0; i < reason_list.count; i++) {
        StringList nodes = names_list(text->context, names_find(reasons, reason_list.items[i]));
        text_print(text, "\n    ");
        for (int j = 0; j < nodes.count; j++)
            text_print(text, "%s'%s'", j ? ", " : "", nodes.items[j]);
        text_print(text, ": %s", reason_list.items[i]);
    }
}

static void print_problems(Text *text, ProblemList problems) {
    Context *context = text->context;
    Names operators = {}; // operator -> reason -> node
    int count = 0;
    for (int i = 0; i < problems.count; i++) {
        Problem *problem = &problems.items[i];
        const char *heading = format(context, "%s (opset %d)", problem->operator_name, problem->opset);
        Names *reasons = find_or_add_table(context, &operators, heading);
        count += names_add(context, find_or_add_table(context, reasons, problem->reason), problem->node_name, problem);
    }
    text_print(text, "%d node%s cannot be compiled:", count, count == 1 ? "" : "s");
    StringList headings = names_list(context, &operators);
    for (int i = 0; i < headings.count; i++) {
        text_print(text, "\n  %s", headings.items[i]);
        print_reasons(text, names_find(&operators, headings.items[i]));
    }
}

static bool is_lowered(const Scope *scope, const Onnx__NodeProto *node) {
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i] && find_value(scope, node->output[i])->kind == VALUE_BLOCKED)
            return false;
    return true;
}

static void add_computed(const Scope *scope, StringList names, Names *border) {
    for (int i = 0; i < names.count; i++) {
        Value *value = find_value(scope, names.items[i]);
        if (value && value->kind == VALUE_TENSOR && !value->tensor->is_constant && value->tensor->op != OP_INPUT)
            names_add(scope->importer->context, border, names.items[i], value);
    }
}

// The computed tensors that the rest of the model needs from the part that does compile.
static StringList find_border(const Scope *scope, StepList steps, StringList outputs) {
    Names border = {};
    for (int i = 0; i < steps.count; i++)
        if (!is_lowered(scope, steps.items[i].node))
            add_computed(scope, steps.items[i].reads, &border);
    add_computed(scope, outputs, &border);
    return names_list(scope->importer->context, &border);
}

const char *report_problems(const Scope *scope, StepList steps, StringList outputs) {
    Text text = {.context = scope->importer->context};
    print_problems(&text, scope->importer->problems);
    StringList border = find_border(scope, steps, outputs);
    if (border.count == 0) {
        text_print(&text, "\nNothing is computed before that point. Export the model without what is listed.");
        return text_string(&text);
    }
    text_print(&text, "\nTo compile the part before that point, and do the rest in your program, add:\n ");
    for (int i = 0; i < border.count; i++) {
        text_print(&text, " --stop-at ");
        text_append_shell_word(&text, border.items[i]);
    }
    return text_string(&text);
}
