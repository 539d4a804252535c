/* What all the processes of one run may use together. */

#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A field that is 0 sets no limit. */
typedef struct {
    int64_t memory;     /* bytes */
    unsigned cpu;       /* per cent of one processor */
    unsigned processes; /* each thread counts as one */
} Limits;

static inline bool limits_are_set(const Limits *limits)
{
    return limits->memory || limits->cpu || limits->processes;
}

/* Returned by value, so that a call can stand among printf's arguments. */
typedef struct {
    char text[32];
} MemoryText;

/* Exact, and fit to be read back: "2GiB", "500MB". */
MemoryText limits_format_memory(int64_t bytes);
