/* Catches what plugins in this process write to standard output and error, and says whose it is.
 *
 * What goes through `stdout` and `stderr` is known by the thread that prints it. What is written to
 * the descriptors comes out of a pipe, and is taken to be from the step that is on the loop then.
 * All calls are for the scheduler's thread, unless they say otherwise. */

#pragma once

#include <rota/rota.h>

#include "runners/mask.h"

/* Replaces both streams for the whole process, so rota's own writers need copies that were made
 * before. Without `split`, the descriptors share a pipe, which keeps their order. */
bool std_streams_capture(RotaScheduler *scheduler, bool split, GError **error);

/* Gives the streams back, if they were captured. */
void std_streams_release(void);

/* For a process that is about to die, from any thread or a signal handler: gives the descriptors
 * back, and writes to standard error what has not been delivered, such as a failed assertion. */
void std_streams_rescue(void);

/* A plugin may print a secret long after the run that it was given to. These keep such secrets for
 * as long as the streams are captured. `values` holds strings; the second may return NULL. */
void std_streams_add_secrets(const GPtrArray *values);
const Secrets *std_streams_secrets(void);

typedef struct {
    gpointer run;    /* NULL if it is not known */
    bool is_guessed; /* it came by descriptor, so any thread may have written it */
    int stream;
    size_t size;
    char bytes[];
} Printed;

typedef struct {
    void (*printed)(gpointer data, Printed *printed);
    void (*mask)(gpointer data, char *bytes, size_t size); /* for std_streams_rescue() */
} PrintListener;

/* Sets the one listener, or removes it for NULL. */
void std_streams_listen(const PrintListener *listener, gpointer data);

/* Hands the listener all that has been printed. This also happens by itself, soon. */
void std_streams_deliver(void);

/* Around a step on the loop. When the second returns, nothing of that run's is undelivered. */
void std_streams_enter_step(gpointer run);
void std_streams_leave_step(void);

/* From any thread: while it is muted, what it prints through `stdout` and `stderr` is dropped. */
void std_streams_mute(bool muted);

/* From a run's own thread: what this thread prints is that run's, or for NULL no longer. */
void std_streams_set_thread_run(gpointer run);
