// Einsum, as a chain of matrix products from left to right.
#include "frontend/compose.h"
#include "frontend/lowering.h"
#include "ir/check.h"

#include <string.h>

// The axes of an ellipsis have the first labels, and the letters follow in ASCII order. An equation without "->" has
// its result in this same order.
constexpr int FIRST_LETTER = MAX_RANK;
constexpr int LABEL_COUNT = FIRST_LETTER + 2 * 26;
static_assert(LABEL_COUNT <= 64, "a LabelSet has a bit for each label");

typedef uint64_t LabelSet;

// A tensor, and a label for each of its axes.
typedef struct {
    Node *tensor;
    int count;
    int labels[MAX_RANK];
} Term;

typedef struct {
    Context *context;
    const char *text;
    int64_t sizes[LABEL_COUNT];
    int uses[LABEL_COUNT];
} Equation;

static LabelSet label_bit(int label) {
    return (LabelSet)1 << label;
}

static LabelSet labels_of(const Term *term) {
    LabelSet set = 0;
    for (int i = 0; i < term->count; i++)
        set |= label_bit(term->labels[i]);
    return set;
}

static int find_label(const Term *term, int label) {
    int axis = 0;
    while (term->labels[axis] != label)
        axis++;
    return axis;
}

[[noreturn]] static void fail_to_fit(const Equation *equation) {
    fail(equation->context, "the equation '%s' does not fit its inputs", equation->text);
}

static void add_label(const Equation *equation, Term *term, int label) {
    if (term->count == MAX_RANK)
        fail(equation->context, "the equation '%s' needs more than %d axes", equation->text, MAX_RANK);
    term->labels[term->count++] = label;
}

static int letter_label(char letter) {
    if (letter >= 'A' && letter <= 'Z')
        return FIRST_LETTER + letter - 'A';
    return letter >= 'a' && letter <= 'z' ? FIRST_LETTER + 26 + letter - 'a' : -1;
}

static Term parse_term(const Equation *equation, const char *text, size_t length, int ellipsis_rank) {
    Term term = {};
    for (size_t i = 0; i < length; i++) {
        if (strncmp(text + i, "...", 3) == 0) {
            for (int label = FIRST_LETTER - ellipsis_rank; label < FIRST_LETTER; label++)
                add_label(equation, &term, label);
            i += 2;
        } else if (letter_label(text[i]) >= 0) {
            add_label(equation, &term, letter_label(text[i]));
        } else if (text[i] != ' ') {
            fail_to_fit(equation);
        }
    }
    return term;
}

static Term parse_input(Equation *equation, const char *text, size_t length, Node *tensor) {
    int letters = parse_term(equation, text, length, 0).count;
    Term term = parse_term(equation, text, length, tensor->shape.rank - letters);
    if (term.count != tensor->shape.rank)
        fail_to_fit(equation);
    for (int axis = 0; axis < term.count; axis++) {
        int label = term.labels[axis];
        int64_t size = tensor->shape.dims[axis];
        if (equation->uses[label]++ == 0 || equation->sizes[label] == 1)
            equation->sizes[label] = size;
        else if (size != 1 && size != equation->sizes[label])
            fail_to_fit(equation);
    }
    term.tensor = tensor;
    return term;
}

static Term parse_result(const Equation *equation, const char *text) {
    Term result = {};
    for (int label = 0; label < LABEL_COUNT; label++)
        if (label < FIRST_LETTER ? equation->uses[label] > 0 : !*text && equation->uses[label] == 1)
            add_label(equation, &result, label);
    if (!*text)
        return result;
    if (strncmp(text, "->", 2) != 0)
        fail_to_fit(equation);
    result = parse_term(equation, text + 2, strlen(text + 2), result.count);
    for (int axis = 0; axis < result.count; axis++)
        if (!equation->uses[result.labels[axis]] || find_label(&result, result.labels[axis]) != axis)
            fail_to_fit(equation);
    return result;
}

static Term without_axes(Term term, AxisSet axes) {
    Term result = {.tensor = drop_axes(term.tensor, axes)};
    for (int axis = 0; axis < term.count; axis++)
        if (!has_axis(axes, axis))
            result.labels[result.count++] = term.labels[axis];
    return result;
}

// The diagonal of two axes takes the place of the first, and the second is dropped.
static Term take_diagonal(Term term, int first, int second) {
    int64_t size = term.tensor->shape.dims[first];
    Node *merged = reshape_axes(ir_move_axis(term.tensor, second, first + 1), first, first + 2, SHAPE(size * size));
    term.tensor = insert_axis(ir_slice(merged, first, 0, size, size + 1), second);
    return without_axes(term, 1U << second);
}

