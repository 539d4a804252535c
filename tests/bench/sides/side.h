/* What the benchmark's sides in C share.
 *
 * A side is a program: `SIDE WORKLOAD COUNT PASSES [ARGUMENT...]` prints one JSON object for each
 * pass. Its "work" is a checksum that must be the same on every side; its other members are
 * figures, in nanoseconds or bytes. */

#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { PRIORITY_COUNT = 5 };

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

typedef struct {
    size_t count;
    char **arguments; /* ends with NULL */
    uint32_t random;
    uint64_t work;
} Pass;

typedef struct {
    const char *name;
    void (*run)(Pass *pass);
} Workload;

/* `workloads` ends with a row of zeros. */
int side_main(int argc, char **argv, const Workload *workloads);

void report(const char *figure, double value);

/* Park and Miller's generator, which the sides in JavaScript and Go repeat. */
static inline uint32_t draw(Pass *pass, uint32_t limit)
{
    pass->random = (uint32_t)(pass->random * UINT64_C(48271) % INT32_MAX);
    return pass->random % limit;
}

/* One number from `least` to `most` for each item of the pass. The caller frees them. */
uint32_t *draw_each(Pass *pass, uint32_t least, uint32_t most);

/* Timeouts in milliseconds: of up to a minute, and such that a thousand end in each. */
uint32_t *draw_long_timeouts(Pass *pass);
uint32_t *draw_short_timeouts(Pass *pass);

/* Time */

int64_t read_clock(clockid_t clock);

typedef struct {
    int64_t processor, elapsed;
} Watch;

Watch watch_start(void);

/* Reports the time for each of `count` operations: the lesser of elapsed and processor time. */
void watch_report(Watch watch, const char *figure, size_t count);

/* The ticks of a timer that repeats every TICK_PERIOD. */
#define TICK_PERIOD (10 * MILLISECOND)

typedef struct {
    int64_t start, due;
    GArray *lateness;
} Ticks;

/* The first tick is due one period after `start`, on CLOCK_BOOTTIME. */
Ticks ticks_start(int64_t start);
void ticks_note(Ticks *ticks);

/* Reports "p99" and "drift", and frees the ticks. */
void ticks_report(Ticks *ticks, Pass *pass);

/* Memory */

/* What malloc has handed out and not got back, with its overhead. */
double heap_bytes(void);
double peak_resident_bytes(void);
