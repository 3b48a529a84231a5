#include "tools/clcc/table.h"

#include <stdio.h>
#include <string.h>

void add_cell(Table *table, const char *text) {
    PUSH(table->context, table->cells, printable(table->context, text));
}

void add_cells(Table *table, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char *rest = format_list(table->context, pattern, arguments);
    va_end(arguments);
    while (rest)
        add_cell(table, strsep(&rest, "\t"));
}

Table start_table(Context *context, const char *headings) {
    Table table = {.context = context};
    add_cells(&table, "%s", headings);
    table.columns = table.cells.count;
    return table;
}

void print_table(const Table *table) {
    if (table->cells.count == table->columns)
        return;
    const char *const *cells = table->cells.items;
    int *widths = NEW_ARRAY(table->context, int, table->columns);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < table->cells.count; i++) {
            int column = i % table->columns, *width = &widths[column];
            bool is_right = *cells[column] == '>', is_last = column == table->columns - 1;
            const char *text = cells[i] + (i == column && is_right);
            if (pass == 0)
                *width = (int)strlen(text) > *width ? (int)strlen(text) : *width;
            else
                printf("%*s%s", is_right ? *width : is_last ? 0 : -*width, text, is_last ? "\n" : "  ");
        }
    }
    printf("\n");
}