// Leaves each label once at most. An axis of size 1 broadcasts, which is the same as not being there.
static Term simplify(Term term) {
    for (int axis = term.count - 1; axis >= 0; axis--)
        if (term.tensor->shape.dims[axis] == 1)
            term = without_axes(term, 1U << axis);
    for (int axis = term.count - 1; axis >= 0; axis--)
        if (find_label(&term, term.labels[axis]) != axis)
            term = take_diagonal(term, find_label(&term, term.labels[axis]), axis);
    return term;
}

static Term sum_all_but(Term term, LabelSet kept) {
    AxisSet axes = 0;
    for (int axis = 0; axis < term.count; axis++)
        axes |= (AxisSet) !(kept & label_bit(term.labels[axis])) << axis;
    term.tensor = ir_reduce(FN_ADD, term.tensor, axes);
    return without_axes(term, axes);
}

// Appends those of `source`'s labels that are in `set`, and returns how many elements they span.
static int64_t append_labels(const Equation *equation, Term *term, const Term *source, LabelSet set) {
    int64_t span = 1;
    for (int axis = 0; axis < source->count; axis++) {
        if (set & label_bit(source->labels[axis])) {
            add_label(equation, term, source->labels[axis]);
            span *= equation->sizes[source->labels[axis]];
        }
    }
    return span;
}

// The term's tensor with the axes of `layout`; those that it lacks have size 1.
static Node *arrange(const Term *term, const Term *layout) {
    int order[MAX_RANK] = {}, count = 0;
    Shape shape = {.rank = layout->count};
    for (int axis = 0; axis < layout->count; axis++) {
        shape.dims[axis] = 1;
        if (labels_of(term) & label_bit(layout->labels[axis])) {
            order[count] = find_label(term, layout->labels[axis]);
            shape.dims[axis] = term->tensor->shape.dims[order[count++]];
        }
    }
    return ir_reshape(ir_transpose(term->tensor, order), shape);
}

static Term multiply_terms(const Equation *equation, Term a, Term b, LabelSet kept) {
    a = sum_all_but(a, kept | labels_of(&b));
    b = sum_all_but(b, kept | labels_of(&a));
    LabelSet shared = labels_of(&a) & labels_of(&b), summed = shared & ~kept;
    Term left = {}, right = {};
    int64_t batch = append_labels(equation, &left, &a, shared & kept);
    right = left;
    int64_t rows = append_labels(equation, &left, &a, ~shared);
    Term product = left;
    int64_t depth = append_labels(equation, &left, &a, summed);
    append_labels(equation, &right, &a, summed);
    int64_t columns = append_labels(equation, &right, &b, ~shared);
    append_labels(equation, &product, &b, ~shared);
    if (!summed) {
        product.tensor = ir_multiply(arrange(&a, &product), arrange(&b, &product));
        return product;
    }
    Shape shape = {.rank = product.count};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = equation->sizes[product.labels[axis]];
    Node *left_matrices = ir_reshape(arrange(&a, &left), SHAPE(batch, rows, depth));
    Node *right_matrices = ir_reshape(arrange(&b, &right), SHAPE(batch, depth, columns));
    product.tensor = ir_reshape(ir_matmul(left_matrices, right_matrices), shape);
    return product;
}

static void lower_einsum(Call *call) {
    require_attribute(call, "equation");
    Equation equation = {.context = call->context, .text = attribute_string(call, "equation", "")};
    Type type = input(call, 0)->type;
    // Matrix products start at 32-bit integers. Sums wrap, so the low bits are the same.
    Type working_type = !type_is_float(type) && type_size(type) < 4 ? TYPE_I32 : type;
    Term *terms = NEW_ARRAY(call->context, Term, call->input_count);
    const char *text = equation.text;
    for (int i = 0; i < call->input_count; i++) {
        if (i > 0 && *text++ != ',')
            fail_to_fit(&equation);
        check_same_type(input(call, 0), input(call, i));
        size_t length = strcspn(text, ",-");
        terms[i] = simplify(parse_input(&equation, text, length, ir_cast(input(call, i), working_type)));
        text += length;
    }
    Term result = parse_result(&equation, text), product = terms[0];
    for (int i = 1; i < call->input_count; i++) {
        LabelSet needed_later = labels_of(&result);
        for (int later = i + 1; later < call->input_count; later++)
            needed_later |= labels_of(&terms[later]);
        product = multiply_terms(&equation, product, terms[i], needed_later);
    }
    product = sum_all_but(product, labels_of(&result));
    set_output(call, 0, ir_cast(arrange(&product, &result), type));
}

OPERATOR_TABLE(einsum_operators, {.name = "Einsum", .lower = lower_einsum, .attributes = "equation"});
