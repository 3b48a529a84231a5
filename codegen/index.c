#include "codegen/index.h"

#include "support/integers.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

// A variable, or a digit: operand / divisor % modulus, where the operand is never negative and a modulus of 0 is none.
// Two atoms are equal when their texts are.
typedef struct {
    const char *text;
    int64_t highest;
    bool has_lane;
    Pace pace;
    Index operand;
    int64_t divisor, modulus; // a variable's divisor is 0
} Atom;

typedef struct Term {
    const Atom *atom;
    int64_t factor;
} Term;

Index index_constant(Context *context, int64_t value) {
    return (Index){.context = context, .constant = value};
}

static Index of_term(Context *context, Term term) {
    Term *terms = NEW(context, Term);
    *terms = term;
    return (Index){context, terms, 1, 0};
}

static Index of_atom(Context *context, Atom atom) {
    if (atom.highest <= 0)
        return index_constant(context, 0);
    Atom *kept = NEW(context, Atom);
    *kept = atom;
    return of_term(context, (Term){kept, 1});
}

Index index_variable(Context *context, const char *name, int64_t extent, Pace pace) {
    return of_atom(context, (Atom){.text = name, .highest = extent - 1, .pace = pace});
}

Index index_lane(Context *context, int lanes) {
    return of_atom(context, (Atom){.text = "lane", .highest = lanes - 1, .has_lane = true});
}

int64_t index_lowest(Index a) {
    int64_t lowest = a.constant;
    for (int i = 0; i < a.term_count; i++)
        lowest += min64(a.terms[i].factor, 0) * a.terms[i].atom->highest;
    return lowest;
}

int64_t index_highest(Index a) {
    int64_t highest = a.constant;
    for (int i = 0; i < a.term_count; i++)
        highest += max64(a.terms[i].factor, 0) * a.terms[i].atom->highest;
    return highest;
}

bool index_has_lane(Index a) {
    for (int i = 0; i < a.term_count; i++)
        if (a.terms[i].atom->has_lane)
            return true;
    return false;
}

bool index_is_multiple(Index a, int64_t divisor) {
    for (int i = 0; i < a.term_count; i++)
        if (a.terms[i].factor % divisor)
            return false;
    return a.constant % divisor == 0;
}

Pace index_pace(Index a) {
    Pace pace = 0;
    for (int i = 0; i < a.term_count; i++)
        pace |= a.terms[i].atom->pace;
    return pace;
}

Index index_part(Index a, Pace pace) {
    Index part = index_constant(a.context, 0);
    for (int i = 0; i < a.term_count; i++)
        if (a.terms[i].atom->pace == pace)
            part = index_add(part, of_term(a.context, a.terms[i]));
    return part;
}

const char *index_key(Index a) {
    Text text = {.context = a.context};
    for (int i = 0; i < a.term_count; i++) {
        long long factor = a.terms[i].factor;
        text_print(&text, "%s%s", factor < 0 ? (i ? " - " : "-") : (i ? " + " : ""), a.terms[i].atom->text);
        if (llabs(factor) != 1)
            text_print(&text, " * %lld", llabs(factor));
    }
    if (a.term_count == 0)
        text_print(&text, "%lld", (long long)a.constant);
    else if (a.constant)
        text_print(&text, " %c %lld", a.constant < 0 ? '-' : '+', llabs(a.constant));
    return text_string(&text);
}

static void check_range(Index a) {
    if (index_highest(a) > INT32_MAX || index_lowest(a) < -INT32_MAX)
        fail(a.context, "a tensor needs more than 31 bits to index; compile for a smaller shape or batch");
    for (int i = 0; i < a.term_count; i++)
        if (a.terms[i].atom->divisor)
            check_range(a.terms[i].atom->operand);
}

const char *index_text(Index a) {
    check_range(a);
    return index_key(a);
}

