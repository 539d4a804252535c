/* Sets a process's wall clock ahead by a year, for as long as ./ahead exists. */

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    int cause = errno;

    if (clock == CLOCK_REALTIME && access("ahead", F_OK) == 0)
        time->tv_sec += (time_t)365 * 24 * 60 * 60;
    errno = cause;
    return result;
}
