/* Columns for people, on standard output. Any bytes may go into a cell. */

#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Table Table;

/* Both take cells up to a NULL; a row has one for each heading. The caller owns the table. */
Table *table_new(const char *heading, ...) G_GNUC_NULL_TERMINATED;
void table_add_row(Table *table, ...) G_GNUC_NULL_TERMINATED;

void table_drop_column(Table *table, const char *heading);
void table_print(const Table *table);
void table_free(Table *table);

/* Returned by value, so that a call can stand among a row's cells. */
typedef struct {
    char text[24];
} NumberCell;

NumberCell number_cell(int64_t number);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)
