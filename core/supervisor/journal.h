/* The messages of all held runs, in the one order in which a daemon is to hear them. */

#pragma once

#include "supervisor/wire.h"

/* It starts as zeros. */
typedef struct {
    GQueue entries;
    GList *next; /* the first that the daemon has not been sent; NULL for none */
    int64_t last_sequence;
} Journal;

/* One run's part of it. Set `run`, and leave the rest as zeros. */
typedef struct {
    int64_t run;
    GQueue entries;
    size_t unsent; /* bytes */
    int64_t last_sequence;
} JournalPart;

/* Copies the message. */
void journal_add(Journal *journal, JournalPart *part, const RotaMessage *message);

/* Puts the next message on the wire, and returns its part; NULL if all are sent. */
JournalPart *journal_put_next(Journal *journal, Wire *wire);

/* Has all that it holds sent again. */
void journal_rewind(Journal *journal);

/* Drops what a summary stands for: the run's own messages up to `sequence`. */
void journal_trim(Journal *journal, JournalPart *part, int64_t sequence);

void journal_drop(Journal *journal, JournalPart *part);
