/* Lines cells up in columns. */

#include "lib/base/table.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/text.h"

struct Table {
    GPtrArray *cells; /* row after row, the headings first */
    unsigned columns;
};

static void add_cells(Table *table, va_list cells)
{
    for (const char *cell; (cell = va_arg(cells, const char *));)
        g_ptr_array_add(table->cells, rota_text_printable(cell));
}

Table *table_new(const char *heading, ...)
{
    Table *table = g_new0(Table, 1);
    va_list headings;

    table->cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(table->cells, g_strdup(heading));
    va_start(headings, heading);
    add_cells(table, headings);
    va_end(headings);
    table->columns = table->cells->len;
    return table;
}

void table_add_row(Table *table, ...)
{
    va_list cells;

    va_start(cells, table);
    add_cells(table, cells);
    va_end(cells);
    g_assert(table->cells->len % table->columns == 0);
}

void table_drop_column(Table *table, const char *heading)
{
    GPtrArray *kept = g_ptr_array_new_full(table->cells->len, g_free);

    for (unsigned i = 0; i < table->cells->len; i++) {
        if (!g_str_equal(table->cells->pdata[i % table->columns], heading))
            g_ptr_array_add(kept, g_strdup(table->cells->pdata[i]));
    }
    g_ptr_array_unref(table->cells);
    table->cells = kept;
    table->columns--;
}

void table_print(const Table *table)
{
    size_t *widths = g_newa0(size_t, table->columns);
    g_autoptr(GString) out = g_string_new(NULL);
    size_t gap = 0; /* written only before a cell with text, so that no line ends in spaces */

    for (unsigned i = 0; i < table->cells->len; i++) {
        size_t *width = &widths[i % table->columns];
        *width = MAX(*width, rota_text_width(table->cells->pdata[i]));
    }
    for (unsigned i = 0; i < table->cells->len; i++) {
        const char *cell = table->cells->pdata[i];

        if (*cell) {
            g_string_append_printf(out, "%*s%s", (int)gap, "", cell);
            gap = 0;
        }
        gap += widths[i % table->columns] - rota_text_width(cell) + 2;
        if ((i + 1) % table->columns == 0) {
            g_string_append_c(out, '\n');
            gap = 0;
        }
    }
    fputs(out->str, stdout);
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table);
}

NumberCell number_cell(int64_t number)
{
    NumberCell cell;

    g_snprintf(cell.text, sizeof cell.text, "%" PRId64, number);
    return cell;
}
