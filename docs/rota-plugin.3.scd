rota-plugin(3)

# NAME

rota-plugin - the interface between rota and a job plugin

# SYNOPSIS

```
#include <rota/plugin.h>

static RotaStep hello(RotaRun *run)
{
    rota_log(run, ROTA_LOG_INFO, "hello");
    return rota_done(run);
}

ROTA_PLUGIN(.name = "hello", .start = hello);
```

cc -shared -fPIC hello.c -o hello.so $(pkg-config --cflags --libs rota)

# DESCRIPTION

A plugin is a shared object that does the work of a job. One execution of a job is a run, known by an
opaque *RotaRun*. A run is a chain of steps: functions of type *RotaStepFunc*, which take the run
and return a *RotaStep* made by one of the functions under ENDING A STEP.

The steps of one run never overlap and stay on one thread; those of two runs may overlap. Call
these functions from a step or from *.cleanup*, on that thread. rota owns each pointer that it
returns, and keeps it valid until *.cleanup* has returned. Misuse, such as asking for an option
that is not declared or naming a null step, fails the run with a message that says so.

A *RotaDuration* counts nanoseconds in 64 bits. *ROTA_MILLISECOND*, *ROTA_SECOND*, *ROTA_MINUTE*,
*ROTA_HOUR* and *ROTA_DAY* are its units.

# DECLARING A PLUGIN

*ROTA_PLUGIN*(...) defines the exported *RotaPlugin* called *rota_plugin* from designated
initializers, with the linkage *ROTA_EXTERN*. It fills *.size* and *.option_size* itself. Only
*.name* is needed, with *.start*, *.next* or *.events*. C++ gives the fields in this order:

*.name*, *.summary*
	What jobs call the plugin, and one line for *rota plugins*.

*.options*
	An array of *RotaOption* that ends with a row of zeros.

*.state_size*
	The size of *rota_run_state*().

*.start*
	The first step.

*.check*
	A step that checks the options, and ends done or failed. It is called when the file is read, and
	before a run whose options come from a file or a variable.

*.stop*
	A step that takes the place of the pending one on a cancel, a timeout or a shutdown. It and the
	steps after it have the job's grace to finish.

*.cleanup*
	Called once for every run that started, unless its process died.

*.job_state_size*, *.close*
	The size of *rota_job_state*(), and the function that is given that memory before it is dropped.

*.load*
	Called once in each process, before any step. It returns NULL, or why the plugin cannot work.

*.checkpoint_version*
	Stored checkpoints of another version are discarded, except under *ROTA_PLUGIN_KEEPS_CHECKPOINT*.

*.flags*
	*ROTA_PLUGIN_BLOCKS*: steps may block, so the default mode is thread, and loop is refused.
	*ROTA_PLUGIN_KEEPS_CHECKPOINT*: the checkpoint outlives a success and a cancel. After a change
	of options or of *.checkpoint_version*, the job fails until *rota checkpoint* keeps or clears it.

*.next*
	Makes the plugin a schedule; see SCHEDULES.

*.events*
	The first step of a watcher; see EVENTS.

# ENDING A STEP

RotaStep *rota_done*(RotaRun \*run)
	The run has succeeded.

RotaStep *rota_fail*(RotaRun \*run, const char \*format, ...)
	The run has failed, with a message in the manner of *printf*(3).

RotaStep *rota_reject*(RotaRun \*run, const char \*option, const char \*format, ...)
	The same, for the fault of one option. From *.check*, the error points at that option's line.

RotaStep *rota_skip*(RotaRun \*run, const char \*format, ...)
	There was nothing to do. The run is *skipped*, and calls no job but those of *on-output*.

RotaStep *rota_give_up*(RotaRun \*run, const char \*format, ...)
	The run has failed, and is not tried again.

RotaStep *rota_defer*(RotaRun \*run, RotaDuration time)
	This attempt ends as *deferred*. After that time, across restarts and on any node, another begins
	at *.start*, with the same checkpoint, slot, params and results.

RotaStep *rota_checkpoint_sync*(RotaRun \*run, RotaStepFunc next)
	Go on with *next* when the checkpoint is on disk. If it cannot be stored, the run fails. Where
	nothing is stored, as in *rota once*, it goes on at once.

RotaStep *rota_suspend*(RotaRun \*run, RotaDuration timeout, RotaStepFunc next)
	Go on with *next* after *rota_wake*(), or after the timeout; a negative one is for ever. A wake
	that has come since the last suspension counts. Meanwhile, as between any two steps, the run's
	own thread-default *GMainContext* is iterated.

