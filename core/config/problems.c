/* Keeps a file's errors until they can be told in order. */

#include "config/problems.h"

#include <string.h>

#include "lib/base/text.h"

/* More are kept than shown because they are not found in the order of the file. */
enum { MOST_SHOWN = 100, MOST_KEPT = 1000, LONGEST_MESSAGE = 1000 };

typedef struct {
    FilePlace place;
    const char *line; /* owned by Problems.lines */
} Problem;

struct Problems {
    GPtrArray *file_names;
    GArray *kept;
    GHashTable *lines;
    size_t count;
};

Problems *problems_new(void)
{
    Problems *problems = g_new0(Problems, 1);

    problems->file_names = g_ptr_array_new_with_free_func(g_free);
    problems->kept = g_array_new(FALSE, FALSE, sizeof(Problem));
    problems->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return problems;
}

void problems_free(Problems *problems)
{
    g_ptr_array_unref(problems->file_names);
    g_array_unref(problems->kept);
    g_hash_table_unref(problems->lines);
    g_free(problems);
}

FilePlace problems_add_file(Problems *problems, const char *name)
{
    g_ptr_array_add(problems->file_names, rota_text_printable(name));
    return (FilePlace){ problems->file_names->len - 1, 1, 1 };
}

const char *problems_file_name(const Problems *problems, uint32_t file)
{
    return problems->file_names->pdata[file];
}

char *problems_name_place(const Problems *problems, FilePlace place)
{
    return g_strdup_printf("%s:%u:%u", problems_file_name(problems, place.file), place.line,
                           place.column);
}

char *problems_format_line(const Problems *problems, FilePlace place, const char *message)
{
    g_autofree char *where = problems_name_place(problems, place);
    GString *line = g_string_append(g_string_new(where), ": ");
    const char *end = message + strlen(message);

    /* A message is long only when it quotes a long value, which is in its middle. */
    if (end - message > LONGEST_MESSAGE) {
        const char *cut = g_utf8_find_next_char(message + LONGEST_MESSAGE / 4, NULL);

        rota_text_append_printable(line, message, (size_t)(cut - message));
        g_string_append(line, "...");
        message = g_utf8_find_next_char(end - LONGEST_MESSAGE / 4, NULL);
    }
    rota_text_append_printable(line, message, (size_t)(end - message));
    return g_string_free(line, FALSE);
}

void problems_add(Problems *problems, FilePlace place, const char *format, ...)
{
    problems->count++;
    if (problems_are_too_many(problems))
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = problems_format_line(problems, place, message);
    if (g_hash_table_contains(problems->lines, line))
        return;
    g_array_append_vals(problems->kept, &(Problem){ place, line }, 1);
    g_hash_table_add(problems->lines, g_steal_pointer(&line));
}

size_t problems_count(const Problems *problems)
{
    return problems->count;
}

bool problems_are_too_many(const Problems *problems)
{
    return problems->kept->len >= MOST_KEPT;
}

static int compare_places(gconstpointer first, gconstpointer second)
{
    const FilePlace *a = first, *b = second;

    if (a->file != b->file)
        return (int)a->file - (int)b->file;
    return a->line != b->line ? (int)a->line - (int)b->line : (int)a->column - (int)b->column;
}

char *problems_format(Problems *problems)
{
    GString *out = g_string_new(NULL);
    GArray *kept = problems->kept;

    g_array_sort(kept, compare_places);
    for (unsigned i = 0; i < MIN(kept->len, MOST_SHOWN); i++)
        g_string_append_printf(out, "%s%s", i ? "\n" : "", g_array_index(kept, Problem, i).line);
    if (kept->len > MOST_SHOWN) {
        FilePlace next = g_array_index(kept, Problem, MOST_SHOWN).place;
        g_autofree char *where = problems_name_place(problems, next);

        g_string_append_printf(out, "\n%s: %s%u more from here on; mend the errors above first",
                               where, problems_are_too_many(problems) ? "at least " : "",
                               kept->len - MOST_SHOWN);
    }
    return g_string_free(out, FALSE);
}
