/* Catches what plugins in this process write to standard output and error, and says whose it is.
 *
 * What goes through `stdout` and `stderr` is known by the thread that prints it. What is written to
 * the descriptors comes out of a pipe, and is taken to be from the step that is on the loop then.
 * All calls are for the scheduler's thread, unless they say otherwise. */

#pragma once

#include "runners/runners.h"

/* Replaces both streams for the whole process, so rota's own writers need copies that were made
 * before. Without `split`, the descriptors share a pipe, which keeps their order. */
bool std_streams_capture(RotaScheduler *scheduler, bool split, GError **error);

/* Gives the streams back, if they were captured. */
void std_streams_release(void);

/* For a process that is about to die, from any thread or a signal handler: gives the descriptors
 * back, and writes to standard error what has not been delivered, such as a failed assertion. */
void std_streams_rescue(void);

/* A plugin may print a secret long after the run that it was given to. This keeps such secrets for
 * as long as the streams are captured. `values` holds strings. */
void std_streams_add_secrets(const GPtrArray *values);

/* Until it is called with NULL, what is printed goes to its run among these, or else to the log. */
void std_streams_attach(Runners *runners);

/* Passes on all that has been printed. This also happens by itself, soon. */
void std_streams_deliver(void);

/* Around a step on the loop. When the second returns, nothing of that run's is undelivered. */
void std_streams_enter_step(gpointer run);
void std_streams_leave_step(void);

/* From any thread: while it is muted, what it prints through `stdout` and `stderr` is dropped. */
void std_streams_mute(bool muted);

/* From a run's own thread: what this thread prints is that run's, or for NULL no longer. */
void std_streams_set_thread_run(gpointer run);
