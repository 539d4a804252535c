librota(3)

# NAME

librota - task queues, timers and a cron table for GLib programs

# SYNOPSIS

*#include <rota/rota.h>*

cc program.c $(pkg-config --cflags --libs rota)

Under a private prefix, set *PKG_CONFIG_PATH* and add -Wl,-rpath,_PREFIX_/lib.

# DESCRIPTION

A scheduler runs prioritized tasks and timers on a GMainContext. It, its tasks
and its timers belong to the thread that iterates that context. Schedules and
calendars may be used from any thread. For job plugins, see *rota-plugin*(3).

Times are signed 64-bit counts of nanoseconds. A *RotaDuration* is a length of
time, with the units *ROTA_MILLISECOND*, *ROTA_SECOND*, *ROTA_MINUTE*,
*ROTA_HOUR* and *ROTA_DAY*. A *RotaUptime* counts from boot, suspend included,
and a *RotaInstant* from 1970 in UTC. *ROTA_NEVER* is beyond all of them; a
deadline that would overflow becomes *ROTA_NEVER*.

*RotaScheduler*, *RotaSchedule* and *RotaCalendar* work with *g_autoptr*().

# THE SCHEDULER

RotaScheduler \**rota_scheduler_new*(GMainContext \*_context_, GError \*\*_error_)
	Attaches a new scheduler to _context_, or to the default context for NULL,
	at *G_PRIORITY_DEFAULT*. Returns NULL if its two timer descriptors cannot be
	opened. If a callback iterates the context, the scheduler runs nothing until that
	callback has returned.

void *rota_scheduler_free*(RotaScheduler \*_scheduler_)
	Cancels every task and stops every timer. Not from one of its callbacks.

bool *rota_scheduler_is_alive*(RotaScheduler \*_scheduler_)
	Whether a task, an active referenced timer or a started calendar is left.

void *rota_scheduler_run*(RotaScheduler \*_scheduler_)
	Iterates the context while the scheduler is alive. A program with a main
	loop of its own does not need it. Not for a virtual scheduler.

RotaUptime *rota_scheduler_now*(RotaScheduler \*_scheduler_)
	The cached time, from which delays and timeouts count. It is refreshed in
	each iteration of the context and after each step, to within a microsecond.

RotaUptime *rota_scheduler_update_now*(RotaScheduler \*_scheduler_)
	Refreshes the cached time and returns it.

RotaInstant *rota_scheduler_wall_time*(RotaScheduler \*_scheduler_)
	Reads the wall clock, real or virtual. Any thread may call it.

void *rota_scheduler_set_slice*(RotaScheduler \*_scheduler_, RotaDuration _slice_)
	Sets how long steps run before the main loop has control again. The default
	is 5 ms. A slice holds at least one step.

void *rota_scheduler_pause*(RotaScheduler \*_scheduler_)++
void *rota_scheduler_continue*(RotaScheduler \*_scheduler_)
	Hold and release all steps, a calendar's firings among them. Timers go on.

void *rota_scheduler_request_yield*(RotaScheduler \*_scheduler_)
	Ends the slice when the running step returns.

RotaTaskId *rota_scheduler_first_task*(RotaScheduler \*_scheduler_)
	The ready task that is first in line, or 0. A running task is not in line.

RotaPriority *rota_scheduler_priority*(RotaScheduler \*_scheduler_)
	The current priority: the running step's, or else *ROTA_PRIORITY_NORMAL*.

void *rota_scheduler_with_priority*(RotaScheduler \*_scheduler_, RotaPriority _priority_, RotaFunc _func_, gpointer _data_)
	Calls _func_(_scheduler_, _data_) now, with _priority_ as the current one.

# TASKS

A task is a chain of steps, each a function like this:

```
RotaNext step(RotaScheduler *scheduler, gpointer data);
```

A task expires one timeout after its start. The ready task that expires first
runs first; among equals, the oldest. The timeouts are -1 ms for
*ROTA_PRIORITY_IMMEDIATE*, 250 ms for *ROTA_PRIORITY_HIGH*, 5 s for
*ROTA_PRIORITY_NORMAL*, 10 s for *ROTA_PRIORITY_LOW* and about 12 days for
*ROTA_PRIORITY_IDLE*. So beside endless work of a higher priority, a fair task
gets one slice each time the difference of their timeouts has passed.

RotaTaskId *rota_task_add*(RotaScheduler \*_scheduler_, RotaPriority _priority_, RotaTaskFunc _step_, gpointer _data_)
	Adds a task that is ready now. Its id is never 0, and may safely be used
	after the task has ended.