static Index digit(Index operand, int64_t divisor, int64_t modulus) {
    int64_t highest = index_highest(operand) / divisor;
    if (highest < modulus)
        modulus = 0;
    if (divisor == 1 && modulus == 0)
        return operand;
    bool is_name = operand.term_count == 1 && operand.terms[0].factor == 1 && operand.constant == 0;
    // Unsigned, because dividing a signed int by a constant costs a correction for negative values.
    Text text = {.context = operand.context};
    text_print(&text, is_name ? "(int)((uint)%s" : "(int)((uint)(%s)", index_key(operand));
    if (divisor > 1)
        text_print(&text, " / %lld", (long long)divisor);
    if (modulus)
        text_print(&text, " %% %lld", (long long)modulus);
    text_print(&text, ")");
    return of_atom(operand.context, (Atom){text_string(&text), modulus ? modulus - 1 : highest, index_has_lane(operand),
                                           index_pace(operand), operand, divisor, modulus});
}

static int compare_terms(const void *left, const void *right) {
    const Term *a = left, *b = right;
    if (llabs(a->factor) != llabs(b->factor))
        return llabs(a->factor) > llabs(b->factor) ? -1 : 1;
    return strcmp(a->atom->text, b->atom->text);
}

// As in x % 7 + x / 7 * 7.
static bool are_neighbouring_digits(Term low, Term high) {
    return low.atom->modulus && high.atom->divisor == low.atom->divisor * low.atom->modulus &&
           high.factor % low.atom->modulus == 0 && high.factor / low.atom->modulus == low.factor &&
           strcmp(index_key(low.atom->operand), index_key(high.atom->operand)) == 0;
}

// Takes terms of distinct atoms, and drops those that are zero.
static Index sum_of(Context *context, Term *terms, int count, int64_t constant) {
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (terms[i].factor)
            terms[kept++] = terms[i];
    for (int low = 0; low < kept; low++) {
        for (int high = 0; high < kept; high++) {
            if (!are_neighbouring_digits(terms[low], terms[high]))
                continue;
            const Atom *atom = terms[low].atom;
            Index joined = digit(atom->operand, atom->divisor, atom->modulus * terms[high].atom->modulus);
            joined = index_scale(joined, terms[low].factor);
            terms[low].factor = terms[high].factor = 0;
            return index_add(sum_of(context, terms, kept, constant), joined);
        }
    }
    qsort(terms, (size_t)kept, sizeof *terms, compare_terms);
    return (Index){context, terms, kept, constant};
}

Index index_add(Index a, Index b) {
    if (a.term_count == 0 || b.term_count == 0)
        return a.term_count ? index_offset(a, b.constant) : index_offset(b, a.constant);
    Term *terms = NEW_ARRAY(a.context, Term, a.term_count + b.term_count);
    memcpy(terms, a.terms, (size_t)a.term_count * sizeof *terms);
    int count = a.term_count;
    for (int i = 0; i < b.term_count; i++) {
        int same = 0;
        while (same < count && strcmp(terms[same].atom->text, b.terms[i].atom->text) != 0)
            same++;
        count += same == count;
        terms[same] = (Term){b.terms[i].atom, terms[same].factor + b.terms[i].factor};
    }
    return sum_of(a.context, terms, count, a.constant + b.constant);
}

Index index_scale(Index a, int64_t factor) {
    if (factor == 0 || a.term_count == 0)
        return index_constant(a.context, a.constant * factor);
    if (factor == 1)
        return a;
    Term *terms = NEW_ARRAY(a.context, Term, a.term_count);
    for (int i = 0; i < a.term_count; i++)
        terms[i] = (Term){a.terms[i].atom, a.terms[i].factor * factor};
    return (Index){a.context, terms, a.term_count, a.constant * factor};
}

Index index_offset(Index a, int64_t amount) {
    a.constant += amount;
    return a;
}

Index index_join(Index major, int64_t size, Index minor) {
    return index_add(index_scale(major, size), minor);
}

typedef struct {
    Index quotient, rest;
} Division;

