/* Reads the history of the SQLite store on a thread of its own, so that no claim waits for it. */

#pragma once

#include "store/store.h"

typedef struct Readers Readers;

/* Tells that a query has met damage. The query is held back again, for one more try. */
typedef void (*DamageFunc)(const GError *damage, gpointer data);

/* The caller owns it. Once it is freed, no callback comes. */
Readers *readers_new(const char *folder, RotaScheduler *scheduler, DamageFunc func, gpointer data);
void readers_free(Readers *readers);

/* Takes a query, and holds it back. */
void readers_add(Readers *readers, const HistoryQuery *query, HistoryFunc func, gpointer data);

unsigned readers_held(const Readers *readers);

/* Lets the oldest so many of the held queries go ahead. */
void readers_release(Readers *readers, unsigned count);
