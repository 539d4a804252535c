/* What subcommands print, in the same form for all of them. */

#pragma once

#include <json-glib/json-glib.h>
#include <stdbool.h>

#include "cli/command.h"

/* Prints "rota: message" on standard error, and returns `status`. */
ExitStatus complain(ExitStatus status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints a file's errors, which carry their own places, and returns STATUS_USAGE. */
ExitStatus complain_of_file(const GError *error);

/* Whether what is written to `fd` may be coloured: it is a terminal, and the user does not mind. */
bool wants_colour(int fd);

/* Waits for as long as it takes, even if `fd` does not block. False, with errno set, on failure. */
bool write_all(int fd, const char *bytes, size_t size);

void print_json(JsonNode *node);

/* Columns for people. Any bytes may go into a cell. */
typedef struct Table Table;

/* Both take cells up to a NULL; a row has one for each heading. The caller owns the table. */
Table *table_new(const char *heading, ...) G_GNUC_NULL_TERMINATED;
void table_add_row(Table *table, ...) G_GNUC_NULL_TERMINATED;

void table_drop_column(Table *table, const char *heading);

/* The table as aligned lines. The caller frees them. */
char *table_format(const Table *table);
void table_print(const Table *table);
void table_free(Table *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)