RotaTaskId *rota_task_add_full*(RotaScheduler \*_scheduler_, RotaPriority _priority_, RotaDuration _delay_, RotaDuration _timeout_, RotaTaskFlags _flags_, RotaTaskFunc _step_, gpointer _data_, GDestroyNotify _destroy_)
	Adds a task that starts after _delay_. _timeout_ replaces that of the
	priority, unless it is *ROTA_TIMEOUT_DEFAULT*. _destroy_, unless NULL, is
	called once with _data_ when the task ends in any way.

	With *ROTA_TASK_DEFAULT* the task keeps its expiration when it yields. With
	*ROTA_TASK_FAIR* it gets a new one, and so goes behind the other tasks of its
	priority. But if it was asked to yield before it had run for the length of a
	slice, it first gets the rest of that time.

RotaNext *rota_task_continue*(RotaTaskFunc _step_)++
RotaNext *rota_task_done*(void)
	What a step returns to go on with _step_, or to end its task.

RotaNext *rota_task_fail*(RotaScheduler \*_scheduler_, const char \*_format_, ...)
	What a step returns to end its task as failed. The message goes to the trace
	hook, and to *g_log*() as a warning in the domain "rota".

bool *rota_task_cancel*(RotaScheduler \*_scheduler_, RotaTaskId _id_)
	Ends a task, in constant time. If it is running, it ends when its step
	returns, even if that returns a continuation. False if the task had ended or
	been cancelled before.

bool *rota_task_should_yield*(RotaScheduler \*_scheduler_)
	Whether the running step should return: the slice is over, a yield or a
	pause was requested, a timer or a calendar needs attention, or a ready task
	expires sooner. False outside a step.

bool *rota_task_is_overdue*(RotaScheduler \*_scheduler_)
	Whether the running step began at or after its task's expiration.

# TRACING

void *rota_scheduler_set_trace*(RotaScheduler \*_scheduler_, RotaTraceFunc _func_, gpointer _data_)
	Has _func_(_trace_, _data_) called for each event; NULL turns that off.
	_trace_ is valid during the call, and has these fields:

	- _kind_: *ROTA_TRACE_SCHEDULED*, *ROTA_TRACE_RUN*, *ROTA_TRACE_YIELDED*,
	  *ROTA_TRACE_DONE*, *ROTA_TRACE_FAILED*, *ROTA_TRACE_CANCELLED*,
	  *ROTA_TRACE_SLICE_BEGUN* or *ROTA_TRACE_SLICE_ENDED*
	- _time_: the cached time
	- _task_, _task\_data_ and _priority_: the task's; zero for a slice
	- _message_: why the task failed, or NULL

# TIMERS

The caller provides a *RotaTimer*'s memory, and stops the timer before freeing,
moving or initializing it again. Due timers fire in rounds, before each slice and
between steps, in order of deadline and then of starting. A timer that a callback
starts is left for the next round.

void *rota_timer_init*(RotaTimer \*_timer_, RotaScheduler \*_scheduler_, RotaTimerFunc _func_, gpointer _data_)
	Prepares a stopped, referenced timer that will call _func_(_timer_, _data_).

void *rota_timer_start*(RotaTimer \*_timer_, RotaDuration _timeout_, RotaDuration _repeat_)
	Starts or restarts the timer. It fires after _timeout_, and then every
	_repeat_ unless that is 0. It is re-armed before its callback, a whole number
	of repeats after its deadline. A negative duration counts as 0.

void *rota_timer_stop*(RotaTimer \*_timer_)
	Stops the timer, if it is active.

bool *rota_timer_again*(RotaTimer \*_timer_)
	Restarts the timer with its repeat as the timeout. If it has no repeat, does
	nothing and returns false.

void *rota_timer_set_repeat*(RotaTimer \*_timer_, RotaDuration _repeat_)++
RotaDuration *rota_timer_repeat*(const RotaTimer \*_timer_)
	Set and get the repeat. The deadline that is pending does not change.

RotaDuration *rota_timer_time_left*(const RotaTimer \*_timer_)
	The time until the timer fires; 0 if it is due or stopped.

bool *rota_timer_is_active*(const RotaTimer \*_timer_)
	Whether the timer is waiting to fire.

void *rota_timer_unref*(RotaTimer \*_timer_)++
void *rota_timer_ref*(RotaTimer \*_timer_)
	Clear and set whether the timer keeps its scheduler alive. This is a flag,
	not a count, and it outlasts restarts.

# THE VIRTUAL CLOCK

RotaScheduler \**rota_virtual_new*(RotaInstant _wall\_time_)
	A scheduler for tests, whose uptime starts at 0. It runs only within
	*rota_virtual_advance*() and *rota_virtual_flush*(), which its callbacks must
	not call.

void *rota_virtual_advance*(RotaScheduler \*_scheduler_, RotaDuration _time_)
	Lets _time_ pass, and runs everything at the moment when it is due, the last
	moment included. If a step spends time beyond that, its slice ends there and
	the call returns.

void *rota_virtual_spend*(RotaScheduler \*_scheduler_, RotaDuration _time_)
	Moves both clocks on and runs nothing. In a step it stands for work; outside
	one, for a suspend.

