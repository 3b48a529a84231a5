#include "frontend/manual.h"

#include "frontend/operator_tables.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Operator *)a)->name, ((const Operator *)b)->name);
}

const char *operator_manual(Context *context) {
    LIST(Operator) rows = {};
    for (const OperatorTable *const *table = operator_tables; *table; table++)
        for (int i = 0; i < (*table)->count; i++)
            PUSH(context, rows, (*table)->rows[i]);
    if (rows.count)
        qsort(rows.items, (size_t)rows.count, sizeof rows.items[0], compare_names);
    Text text = {.context = context};
    text_print(&text, "| Operator | Attributes | Limits |\n|---|---|---|\n");
    for (int i = 0; i < rows.count; i++) {
        const Operator *row = &rows.items[i];
        text_print(&text, "| %s | %s | %s |\n", row->name, row->attributes ? row->attributes : "",
                   row->limits ? row->limits : "");
    }
    return text_string(&text);
}