RotaWaker \**rota_waker*(RotaRun \*run)++
void *rota_wake*(RotaWaker \*waker)
	A name for the run, which needs no freeing; and its wake. Any thread or callback may call the
	second, harmlessly after the run's end.

RotaStep *rota_wait_any_child*(RotaRun \*run, RotaStepFunc next)
	Go on with *next* when any child has ended since this step began, or none is left running.

RotaStep *rota_yield*(RotaRun \*run, RotaStepFunc next)
	Go on with next at the run's next turn.

RotaStep *rota_sleep*(RotaRun \*run, RotaDuration time, RotaStepFunc next)
	Go on after that time.

RotaStep *rota_wait*(RotaRun \*run, const struct pollfd \*fds, size_t count, RotaDuration timeout, RotaStepFunc next)
	Go on when a descriptor is ready or the timeout has passed. A negative timeout never passes. The
	array is copied.

RotaStep *rota_wait_child*(RotaRun \*run, RotaChild \*child, RotaStepFunc next)
	Go on when the child has exited, and capture its output meanwhile.

# WITHIN A STEP

bool *rota_should_yield*(RotaRun \*run)
	Whether the slice is over or the run was asked to stop. It is cheap enough for an inner loop.

bool *rota_overdue*(RotaRun \*run)
	Whether this step began later than the job's priority allows.

int *rota_ready*(RotaRun \*run, int fd)
	The *poll*(2) events that the descriptor had when the last wait ended, or 0.

void *rota_log*(RotaRun \*run, RotaLogLevel level, const char \*format, ...)
	Logs at *ROTA_LOG_DEBUG*, *ROTA_LOG_INFO*, *ROTA_LOG_WARNING* or *ROTA_LOG_ERROR*.

void *rota_output*(RotaRun \*run, const void \*data, size_t size)
	Adds bytes to the run's output, as printing to standard output or error does. In thread mode,
	print through *stdout* and *stderr*: rota cannot tell which run wrote directly to their descriptors.

void *rota_progress*(RotaRun \*run, int64_t done, int64_t total)
	Reports progress in any unit. A total of 0 is an unknown one.

void *rota_result*(RotaRun \*run, const char \*name, const char \*value)
	Sets a result, for the history and the jobs that follow. The last value of a name stays. A name
	is like [a-z][a-z0-9\_]\*, and a value is UTF-8, in which secrets are masked. A run fails if it
	has more than 64, or more than 64 KiB with its params. A run that resumes keeps those that were
	set before its checkpoint. A child can set one too, through $ROTA_REPORT.

const char \**rota_run_info*(RotaRun \*run, const char \*key)
	A fact about the run, or NULL where it does not apply. The keys are job, run, attempt, due, date,
	timezone, cause, dir, node, fence, param.NAME and result.JOB.NAME. A follower has every result of its own
	leaders. A handler also has about.job, about.run, about.status, about.message, about.output,
	about.due and about.date. For a failure, lateness or a recovery it has failed.job and so on too.
	Any other key gives NULL, and a warning in the log that names the nearest one.

# OPTIONS

A *RotaOption* has these fields, in this order:

*.name*, *.type*
	The key under a job's "with", and a *RotaOptionType*.

*.fallback*
	The value when a job gives none, written as in YAML.

*.help*
	One line for *rota plugins*.

*.required*, *.secret*
	Whether a job must give it, and whether it is a secret: never shown, and masked in the run's
	messages and output.

*.choices*
	The only values allowed, ending with NULL.

*.hidden*
	For an option that may hold a secret among ordinary text, such as a request's headers.
	*rota status*, the API and the dashboard do not show its values, but they are not masked.

*.min*, *.max*
	The least and the greatest value of an integer, a number, a size or a duration, as text: "1",
	"10ms". A duration can be negative only if its *.min* is.

*.tuning*
	For an option that changes how the work is done, and not what it is, such as a batch's size.
	A checkpoint stays good when its value changes.

Each type has its own getter, which takes the run and the option's name. An option with no value
gives NULL, 0 or false; *rota_option_is_set*() says whether it has one.

*ROTA_OPTION_STRING*
	*rota_option_string*() returns the text.

*ROTA_OPTION_INT*
	*rota_option_int*() returns an int64_t.

*ROTA_OPTION_REAL*
	*rota_option_real*() returns a finite double.

*ROTA_OPTION_BOOL*
	*rota_option_bool*() returns a bool.

*ROTA_OPTION_DURATION*
	*rota_option_duration*() returns a RotaDuration.

