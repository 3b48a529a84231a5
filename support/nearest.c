#include "support/nearest.h"

#include <ctype.h>
#include <string.h>

#include "support/integers.h"

// Levenshtein's distance. `row` has room for one more number than `name` has characters.
static int64_t count_edits(const char *name, int64_t length, const char *candidate, int64_t *row) {
    for (int64_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *candidate; candidate++) {
        int64_t diagonal = row[0]++;
        for (int64_t i = 1; i <= length; i++) {
            int64_t replaced = diagonal + (tolower((unsigned char)name[i - 1]) != tolower((unsigned char)*candidate));
            diagonal = row[i];
            row[i] = min64(replaced, min64(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const char *nearest_name(Context *context, const char *name, const char *const *candidates, int count) {
    int64_t length = (int64_t)strlen(name), fewest = max64(2, length / 2) + 1;
    int64_t *row = NEW_ARRAY(context, int64_t, length + 1);
    const char *nearest = NULL;
    for (int i = 0; i < count; i++) {
        int64_t edits = count_edits(name, length, candidates[i], row);
        if (edits < fewest) {
            fewest = edits;
            nearest = candidates[i];
        }
    }
    release(context, row);
    return nearest;
}

const char *suggest_name(Context *context, const char *name, const char *const *candidates, int count) {
    const char *nearest = nearest_name(context, name, candidates, count);
    return nearest ? format(context, "; did you mean '%s'?", nearest) : "";
}
