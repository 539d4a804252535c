rota.yaml(5)

# NAME

rota.yaml - the jobs that rota runs

# DESCRIPTION

This file lists rota's jobs: when each runs, what it runs, and what happens when it is slow or fails.
See EXAMPLE below, and use *rota check* to see what a file means.

The file is one YAML document. An unknown or repeated key is an error, and a key that begins with
*x-* is ignored, so that it can hold an anchor. Paths are relative to the file. A duration needs its
unit: *ms*, *s*, *m*, *h*, *d* or *w*. Defaults stand in brackets below.

Where an option or a variable takes text, {*file*: _PATH_} and {*env*: _NAME_} fetch it at each run
and keep it secret. rota never expands $VAR itself.

{*param*: _NAME_} stands for a param of the run, and {*result*: _JOB_._NAME_} for a result of a job
above it. They are not secret. They may not be a shell command, a program, *shell*, *user*,
*env-file*, or a variable such as PATH.

# TOP-LEVEL KEYS

*jobs*
	A map from each job's name to its keys.

*defaults*
	Job keys for the jobs that do not set them. Only *env* merges with a job's own.

*timezone*
	The zone of the file's schedules [*TZ*, then the machine's].

*pools*
	A map from a pool's name to how many of its runs may run at once.

*max-running*
	How many runs of all jobs may run at once [what the descriptor limit allows]. The last
	quarter is reserved for jobs that have nothing running.

*plugins*, *plugin-path*
	Plugins to load, as paths or names, and folders to search for names.

*include*
	More files, as paths or globs.

*drain*
	How long running jobs get to finish after SIGTERM [1m].

*history*
	How much history each job keeps. *runs* [1000] is the number of failed runs, and also of other
	runs. Runs older than *age* [90d] are removed. *output* [64KiB] limits the output of each.

*web*
	The dashboard, the API and the metrics: *listen* (a port, or ADDRESS:PORT), *token-file*,
	*public-metrics* [false], *hosts*, *tls-certificate* and *tls-key*. *tokens* maps names to
	further tokens, each with its *file*, its *access* (read, trigger or all) [read], and the only
	*jobs* that it sees.

*cluster*
	Shares the jobs with other machines through the PostgreSQL database at *url*. A node that is
	silent for a *lease* [30s] loses its runs to others.

# WHEN A JOB RUNS

With none of the first five keys, a job runs only when it is asked for.

*schedule*
	A cron expression, or a list. Five fields are minute, hour, day, month and weekday; six put the
	second first, and seven add the year. @hourly, @daily, @weekly, @monthly and @yearly work too.
	In place of an expression, {plugin: NAME, with: {...}} has a plugin such as sun or ical say when.

*every*
	An interval. A slow run does not shift the later ones.

*at*
	An instant; *startup*, each time *rota run* starts; or *boot*, each time the machine does.

*after*
	Jobs. This one runs once for each round in which all of them have succeeded.

*events*
	{plugin: NAME, with: {...}} has a plugin such as files watch for events. Each gets one run, in
	order, with its params.

*except*
	A list of weekdays (sat), dates and ranges (2031-12-24..2032-01-02, 22:00..06:00), files that
	end in .ics, and schedule plugins. Slots in them are left out.

*shift*
	With earlier or later, such a slot moves to the nearest day that is left [none].

*from*, *until*
	The first and the last date or instant that may have a slot. *every* counts from *from*.

*delay*
	The wait before the first *every* run, or before a *startup* or *boot* run.

*jitter*
	Start late by a fixed amount of up to this much [0].

*timezone*
	The zone of this job's *schedule* and *at* [the file's].

*enabled*
	With false, the job does not run by itself, and its retries and waiting runs are held [true].

# WHAT A JOB RUNS

*description*
	Your own words about the job.

*params*
	The values that a run may be given: a map from each name to its default, or to *default*,
	*choices* and *pattern*. One with no default is required. Without *choices* or *pattern*, a
	value is one plain word or relative path.

*plugin*, *with*
	A plugin's name or path, and its options, which *rota plugins* lists.

*run*
	A command, in place of a plugin. Text goes to the shell; a list is a program and its arguments.

*if*
	A command that runs first, with the job's environment and user. With a status from 1 to 125 the
	run is skipped; with 0 it goes on, and with anything else it fails.

These keys go with *run*:

*env*
	A map of variables to add. rota adds ROTA_JOB, ROTA_RUN, ROTA_ATTEMPT, ROTA_DUE, ROTA_DATE,
	ROTA_CAUSE and ROTA_PARAM_NAME, among others. A command sets a result by writing the line
	"result NAME=VALUE" to the file $ROTA_REPORT.

*env-file*
	A file of NAME=value lines, or a list of them, read at each run as EnvironmentFile= is in
	*systemd.exec*(5). A later file wins, and *env* wins over all. A path may have wildcards in its
	last part, and *-* before it if the file may be missing. A file may have 1 MiB and 1,000
	variables. A value is masked in the run's output if its name is like PASSWORD, TOKEN or KEY, or
	if it has 8 characters or more and is no path, locale or zone.

*dir*
	Where the command starts [the file's folder].

*user*
	Run as this user, in their home and with a clean environment.

*shell*
	The shell, or all the words before the command. Without it, text runs by *bash -eo pipefail*,
	so the first command that fails ends the run.

*stdin*
	Text for standard input.

*nice*
	What is added to the niceness.

*ok-exit*
	The exit statuses that count as success [0].

# HOW RUNS ARE TREATED

*priority*
	immediate, high, normal, low or idle [normal]. It is an order, not a share of the processor.

*mode*
	Where a plugin's steps execute: loop, thread or process [loop].

*timeout*, *grace*
	How long each attempt may take [none], and how long it then gets to stop [10s].

*overlap*
	If the job is due while it still runs: skip, queue, replace or allow [skip; with *after*, queue].

*pool*
	The pool whose limit its runs count against.

*retry*
	*attempts* [1] is the number of attempts, the first included. The second comes after *delay* [10s].
	Each further wait is multiplied by *backoff* [2], up to *max-delay* [1h].

*limits*
	What the processes of one run may use together: *memory* (a size), *cpu* (a percentage of one
	processor) and *processes* (threads count too). It is for commands and *mode: process*. A run that
	needs more memory is killed whole, and says so. Limits need a cgroup (v2) that is delegated to rota,
	as by *Delegate=yes* in its unit; rota.service has that. Without one the daemon refuses the file, and
	*rota once* the job.

*catch-up*
	Which slots still run after downtime or a suspend: none, latest or all [none].

*on-failure*
	Jobs to run when the last attempt fails, times out or is interrupted, or slots were missed.

*on-success*, *on-output*
	Jobs to run when a run has succeeded, or has printed anything.

*warn-after*, *expect-success*
	The job is late while a run lasts longer than the first, or after the second without a success.

*on-late*
	Jobs to run when it becomes late [those of *on-failure*].

*notify*
	Call the *on-failure* jobs always, or only on a change: the first failure, and recovery [always].

*nodes*
	Where in a cluster it runs: any, all, or a list of labels [any].

# SEE ALSO

*rota*(1). _configuration.md_, _schedules.md_, _runs.md_ and _values.md_, in _share/doc/rota_ under
the prefix, have the details.

# EXAMPLE

```
jobs:
  dump:
    schedule: "30 2 * * *"
    run: [pg_dump, --file, /srv/dumps/shop.sql, shop]
    retry: {attempts: 3, delay: 1m}
    on-failure: [alert]

  alert:
    run: logger "$ROTA_ABOUT_JOB ended as $ROTA_ABOUT_STATUS"
```
