/* Prints complaints, JSON and tables. */

#include "cli/print.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

struct Table {
    GPtrArray *cells; /* row after row, the headings first */
    unsigned columns;
};

static void print_error(const char *prefix, const char *message)
{
    g_autofree char *printable = rota_text_printable_lines(message, strlen(message));

    fflush(stdout);
    fprintf(stderr, "%s%s\n", prefix, printable);
}

ExitStatus complain(ExitStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    print_error("rota: ", message);
    return status;
}

ExitStatus complain_of_file(const GError *error)
{
    print_error("", error->message);
    return STATUS_USAGE;
}

bool wants_colour(int fd)
{
    const char *no_colour = g_getenv("NO_COLOR");

    return isatty(fd) && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool write_all(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, bytes + done, size - done);

        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void print_json(JsonNode *node)
{
    g_autofree char *text = json_to_string(node, TRUE);

    puts(text);
}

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

char *table_format(const Table *table)
{
    size_t *widths = g_newa0(size_t, table->columns);
    GString *out = g_string_new(NULL);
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
    return g_string_free(out, FALSE);
}

void table_print(const Table *table)
{
    g_autofree char *text = table_format(table);

    fputs(text, stdout);
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table);
}
