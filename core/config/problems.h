/* The errors of a file and of all that it includes, gathered to be told at once. */

#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Lines and columns count from 1, and columns count characters. */
typedef struct {
    uint32_t file, line, column;
} FilePlace;

typedef struct Problems Problems;

Problems *problems_new(void);
void problems_free(Problems *problems);

/* The start of a new file, which messages call `name`. */
FilePlace problems_add_file(Problems *problems, const char *name);

const char *problems_file_name(const Problems *problems, uint32_t file);

/* A message that has been given for that place before is counted, but not told again. */
void problems_add(Problems *problems, FilePlace place, const char *format, ...) G_GNUC_PRINTF(3, 4);

size_t problems_count(const Problems *problems);

/* Whether there are so many that further ones are dropped. */
bool problems_are_too_many(const Problems *problems);

/* "file:line:column". The caller frees it. */
char *problems_name_place(const Problems *problems, FilePlace place);

/* The place and the message as one printable line of bounded length. The caller frees it. */
char *problems_format_line(const Problems *problems, FilePlace place, const char *message);

/* The problems in the order of the files, one a line. The caller frees them. */
char *problems_format(Problems *problems);