// a = quotient * divisor + rest, where the rest's lowest value is in [0, divisor), though its highest may be beyond.
static Division take_multiples(Index a, int64_t divisor) {
    Term *whole = NEW_ARRAY(a.context, Term, 2 * a.term_count), *left = whole + a.term_count;
    int whole_count = 0, left_count = 0;
    for (int i = 0; i < a.term_count; i++) {
        if (a.terms[i].factor % divisor == 0)
            whole[whole_count++] = (Term){a.terms[i].atom, a.terms[i].factor / divisor};
        else
            left[left_count++] = a.terms[i];
    }
    Index rest = {a.context, left, left_count, a.constant};
    int64_t lowest = index_lowest(rest), shift = lowest / divisor - (lowest % divisor < 0);
    return (Division){{a.context, whole, whole_count, shift}, index_offset(rest, -shift * divisor)};
}

static Division divide(Index a, int64_t divisor);

// Divides what has no multiples of the divisor left in it.
static Division divide_rest(Index rest, int64_t divisor) {
    // Small terms cannot carry into a factor that the large terms share with the divisor: (4x + lane) / 8 is x / 2.
    int64_t shared = divisor;
    for (int i = 0; i < rest.term_count; i++) {
        shared = greatest_common_divisor(shared, rest.terms[i].factor);
        if (shared == 1)
            break;
        Division coarse = take_multiples(rest, shared);
        if (index_highest(coarse.rest) < shared) {
            Division fine = divide(coarse.quotient, divisor / shared);
            return (Division){fine.quotient, index_join(fine.rest, shared, coarse.rest)};
        }
    }
    const Atom *atom = rest.terms[0].atom;
    bool is_digit = rest.term_count == 1 && rest.terms[0].factor == 1 && rest.constant == 0 && atom->divisor;
    if (is_digit && atom->modulus % divisor == 0)
        return (Division){digit(atom->operand, atom->divisor * divisor, atom->modulus / divisor),
                          digit(atom->operand, atom->divisor, divisor)};
    return (Division){digit(rest, divisor, 0), digit(rest, 1, divisor)};
}

static Division divide(Index a, int64_t divisor) {
    Division whole = take_multiples(a, divisor);
    if (index_highest(whole.rest) < divisor)
        return whole;
    Division part = divide_rest(whole.rest, divisor);
    return (Division){index_add(whole.quotient, part.quotient), part.rest};
}

Index index_divide(Index a, int64_t divisor) {
    return divide(a, divisor).quotient;
}

Index index_modulo(Index a, int64_t divisor) {
    return divide(a, divisor).rest;
}

Index index_clamp(Index a, int64_t highest) {
    const char *text = format(a.context, index_lowest(a) < 0 ? "clamp(%s, 0, %lld)" : "min(%s, %lld)", index_text(a),
                              (long long)highest);
    return index_variable(a.context, text, highest + 1, index_pace(a));
}

Index index_replace_lane(Index a, Index replacement) {
    if (!index_has_lane(a))
        return a;
    Index sum = index_constant(a.context, a.constant);
    for (int i = 0; i < a.term_count; i++) {
        const Atom *atom = a.terms[i].atom;
        Index value = atom->has_lane ? replacement : of_term(a.context, (Term){atom, 1});
        if (atom->has_lane && atom->divisor) {
            value = index_divide(index_replace_lane(atom->operand, replacement), atom->divisor);
            value = atom->modulus ? index_modulo(value, atom->modulus) : value;
        }
        sum = index_join(value, a.terms[i].factor, sum);
    }
    return sum;
}

Index index_flatten(Context *context, const Index *coordinates, Shape shape) {
    Index position = index_constant(context, 0);
    for (int axis = 0; axis < shape.rank; axis++)
        position = index_join(position, shape.dims[axis], coordinates[axis]);
    return position;
}

void index_unflatten(Index position, Shape shape, Index *coordinates) {
    int outermost = 0;
    while (outermost < shape.rank - 1 && shape.dims[outermost] == 1)
        outermost++;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        Division step = axis == outermost ? (Division){index_constant(position.context, 0), position}
                                          : divide(position, shape.dims[axis]);
        coordinates[axis] = step.rest;
        position = step.quotient;
    }
}