*ROTA_OPTION_SIZE*
	*rota_option_size*() returns bytes, as an int64_t.

*ROTA_OPTION_PATH*
	*rota_option_path*() returns an absolute path; a job writes it relative to its YAML file.

*ROTA_OPTION_LIST*, *ROTA_OPTION_MAP*
	*rota_option_count*() returns the number of items. *rota_option_item*() and, for a map,
	*rota_option_key*() also take an index, and return text, or NULL past the end.

# MEMORY

void \**rota_run_state*(RotaRun \*run)
	Memory for this run alone, zeroed at its start.

void \**rota_job_state*(RotaRun \*run)
	Memory that passes from one run of a job to the next. Only one run has it at a time.
	It may be closed and zeroed between any two runs, so it suits a connection or a cache.
	It never passes to a run whose options have another {param:} or {result:} value.
	It is always closed after a run that was stopped.

void *rota_checkpoint_save*(RotaRun \*run, const void \*data, size_t size)
	Copies up to 1 MB, which is on disk within a second and at a clean stop.

const void \**rota_checkpoint_load*(RotaRun \*run, size_t \*size)
	What was last saved, by this run or by an earlier one that it continues; or NULL.

# CHILD PROCESSES

RotaChild \**rota_spawn*(RotaRun \*run, const RotaSpawn \*spec)
	Starts a child in a session of its own, or returns NULL. When the run is stopped or fails, the
	child and all that it has started get TERM, and KILL after the job's grace.
	It is an inline function that passes the size of the struct to *rota_spawn_sized*(),
	which bindings for other languages call.

const char \**rota_spawn_error*(RotaRun \*run)
	Why the last child could not start.

int *rota_child_status*(RotaRun \*run, RotaChild \*child)
	The status as *waitpid*(2) gives it, or -1 while the child runs.

RotaStep *rota_exec*(RotaRun \*run, const RotaSpawn \*spec, const int \*ok, size_t ok_count)
	Ends the last step: the rest of the run is this command. The run succeeds if the exit status is
	among *ok*, or is 0 if *ok_count* is. In loop mode the command goes on through a restart or a
	crash of the daemon, unless the plugin has *.stop* or *.cleanup*, has spawned a child or gives
	*.stdout_fd*. It is inline, and calls *rota_exec_sized*().

Of a *RotaSpawn* only *.argv* is needed:

*.argv*
	The program, which is looked up in the child's PATH, and its arguments, ending with NULL.

*.env*
	NAME=value texts to add to the environment, ending with NULL.

*.dir*
	Where it starts: by default the YAML file's folder, or the home of the user.

*.user*
	Whom it runs as, with their groups and a clean environment.

*.input*, *.input_size*
	Bytes for its standard input, which are copied.

*.nice*
	What to add to its niceness.

*.stdout_fd*
	A descriptor for its standard output, in place of the run's output.

# SCHEDULES

int64_t (\**.next*)(RotaRun \*run, int64_t after)
	Returns the first slot that is later than *after*, or INT64_MAX if there is none. Both count
	nanoseconds since 1970. A job names the plugin as "schedule: {plugin: NAME, with: {...}}".

rota asks about the past and the future, in any order, so the answer may depend only on *after*, the
options and the fact timezone. *.next* may read those, keep a cache in *rota_job_state*(), and call
*rota_fail*() or *rota_reject*(). What it logs or prints is dropped.

It is called in a helper process. If it fails, crashes, takes more than two seconds or gives a time
that is not later, the job fails. See schedule-plugins.md among rota's documents.

# EVENTS

A watcher is a chain of steps that begins at *.events*, and goes on while its job is in force. A job
names the plugin as "events: {plugin: NAME, with: {...}}".

RotaStep *rota_fire*(RotaRun \*run, const char \*key, const char \*const \*params, RotaStepFunc next)
	Ask for a run of the job, unless it has had that key; NULL is always new. *params* is NULL, or up
	to 64 NAME=value texts ending with NULL. Go on with *next* once the request is stored, and fewer
	than 1,000 are waiting.

A watcher's checkpoint is its cursor, and counts once the event of the step that saved it is stored.
One that fails or ends is started again from there, after a backoff. See events.md among rota's
documents.

# COMPATIBILITY

The header compiles as C99 and as C++20, where it turns off -Wmissing-field-initializers.
Structs carry their size and grow only at the end, and
functions are versioned, so a built plugin loads in every later release. The daemon loads a
private copy of the file, so $ORIGIN does not lead to the plugin's folder.

# SEE ALSO

*librota*(3), and the tutorial plugins.md among rota's documents.
