/* The head and the tail of a stream of bytes, in bounded memory. */

#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Begin with { .limit = bytes }, of which each end gets half. */
typedef struct {
    size_t limit;
    uint64_t total;
    GString *kept; /* the head, then at least the tail; NULL while there is nothing */
} Capture;

void capture_add(Capture *capture, const char *bytes, size_t size);

/* Adds text as a line of its own. */
void capture_add_line(Capture *capture, const char *text);

/* Both ends, and between them a line that says how much is left out. NULL if there is nothing. The
 * caller owns the result. */
GBytes *capture_bytes(const Capture *capture);

void capture_clear(Capture *capture);
