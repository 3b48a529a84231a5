// Prints text in aligned columns.
#pragma once

#include "support/text.h"

typedef struct {
    Context *context;
    StringList cells; // row by row, the headings first
    int columns;
} Table;

// Tabs part the headings. One that starts with '>' has its column aligned to the right.
Table start_table(Context *context, const char *headings);
void add_cell(Table *table, const char *text);
// Tabs part the cells, so a model's names go through `add_cell`.
void add_cells(Table *table, const char *pattern, ...) PRINTF_LIKE(2);
// Ends with an empty line. A table without rows prints nothing.
void print_table(const Table *table);
