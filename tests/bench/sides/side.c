/* Runs a side's passes, and measures them. */

#include "side.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

enum { SEED = 2027 };

int side_main(int argc, char **argv, const Workload *workloads)
{
    const Workload *workload = workloads;

    while (argc >= 4 && workload->name && !g_str_equal(workload->name, argv[1]))
        workload++;
    if (argc < 4 || !workload->name) {
        fprintf(stderr, "usage: %s WORKLOAD COUNT PASSES [ARGUMENT...]\n", argv[0]);
        return 2;
    }
    for (uint64_t left = g_ascii_strtoull(argv[3], NULL, 10); left > 0; left--) {
        Pass pass = { g_ascii_strtoull(argv[2], NULL, 10), argv + 4, SEED, 0 };

        printf("{");
        workload->run(&pass);
        printf("\"work\": %" PRIu64 "}\n", pass.work);
    }
    return 0;
}

void report(const char *figure, double value)
{
    printf("\"%s\": %.3f, ", figure, value);
}

uint32_t *draw_each(Pass *pass, uint32_t least, uint32_t most)
{
    uint32_t *numbers = g_new(uint32_t, pass->count);

    for (size_t i = 0; i < pass->count; i++)
        numbers[i] = least + draw(pass, most - least + 1);
    return numbers;
}

uint32_t *draw_long_timeouts(Pass *pass)
{
    return draw_each(pass, 1, 60000);
}

uint32_t *draw_short_timeouts(Pass *pass)
{
    return draw_each(pass, 1, (uint32_t)MAX(pass->count / 1000, 1));
}

int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

Watch watch_start(void)
{
    int64_t processor = read_clock(CLOCK_PROCESS_CPUTIME_ID);

    return (Watch){ processor, read_clock(CLOCK_MONOTONIC) };
}

void watch_report(Watch watch, const char *figure, size_t count)
{
    int64_t elapsed = read_clock(CLOCK_MONOTONIC) - watch.elapsed;
    int64_t processor = read_clock(CLOCK_PROCESS_CPUTIME_ID) - watch.processor;

    report(figure, (double)MIN(elapsed, processor) / (double)count);
}

Ticks ticks_start(int64_t start)
{
    return (Ticks){ start, start + TICK_PERIOD, g_array_new(false, false, sizeof(int64_t)) };
}

void ticks_note(Ticks *ticks)
{
    int64_t now = read_clock(CLOCK_BOOTTIME);
    int64_t lateness = now - ticks->due;

    g_array_append_val(ticks->lateness, lateness);
    ticks->due = now - (now - ticks->start) % TICK_PERIOD + TICK_PERIOD;
}

static int compare_times(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;

    return (a > b) - (a < b);
}

/* Sorts the times. */
static double percentile(int64_t *times, size_t count, size_t percent)
{
    size_t rank = (count * percent + 99) / 100;

    qsort(times, count, sizeof *times, compare_times);
    return (double)times[rank - 1];
}

/* Drift is how much later the median tick is in the last quarter than in the first. */
void ticks_report(Ticks *ticks, Pass *pass)
{
    size_t count = ticks->lateness->len, quarter = (count + 3) / 4;
    g_autofree int64_t *times = (int64_t *)g_array_free(ticks->lateness, false);
    double drift =
        percentile(times + count - quarter, quarter, 50) - percentile(times, quarter, 50);

    report("drift", ABS(drift));
    report("p99", percentile(times, count, 99));
    pass->work = count;
}

double heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (double)(heap.uordblks + heap.hblkhd);
}

double peak_resident_bytes(void)
{
    g_autofree char *status = NULL;

    if (!g_file_get_contents("/proc/self/status", &status, NULL, NULL))
        g_error("cannot read /proc/self/status");
    return g_ascii_strtod(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL) * 1024;
}
