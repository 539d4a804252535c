rota(1)

# NAME

rota - run the jobs of a YAML file on their schedules

# SYNOPSIS

*rota* _COMMAND_ [_ARGUMENT_...] [_OPTION_...]

# DESCRIPTION

A job is a command or a plugin, with the times at which it runs and what happens when it is slow or
fails. *rota.yaml*(5) describes the file that lists them. *rota run* is the daemon. The other
commands examine a file, or control its daemon, which they find through the state folder.

# OPTIONS

Options may stand before or after the arguments.

*-f*, *--file* _FILE_
	The YAML file. See FILES for the default.

*--state* _DIR_
	The state folder, for *run* and the commands that talk to a daemon.

*--json*
	Print JSON, for the commands that list things or talk to a daemon.

*-h*, *--help*
	List the commands, or one command's options.

*-V*, *--version*
	Print the version.

# THE DAEMON

## run [FILE]

Run the jobs in the foreground, and log to standard error. If the file has any error, no job
starts. With *--state none* nothing is kept, and there is no control socket.

The process becomes a supervisor, which holds the commands. Its child is the daemon, and is replaced
if it crashes.

*--for* _DURATION_
	Stop after this long, and print a summary for each job.

*--watch*
	Reload when the file, an include or a plugin changes.

*--web* [_ADDRESS_:]_PORT_
	Serve the dashboard, the API and the metrics; on loopback unless an address is given.

*--log-format* *text*|*json*
	Aligned text, the default, or a JSON object a line.

*--log-level* _LEVEL_
	The lowest level that is logged: *debug*, *info* (the default), *warning* or *error*.

*--node* _NAME_
	This node's name in its cluster, which runs see as ROTA_NODE. The default is the host's name.

*--label* _LABEL_
	Lets this node take the jobs whose *nodes* ask for the label. It may be repeated.

# COMMANDS THAT TALK TO A DAEMON

## status [JOB]

Show each job's next run, last outcome and progress, or one job in detail. For a follower that
includes the leaders that it waits for, and what to type if they will not run. The last run's
processor time and peak memory are shown too, where they are known.

## history [JOB]

List past runs, newest first. It also works while the daemon is down.

*-n*, *--limit* _COUNT_
	Only the newest so many. The default is 20, or all with *--json*.

*--status* _STATUS_,...
	Only runs with one of these: *running*, *ok*, *failed*, *timeout*, *cancelled*, *interrupted*,
	*skipped*, *missed*, *deferred*.

*--from* _TIME_, *--until* _TIME_
	Only runs that were due in this range, which includes both ends. A date includes its whole
	day, in the zone of each run's slot.

*--due* _SLOT_
	Only runs for this slot, or for this date.

*--usage*
	Also show each run's processor time and peak memory, or *-* where they are not known. With
	*--json* a run always has them, as *cpu_seconds* and *peak_memory* (in bytes).

## logs JOB

Print the output of the current run, or else of the last. It also works while the daemon is
down.

*--follow*
	Go on printing, through the job's later runs too.

*--run* _ID_
	This run alone.

*--due* _SLOT_
	The newest run for this slot, or for this date.

## trigger JOB

Run a job now, even if it is paused. The status is 1 if its *overlap* skips the run. If the
job's latest slot has failed, the run is for that slot.

*--set* _NAME_=_VALUE_
	Give a param this value. It may be repeated.

*--due* _SLOT_
	Run the job for this slot, and its followers after it. A date stands for the job's one slot on
	that day.

*--key* _TEXT_
	If an earlier request had this key, start nothing, and answer with its run.
	It is an error if that had another *--due* or other params.

*--wait*
	Wait for the run and its retries, and fail unless it succeeds.

*--wait-all*
	Wait for its followers too, and fail if one of them fails, is skipped or cannot run.

## backfill JOB

Run a job, and its followers after it, for each past slot in a range that has not succeeded, oldest
first. The job's own schedule goes on. A backfill outlasts a restart, and *rota cancel* ends it.

*--from* _TIME_, *--until* _TIME_
	The range, of at most 10,000 slots. Both ends are included, and a date stands for its whole day
	in the zone of the job's slots.

*--again*
	Also run the slots that have succeeded, or whose history is gone.

*--set* _NAME_=_VALUE_
	Give each run this param. It may be repeated.

*--dry-run*
	List the slots, and run nothing.

*--wait*
	Show progress until the last slot's followers have ended, even across a restart of the daemon.
	Fail if any run did not succeed, or the backfill was cancelled.

## cancel JOB

Stop a job's runs, drop those that wait, and end its backfill.

*--run* _ID_
	Stop that run alone.

## pause JOB...

Keep a job from starting by itself, and hold back its retries and the runs that wait, except
those that were triggered. The pause outlasts a restart.

*--all*
	Every job, in place of names, but for those that are only handlers or have a longer pause.

*--for* _DURATION_
	Resume after this long.

*--reason* _TEXT_
	Why, for *rota status* to show.

## resume JOB...

Let paused jobs start again. The slots that passed meanwhile are not caught up.

*--all*
	Every job, in place of names.

## checkpoint JOB