void *rota_virtual_flush*(RotaScheduler \*_scheduler_)
	Runs until nothing is due. Beside an endless task, it does not return.

void *rota_virtual_set_wall_time*(RotaScheduler \*_scheduler_, RotaInstant _wall\_time_)
	Sets the wall clock and leaves the uptime.

# SCHEDULES

A schedule is immutable. The caller owns one reference to a new one.

RotaSchedule \**rota_schedule_parse*(const char \*_expression_, const char \*_zone_, GError \*\*_error_)
	Reads a cron expression of five to seven fields, or a name such as *@daily*
	or *@every 90s*. _zone_ names a zone of the zone database; NULL means *TZ*,
	or else the machine's zone. Returns NULL for a bad expression or zone, and
	for *@reboot*.

RotaSchedule \**rota_schedule_new_interval*(RotaDuration _interval_)++
RotaSchedule \**rota_schedule_new_instant*(RotaInstant _instant_)
	A schedule that is due after every _interval_, or once at _instant_.

RotaSchedule \**rota_schedule_new_custom*(RotaScheduleFunc _func_, gpointer _data_, GDestroyNotify _destroy_)
	A schedule whose next instant is _func_(_after_, _data_). A calendar calls
	_func_ from any thread and with its lock held, so _func_ must not call that
	calendar. _destroy_, unless NULL, gets _data_ with the last reference.

RotaSchedule \**rota_schedule_ref*(RotaSchedule \*_schedule_)++
void *rota_schedule_unref*(RotaSchedule \*_schedule_)
	Take and drop a reference.

RotaInstant *rota_schedule_next*(const RotaSchedule \*_schedule_, RotaInstant _after_)
	The first instant later than _after_, or *ROTA_NEVER*.

# THE CALENDAR

A calendar is a table of entries. Each has a schedule and a function like this:

```
void fire(RotaEntryId id, RotaInstant due, gpointer data);
```

Each firing is a task of normal priority. An entry never runs twice at once, and
if several of its slots are due it fires once, for the newest. An interval counts
elapsed time from the later of its adding and the calendar's start. When the
clock is set back by up to three hours, an expression whose minute or hour begins
with \* follows the clock, and other schedules do not repeat their slots. When it
is set back by more, all entries start again from the new time.

RotaCalendar \**rota_calendar_new*(RotaScheduler \*_scheduler_, const char \*_zone_, GError \*\*_error_)
	A stopped calendar that reads expressions in _zone_, or NULL for a bad zone.
	Call it on the scheduler's thread.

void *rota_calendar_free*(RotaCalendar \*_calendar_)
	Waits for firings on other threads, and removes every entry. Call it on the
	scheduler's thread, before freeing the scheduler, and not from one of the
	calendar's callbacks.

RotaEntryId *rota_calendar_add*(RotaCalendar \*_calendar_, const char \*_expression_, RotaEntryFlags _flags_, RotaEntryFunc _func_, gpointer _data_, GDestroyNotify _destroy_, GError \*\*_error_)
	Adds an entry. _flags_ is *ROTA_ENTRY_DEFAULT*, or *ROTA_ENTRY_BLOCKS* to run
	each firing on a thread of its own. _destroy_, unless NULL, gets _data_ when
	the entry has been removed and is not firing, on the thread that removed it
	or fired it. For a bad expression the result is 0, and _data_ is left alone.

RotaEntryId *rota_calendar_add_schedule*(RotaCalendar \*_calendar_, RotaSchedule \*_schedule_, RotaEntryFlags _flags_, RotaEntryFunc _func_, gpointer _data_, GDestroyNotify _destroy_)
	The same for a schedule, to which the entry takes its own reference.

bool *rota_calendar_remove*(RotaCalendar \*_calendar_, RotaEntryId _id_)
	Removes an entry, without waiting for a firing that is under way. False if
	there is no such entry.

void *rota_calendar_start*(RotaCalendar \*_calendar_)++
void *rota_calendar_stop*(RotaCalendar \*_calendar_)
	Start and stop firing. Either may be repeated. Slots that pass while the
	calendar is stopped are dropped.

RotaEntry \**rota_calendar_entries*(RotaCalendar \*_calendar_, size_t \*_count_)
	A snapshot of _count_ entries, soonest first, to be freed with *g_free*().
	Each has its _id_, the slot that it fires _next_ and the _previous_ one.
	*ROTA_NEVER* stands for none; while the calendar is stopped, no entry has a
	next slot.

# ERRORS

GQuark *rota_error_quark*(void)
	The domain of every GError from librota, also written *ROTA_ERROR*. The codes
	are *ROTA_ERROR_INVALID* for text or a value that is refused,
	*ROTA_ERROR_NOT_FOUND* for an unknown name, and *ROTA_ERROR_FAILED*.

# SEE ALSO

*rota*(1), *rota-plugin*(3), *timerfd_create*(2)

The guide _embedding.md_ in rota's documentation has whole programs.
