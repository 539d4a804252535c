/* What `rota` prints, in the same form for the daemon and for every subcommand. */

#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/json.h"

typedef enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1, /* the job or the request failed */
    STATUS_USAGE = 2,  /* bad usage or a bad file */
} ExitStatus;

/* Prints "rota: message" on standard error, and returns `status`. */
ExitStatus complain(ExitStatus status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints a file's errors, which carry their own places, and returns STATUS_USAGE. */
ExitStatus complain_of_file(const GError *error);

/* Whether what is written to `fd` may be coloured: it is a terminal, and the user does not mind. */
bool wants_colour(int fd);

/* Whether `fd` is systemd's journal, where a line may begin with its priority: see sd-daemon(3). */
bool leads_to_journal(int fd);

/* Waits for as long as it takes, even if `fd` does not block. False, with errno set, on failure. */
bool write_all(int fd, const char *bytes, size_t size);

/* What --json prints: an array with an object a line. It is printed as it grows, so a long one
 * takes no more memory than a short one. Begin with { 0 }. */
typedef struct {
    size_t count;
} JsonList;

/* The first frees `object`; the second is for one that is text already. */
void list_add(JsonList *list, Json *object);
void list_add_text(JsonList *list, const char *object);

void list_end(const JsonList *list);

/* Returned by value, so that a call can stand among printf's arguments. */
typedef struct {
    char text[80];
} ProgressText;

/* "[######                  ]  25%  10 of 40", or "10 so far" if `total` is 0. */
ProgressText progress_format(int64_t done, int64_t total);

/* From 0 to 100. `total` is positive. */
int progress_percent(int64_t done, int64_t total);
