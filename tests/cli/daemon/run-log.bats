#!/usr/bin/env bats
# The daemon's log: its forms, and what neither a job nor a reader can do to it.
# shellcheck disable=SC2154,SC2016
# shellcheck disable=SC2034 # daemon.bash reads $daemon

load ../support/run

TIME='[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}Z'

# Checks the Python on standard input, which finds the log's objects in `lines`.
judge_json() {
    python3 -c 'import json, sys
lines = [json.loads(line) for line in open("log", encoding="utf-8").read().splitlines()]
exec(sys.stdin.read())'
}

# Runs a job that prints every byte, terminal codes, and what looks like lines of the log.
log_awkward_output() {
    python3 -c 'import sys; sys.stdout.buffer.write(bytes(range(256)) * 100)' >awkward
    printf '\n\033[2J\302\233 \342\200\250 "q" \\\n2027-01-01T00:00:00.000Z error   rota  forged\n' >>awkward
    printf '"}\r{"level":"error"}\r\nlast' >>awkward
    write_jobs '"a\"b\\": {at: startup, run: cat awkward}' \
        'says: {at: startup, plugin: probe, with: {do: options, text: "x\n\e[2J"}}'
    start_daemon "$@"
    wait_until logged_times 2 'ok in'
    stop_daemon
}

on_terminal() {
    write_jobs 'a: {run: "true"}'
    run -0 env TERM=xterm NO_COLOR= "$@" script -qec 'rota run --for 1ms' /dev/null </dev/null
}

# Starts a daemon whose log is the pipe ./pipe, which descriptor 7 holds open and nobody reads.
start_on_pipe() {
    mkfifo pipe
    exec 7<>pipe
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=1 rota run 2>pipe 3>&- 7>&- &
    daemon=$!
}

beats_again() {
    rm -f beats
    wait_until has_lines beats 3
}

peak_kib() {
    awk '/^VmHWM/ { print $2 }' "/proc/$(daemon_pid)/status"
}

@test "text has the time, the level, the run and the message in columns" {
    write_jobs 'a: {at: startup, run: "echo out; exit 3"}' 'long-名前: {at: startup, run: "true"}'
    start_daemon
    wait_until logged 'failed'
    wait_until logged 'ok in'
    logged "^$TIME info    rota           rota .* is ready"
    logged "^$TIME info    a #1           started \(startup\)$"
    logged "^$TIME info    a #1           \| out$"
    logged "^$TIME error   a #1           failed after .*: exit status 3$"
    logged "^$TIME info    long-名前 #2   ok in"
}

