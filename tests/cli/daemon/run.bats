#!/usr/bin/env bats
# rota run, from its command line to its summary.
# shellcheck disable=SC2154,SC2016

load ../support/run

# Checks that the daemon refuses a file with this second job, and that the first never starts.
refuses_job() {
    write_jobs 'first: {at: startup, run: touch started}' "$1"
    run -2 rota run --for 10s
    output_has "${@:2}"
    [[ ! -e started && ! -e state ]]
}

count_switches() {
    cat /proc/{"$daemon","$(daemon_pid)"}/task/*/status | awk '/ctxt_switches/ { sum += $2 } END { print sum }'
}

# Whether no thread runs for a while. ROTA_TEST_IDLE sets the seconds.
stays_asleep() {
    local before
    before=$(count_switches)
    sleep "${ROTA_TEST_IDLE:-2}"
    (($(count_switches) == before))
}

sleeps_once_jobs_have_run() {
    write_jobs_in_modes 'MODE: {at: startup, every: 1d, timeout: 1h, mode: MODE, run: echo hello}'
    start_daemon "$@"
    wait_until logged_in_modes 'MODE #[0-9]+ +ok in'
    wait_until stays_asleep
}

@test "--for stops the daemon, and prints a row for each job on standard output" {
    write_jobs 'never: {every: 1d, run: "true"}' 'other: {run: "true"}'
    run -0 --separate-stderr rota run --for 50ms
    [[ $stderr == *'is ready: 2 jobs from rota.yaml, state in '*'stopping now'*stopped ]]
    [ "$output" = "JOB    RUNS  OK  FAILED  STOPPED  NOT RUN  MEAN TIME  WORST DELAY
never  0     0   0       0        0        -          -
other  0     0   0       0        0        -          -" ]
}

@test "the summary follows the log, and counts each way in which a run can end" {
    write_hold
    write_jobs 'good: {at: startup, run: "true"}' \
        'bad: {at: startup, run: "false", retry: {attempts: 2, delay: 1ms}}' \
        'long: {every: 20ms, run: ./hold}'
    start_daemon --for 1h
    wait_until logged 'good .* ok in'
    wait_until logged 'error +bad .* failed'
    wait_until logged 'long .* holding'
    wait_until logged 'long .* skipped'
    stop_daemon
    run tail -n 5 log
    [[ ${lines[0]} == *' stopped' ]]
    [[ ${lines[2]} =~ ^good\ +1\ +1\ +0\ +0\ +0\ +[0-9.]+m?s\ +-$ ]]
    [[ ${lines[3]} =~ ^bad\ +2\ +0\ +2\ +0\ +0\  ]]
    [[ ${lines[4]} =~ ^long\ +1\ +0\ +0\ +1\ +[1-9][0-9]*\ +[0-9.]+m?s\ +[0-9.]+m?s?$ ]]
}

@test "a job's name in place of a file is answered with rota once, even if a folder has that name" {
    write_jobs 'backup: {run: "true"}'
    mkdir backup
    run -2 rota run backup
    output_has 'did you mean `rota once backup`?'
    run -2 rota run db.dump
    output_has 'did you mean `rota once db.dump`?'
    run -2 rota run gone.yaml
    output_has gone.yaml 'No such file'
    output_lacks once
}

@test "a bad flag is refused" {
    write_jobs 'a: {run: "true"}'
    run -2 rota run --for 10
    output_has --for unit
    run -2 rota run --log-format xml
    output_has '"xml" is not one of text, json'
    run -2 rota run --log-level loud
    output_has '"loud" is not one of debug, info, warning, error'
}

@test "a bad file gets its place, its cause and status 2, and no job starts" {
    refuses_job 'b: {run: [x}' rota.yaml:3:
    refuses_job 'b: {run: x, shedule: "@daily"}' rota.yaml:3:15: 'did you mean "schedule"?'
    refuses_job 'b: {plugin: probe, with: {do: x, txet: y}}' rota.yaml:3:36: 'did you mean "text"?'
    refuses_job 'b: {run: x, timeout: [1]}' rota.yaml:3:24: 'this is a list'
    refuses_job 'b: {run: x, schedule: "61 * * * *"}' rota.yaml:3: minute
    refuses_job 'b: {run: x, timezone: Europe/Berln}' rota.yaml:3:25: Europe/Berlin
}

@test "a bad plugin gets its place, its cause and status 2, and no job starts" {
    echo text >text.so
    cc -shared -fPIC -x c - -o plain.so <<<'int answer = 42;'
    cc -shared -fPIC -x c - -o newer.so -I"$SRCDIR/core/include" <<'END'
#include <rota/plugin.h>
static RotaStep start(RotaRun *run) { return rota_done(run); }
ROTA_PLUGIN(.name = "newer", .start = start, .flags = 1u << 30);
END
    refuses_job 'b: {plugin: exce}' rota.yaml:3:15: 'did you mean "exec"?'
    refuses_job 'b: {plugin: ./text.so}' rota.yaml:3:15: 'shared object'
    refuses_job 'b: {plugin: ./plain.so}' rota.yaml:3:15: ROTA_PLUGIN
    refuses_job 'b: {plugin: ./newer.so}' rota.yaml:3:15: 'needs a newer rota'
}

@test "a job that fails or crashes stops neither the daemon nor another job" {
    write_jobs 'beat: {every: 20ms, run: "true"}' 'missing: {every: 20ms, run: [./gone]}' \
        'crash: {every: 20ms, mode: process, plugin: rogue, with: {do: segfault}}'
    start_daemon
    wait_until logged_times 3 'error +crash .*SIGSEGV'
    wait_until logged_times 3 'error +missing .*gone'
    : >log
    wait_until logged 'beat .* ok in'
}

@test "an idle daemon wakes none of its threads" {
    sleeps_once_jobs_have_run
}

@test "an idle daemon without a state folder wakes none of its threads" {
    sleeps_once_jobs_have_run --state none
}

@test "the example's heartbeat beats beside its checksum, and it ends with no error" {
    mkdir conf
    cp "$SRCDIR/conf/example.yaml" conf
    start_daemon conf/example.yaml --for 1h --state none
    wait_until logged 'checksum #[0-9]+ +(\[[# ]+\] +[0-9]+%|ok in)'
    wait_until logged 'heartbeat #[0-9]+ +\| tick'
    stop_daemon
    not_logged 'Z error '
    logged '^checksum +1 +[01] +0 '
    [ "$(echo conf/* home/* home/.[!.]*)" = 'conf/example.yaml conf/scratch home/* home/.[!.]*' ]
}