Show a job's checkpoint. If its plugin keeps the checkpoint from run to run, a change of options
makes the job fail until you give one of these:

*--keep*
	The checkpoint still suits the job: go on from it.

*--clear*
	Discard it, so that the next run starts from the beginning.

## reload

Have the daemon read its file again, and print what changed. A bad file leaves the old one in force.

## restart

Replace the daemon with the installed one, and wait until that is ready. Commands and runs in
process mode go on. Runs inside the daemon resume from their checkpoints, or get *drain* while
slots go on starting. A bad file is refused before anything is stopped.

## nodes

List the nodes of the daemon's cluster: each one's state, labels and running runs, and whether its
file differs from this daemon's.

## web

Print a link that signs in to the daemon's dashboard.

*--token*
	Print the token alone, for the API.

## trace

Record the daemon's slices, steps and waits in the Trace Event format, which Perfetto opens. The
trace goes to standard output, or to a new file if that is a terminal.

*--for* _DURATION_
	How long to record. The default is 5s.

# COMMANDS THAT NEED NO DAEMON

## check [FILE]

Print every error of a file, or else each job's schedule in words and its next run.

## once JOB

Run one job now, in this process, with nothing stored. rota prints the job's output and
results, and fails if the job does. The run is not retried, and starts no other job.

*--set* _NAME_=_VALUE_
	Give a param this value. It may be repeated.

*--result* _JOB_._NAME_=_VALUE_
	Give the run this as the result of a job above it. It may be repeated.

*--due* _SLOT_
	Run it for this slot, or for its one slot on this date.

*--yield-always*
	Make every *rota_should_yield*() true.

*-v*, *--verbose*
	Also show the plugin's debug messages.

## test JOB

Run a job undisturbed, and then with yields, with restarts from its checkpoints, with stops and in
each mode. Print TAP. Fail if an outcome or a result differs from the first run's, or if a run
crashes or leaves a descriptor or a process. Sleeps and deferrals take no time. The job's effects
are real. *--set*, *--result* and *--due* are as for *once*.

*--before* _COMMAND_
	Run this shell command before each run, to reset its effects.

*--samples* _N_
	Try at most so many checkpoints, and so many steps. The default is 25.

*--seed* _N_
	Pick the same samples as the test that printed this seed.

*-v*, *--verbose*
	Show what each run logs and prints, on standard error.

## next EXPRESSION

Print the coming times of a cron expression, one RFC 3339 instant a line.

*--tz* _ZONE_
	The time zone. The default is *TZ*, then the machine's.

*--from* _INSTANT_
	Start after this instant, and not now.

*-n*, *--count* _COUNT_
	How many to print. The default is 5.

*--utc*
	Print them in UTC.

## agenda [FILE]

List a file's coming runs in order.

*--from* _INSTANT_
	Start after this instant, and not now.

*--for* _DURATION_
	How far ahead to list. The default is 24h.

*--all*
	List every run. Without it, a job that has more than 100,000 shows only its first ten.

## import FILE...

Print the jobs of crontabs, anacrontabs or systemd timers as YAML.

*--from* *cron*|*cronie*|*busybox*|*supercronic*|*anacron*|*systemd*
	Whose files they are. The default is the cron of this machine's distribution.

*--system*
	Each line names a user, as in _/etc/crontab_.

## plugins [NAME]

List the plugins, or show the options of one.

## new-plugin NAME

Write the folder of a new plugin, ready to build and test.

*--kind* job|schedule|events
	Whether it does a job's work, which is the default, says when a job runs, or watches for events.

# SIGNALS

*SIGTERM*
	The daemon starts no more runs, except failure handlers. Running jobs get the file's *drain* to
	finish, and are then stopped, each within its *grace*.

*SIGINT*, or a second *SIGTERM*
	The daemon stops running jobs without the drain. At a third such signal rota kills them, and
	exits at once.

*SIGHUP*
	The daemon reloads its file.

# EXIT STATUS

0 if all went well, 1 if the job or the request failed, and 2 for bad usage or a bad file.

# ENVIRONMENT

*ROTA_FILE*, *ROTA_STATE*
	The defaults of *--file* and *--state*.

*ROTA_PLUGIN_PATH*
	Folders to search for plugins, with colons between.

*TZ*
	The zone of schedules that name none.

*NO_COLOR*
	Turns colour off, unless it is empty.

*NOTIFY_SOCKET*, *WATCHDOG_USEC*, *WATCHDOG_PID*, *JOURNAL_STREAM*
	As systemd sets them.

# FILES

_./rota.yaml_, _$XDG_CONFIG_HOME/rota/rota.yaml_, _SYSCONFDIR/rota/rota.yaml_
	Where the YAML file is looked for, in this order. The last is the system's.

_LOCALSTATEDIR/lib/rota_
	The state folder of the system's file.

_$XDG_STATE_HOME/rota/_
	Holds the state folder of any other file, named after its path.

SYSCONFDIR and LOCALSTATEDIR are chosen when rota is built: in a package, _/etc_ and _/var_.

# SEE ALSO

*rota.yaml*(5), *rota-plugin*(3), *librota*(3), and the manual in _share/doc/rota_ under the prefix.