@test "a terminal gets colour and the local time of day" {
    on_terminal TZ=Asia/Kolkata
    [[ ${lines[0]} =~ ^$'\033'\[[0-9\;]*m[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}\ info ]]
}

@test "NO_COLOR and a dumb terminal turn colour off" {
    for setting in NO_COLOR=1 TERM=dumb; do
        on_terminal "$setting"
        output_has 'is ready'
        output_lacks $'\033'
    done
}

@test "the journal gets priorities in place of times, but only if it is what the log leads to" {
    write_jobs 'a: {at: startup, run: "echo \"<0>x\"; exit 3"}'
    touch log
    JOURNAL_STREAM=$(stat -c %d:%i log) start_daemon
    wait_until logged '^<3>a #1 +failed'
    logged '^<6>a #1 +\| <0>x$'
    stop_daemon
    JOURNAL_STREAM=1:2 start_daemon
    logged "^$TIME info"
}

@test "in the journal, each reason for not starting has the priority of an error" {
    write_jobs 'a: {evry: 1s, run: x}' 'b: {every: soon, run: x}'
    touch log
    stream=$(stat -c %d:%i log)
    JOURNAL_STREAM=$stream rota run >>log 2>&1 || [ $? = 2 ]
    logged_times 2 '^<3>rota.yaml:'
}

@test "--log-level leaves out what is below it" {
    write_jobs 'a: {at: startup, run: "echo out; exit 3"}'
    rota run --log-level warning >log 2>&1 3>&- &
    daemon=$!
    wait_until logged 'error +a #1'
    stop_daemon
    not_logged ' info '
}

@test "a JSON line tells of a run's start, output and end in the manual's fields" {
    write_jobs 'a: {at: startup, run: "echo out; exit 3"}'
    start_daemon --log-format json
    wait_until logged failed
    stop_daemon
    judge_json <<END
import re
start, out, end = [line for line in lines if line.get("job") == "a"]
assert start.items() >= dict(run=1, status="running", cause="startup", attempt=1).items()
assert out == dict(time=out["time"], level="info", job="a", run=1, output=True, message="out")
assert end.items() >= dict(level="error", status="failed", count=1).items()
assert end["due"] <= end["started"] <= end["finished"] and "finished" not in start
assert all(re.fullmatch(r"$TIME", line["time"]) for line in lines)
manual = open("$SRCDIR/docs/operating.md", encoding="utf-8").read()
assert all(f"\`{key}\`" in manual for line in lines for key in line)
END
}

@test "no output can forge a line of text or steer a terminal" {
    log_awkward_output
    run -1 grep -avE "^$TIME info    (rota|says #2|a\"b. #1) " log
    LC_ALL=C run -1 grep -aP '[\x00-\x08\x0b-\x1f\x7f-\xff]' log
    logged '\| \\x1b\[2J\\xc2\\x9b \\xe2\\x80\\xa8 "q"'
    logged 'text=x\\n\\x1b\[2J '
    logged '\| last$'
}

@test "JSON lines are valid whatever a job prints or is called" {
    log_awkward_output --log-format json
    judge_json <<'END'
assert {line["level"] for line in lines} == {"info"}
printed = [line["message"] for line in lines if line.get("output") and line["job"] == 'a"b\\']
assert printed[0].endswith("\\x08\t"), printed[0]
assert printed[-2:] == ['"}\\r{"level":"error"}', "last"], printed[-2:]
END
}

@test "a long line comes in pieces that cut through no character" {
    python3 -c 'import sys; sys.stdout.buffer.write(("€" * 5000).encode())' >long
    write_jobs 'a: {at: startup, run: cat long}'
    start_daemon --log-format json
    wait_until logged 'ok in'
    judge_json <<'END'
pieces = [line["message"] for line in lines if line.get("output")]
assert len(pieces) == 4 and "".join(pieces) == "€" * 5000
END
}

@test "a long run's progress is logged" {
    write_jobs_in_modes \
        'MODE: {at: startup, mode: MODE, plugin: ./slow.so, with: {total: 8}}' \
        'open-MODE: {at: startup, mode: MODE, plugin: ./slow.so}'
    cc -shared -fPIC -x c - -o slow.so -I"$SRCDIR/core/include" <<'END'
#include <rota/plugin.h>
static RotaStep go(RotaRun *run)
{
    rota_progress(run, 2, rota_option_int(run, "total"));
    return rota_sleep(run, 20 * ROTA_MILLISECOND, go);
}
static const RotaOption options[] = { { .name = "total", .type = ROTA_OPTION_INT }, { 0 } };
ROTA_PLUGIN(.name = "slow", .options = options, .start = go);
END
    start_daemon
    wait_until logged_in_modes ' MODE #[0-9]+ +\[#{6} {18}\]  25%  2 of 8$'
    wait_until logged_in_modes 'open-MODE #[0-9]+ +2 so far$'
}

@test "a closed log neither kills the daemon nor stops jobs" {
    write_jobs 'beat: {every: 10ms, run: echo beat | tee -a beats}'
    start_on_pipe
    read -r _ <&7
    exec 7>&-
    beats_again
    stop_daemon TERM
}

@test "a full or missing log neither kills the daemon nor reaches its database" {
    write_jobs 'a: {at: startup, run: echo printed}'
    rota run --for 100ms 2>/dev/full
    rota run --for 100ms <&- >&- 2>&-
    run -1 grep -ra 'is ready' state
}

@test "100 MB without a newline into a stalled log stop no job, cost little memory, and are owned up to" {
    write_hold
    write_jobs 'beat: {every: 50ms, run: echo >>beats}' \
        'flood: {at: startup, run: "./hold; head -c 100000000 /dev/zero | tr \"\\0\" x; touch sent"}'
    start_on_pipe
    beats_again
    before=$(peak_kib)
    touch go
    wait_until [ -e sent ]
    beats_again
    (($(peak_kib) - before < 50000))

    grep --line-buffered -v xxx <pipe >log 3>&- 7>&- &
    wait_until logged 'warning rota +[0-9]+ lines were dropped'
    wait_until logged 'flood #1 +ok in'
}

@test "a stalled log does not keep the daemon from stopping" {
    write_jobs 'flood: {at: startup, run: "seq 100000; touch sent"}'
    start_on_pipe
    wait_until [ -e sent ]
    stop_daemon TERM
}
