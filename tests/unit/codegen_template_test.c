// The language of the kernel templates: its directives, its substitutions, and expressions that agree with C's.
#include "tests/unit/graph_test.h"

#include "codegen/template.h"

#include <string.h>

typedef struct {
    Template template;
    const char *source;
    Text out;
} Expansion;

static void run_expansion(void *argument) {
    Expansion *expansion = argument;
    template_expand_source(&expansion->template, expansion->source, &expansion->out);
}

// The expansion, or the message of its failure.
static const char *expand(Context *context, const char *source) {
    Expansion expansion = {{.context = context}, source, {.context = context}};
    template_add(&expansion.template, (Variable[]){NUMBER("M", 3), NUMBER("M0", 4)}, 2);
    template_text(&expansion.template, "type", "half$M");
    template_call(&expansion.template, "load", "load_0(input, ");
    return attempt(context, run_expansion, &expansion) ? text_string(&expansion.out) : context->message;
}

#define EXPANDS(source, expected) assert_string_equal(expand(graph->context, source), expected)
#define FAILS(source, problem) assert_non_null(strstr(expand(graph->context, source), problem))

GRAPH_TEST(names_are_substituted_whole_and_once) {
    EXPANDS("  $M $M0 ${M}0 ${M0 * M};", "  3 4 30 12;\n");
    EXPANDS("$type x = $load(i, $M);", "half$M x = load_0(input, i, 3);\n");
    EXPANDS("v$lane(11, 16) v$lane(0, 1)", "v.sb v\n");
    EXPANDS("a\n  $# a remark\n\nb % 2\n", "a\n\nb % 2\n");
}

GRAPH_TEST(choices_nest) {
    EXPANDS("$if 1\na\n$if 0\nb\n$else\nc\n$end\n$else\nd\n$if 1\ne\n$else\nf\n$end\n$end\ng", "a\nc\ng\n");
    EXPANDS("$if 0\n$for i in 2\n$unknown\n$end\n$else\nb\n$end\nc", "b\nc\n");
}

GRAPH_TEST(a_loop_has_its_own_scope) {
    EXPANDS("$for i in M\n  $for j in i\n$i$j\n  $end\n$end\nend", "10\n20\n21\nend\n");
    EXPANDS("$for i in 2\n$let M = M + i\n$M\n$end\n$M", "3\n4\n3\n");
    FAILS("$for i in 2\n$end\n$i", "unknown name");
}

GRAPH_TEST(a_part_sees_the_names_where_it_is_used) {
    EXPANDS("$define ROW\n$if i\nrow $i\n$end\n$end\n$for i in 3\n$use ROW\n$end", "row 1\nrow 2\n");
}

GRAPH_TEST(a_mistake_is_named) {
    FAILS("$M1 + 2", "unknown name, before \"M1 + 2\"");
    FAILS("${M / (M - 3)}", "division by zero");
    FAILS("${(M}", "expected )");
    FAILS("$load;", "expected (");
}

typedef struct {
    const char *text;
    int64_t value;
    int level; // of its last operator: the higher, the tighter it binds
} Formula;

static const char *operand_text(Context *context, Formula formula, int lowest_level) {
    return formula.level >= lowest_level ? formula.text : format(context, "(%s)", formula.text);
}

// With no more brackets than C needs, except that comparisons do not chain.
static Formula random_formula(Context *context, uint64_t *seed, int depth) {
    enum { CHOICE, OR, AND, COMPARISON, SUM, PRODUCT, OPERAND };
    int64_t digit = random_below(seed, 6);
    if (depth == 0)
        return (Formula){format(context, "%d", (int)digit), digit, OPERAND};
    Formula left = random_formula(context, seed, (int)random_below(seed, depth));
    Formula right = random_formula(context, seed, (int)random_below(seed, depth));
    int64_t a = left.value, b = right.value;
    const Formula steps[] = {
        {"||", a || b, OR},
        {"&&", a && b, AND},
        {"==", a == b, COMPARISON},
        {"!=", a != b, COMPARISON},
        {"<", a < b, COMPARISON},
        {"<=", a <= b, COMPARISON},
        {">", a > b, COMPARISON},
        {">=", a >= b, COMPARISON},
        {"+", a + b, SUM},
        {"-", a - b, SUM},
        {"*", a * b, PRODUCT},
        {b ? "/" : "*", b ? a / b : 0, PRODUCT},
        {b ? "%" : "*", b ? a % b : 0, PRODUCT},
        {"* !", a * !b, OPERAND},
        {"? 7 :", a ? 7 : b, CHOICE},
    };
    Formula step = steps[random_below(seed, COUNT_OF(steps))];
    bool groups_from_left = step.level != CHOICE && step.level != COMPARISON;
    const char *first = operand_text(context, left, step.level + !groups_from_left);
    const char *second = operand_text(context, right, step.level + (step.level != CHOICE && step.level != OPERAND));
    return (Formula){format(context, "%s %s %s", first, step.text, second), step.value,
                     step.level == OPERAND ? PRODUCT : step.level};
}

GRAPH_TEST(a_random_expression_has_its_value_in_c) {
    Context *context = graph->context;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        Formula formula = random_formula(context, &(uint64_t){seed}, 6);
        EXPANDS(format(context, "%s = ${%s}", formula.text, formula.text),
                format(context, "%s = %lld\n", formula.text, (long long)formula.value));
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_substituted_whole_and_once),
        cmocka_unit_test(choices_nest),
        cmocka_unit_test(a_loop_has_its_own_scope),
        cmocka_unit_test(a_part_sees_the_names_where_it_is_used),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(a_random_expression_has_its_value_in_c),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
