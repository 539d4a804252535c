/* What a schedule is made of, for the files of this folder. */

#pragma once

#include "lib/calendar/cron.h"
#include "lib/calendar/schedule.h"

struct RotaSchedule {
    int references; /* atomic; a gatomicrefcount would cost a call each time */
    RotaScheduleKind kind;
    RotaZone *zone;          /* that its times are read in; NULL if they depend on none */
    _Atomic uint64_t digest; /* 0 until it is asked for */
    union {
        struct {
            Cron cron;
            char *quartz_weekdays; /* owned; as dialect_quartz_weekdays() gives it, for a warning */
        };
        RotaDuration interval;
        RotaSlotSource *source;
        struct {
            RotaInstant instant;
            RotaInstant local; /* with a zone: the time as it was written, read as if in UTC */
            RotaDuration step; /* of a grid, which begins at that instant */
        };
        struct {
            RotaScheduleFunc func;
            gpointer data;
            GDestroyNotify destroy;
        } custom;
    };
};

/* Takes the years of `cron`, and the caller's reference to `zone`. */
RotaSchedule *schedule_new_cron(const Cron *cron, RotaZone *zone);
