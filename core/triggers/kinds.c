/* Lists every kind of trigger. */

#include "model/trigger.h"

extern const TriggerKind trigger_calendar, trigger_interval, trigger_startup, trigger_after,
    trigger_events;

const TriggerKind *const trigger_kinds[] = {
    &trigger_calendar, &trigger_interval, &trigger_startup, &trigger_after, &trigger_events, NULL,
};
