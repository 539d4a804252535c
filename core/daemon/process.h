/* Makes the process independent of the way that it was started. */

#pragma once

/* Call it first of all. As PID 1 it returns in a child, while the parent reaps orphans, forwards
 * signals, and at last exits with the child's status. */
void process_prepare(void);

/* Gives back the memory that reading the file and opening the store have freed. */
void process_trim_memory(void);

/* How many commands can run at once without using up the process's descriptors. */
unsigned process_most_runs(void);
