#!/usr/bin/env bats
# How signals stop the daemon, and what they mean for its runs.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031

load ../support/run

# Starts a daemon with this drain, a held command in each mode, and a job that is always due.
hold_in_every_mode() {
    write_hold
    write_jobs_in_modes "MODE: {at: startup, mode: MODE, run: ./hold}"
    printf '%s\n' '  beat: {every: 10ms, plugin: probe, with: {do: nothing}}' "drain: $1" >>rota.yaml
    start_daemon
    wait_until logged_in_modes 'MODE #[0-9]+ +\| holding'
}

were_interrupted() {
    logged_in_modes 'warning MODE #[0-9]+ +interrupted after .*: the daemon stopped'
}

signal() {
    kill "-$1" "$daemon"
    wait_until has_taken_signals
}

@test "after SIGTERM nothing new starts, and running jobs finish in peace" {
    hold_in_every_mode 1h
    kill -TERM "$daemon"
    wait_until logged 'stopping; running jobs have 1h to finish'
    touch go
    await_daemon
    logged_in_modes 'MODE #[0-9]+ +ok in'
    sed -i '1,/stopping;/d' log
    not_logged started
}

@test "what outlasts the drain is stopped" {
    hold_in_every_mode 100ms
    stop_daemon TERM
    were_interrupted
}

@test "a command that ignores TERM is killed after its grace" {
    write_hold
    write_jobs_in_modes \
        'MODE: {at: startup, mode: MODE, grace: 100ms, run: "trap \"\" TERM; echo $$ >MODE; ./hold"}'
    start_daemon
    wait_until logged_in_modes 'MODE #[0-9]+ +\| holding'
    stop_daemon
    were_interrupted
    for mode in "${MODES[@]}"; do
        is_gone "$(<"$mode")"
    done
}

@test "a command may use its grace to tidy up" {
    write_hold
    write_jobs 'tidy: {at: startup, grace: 1h, run: "trap \"sleep 0.2; echo tidied\" TERM; ./hold"}'
    start_daemon
    wait_until logged holding
    stop_daemon
    logged '\| tidied'
}

@test "SIGINT skips the drain" {
    hold_in_every_mode 1h
    stop_daemon INT
    were_interrupted
}

@test "a second SIGTERM skips the rest of the drain" {
    hold_in_every_mode 1h
    signal TERM
    stop_daemon TERM
    were_interrupted
}

@test "the end of --for skips the drain" {
    write_hold
    write_jobs 'long: {at: startup, run: ./hold}'
    echo 'drain: 1h' >>rota.yaml
    timeout 60 rota run --for 1s --state none >log 2>&1
    logged 'long #1 +interrupted'
}

@test "a step that holds the loop is logged while it does, and a third signal ends the daemon" {
    write_jobs 'stuck: {at: startup, plugin: rogue, with: {do: block}}'
    start_daemon
    wait_until logged 'warning stuck #1 +a step has held the main loop'
    signal TERM
    signal INT
    kill -INT "$daemon"
    daemon_exits_with 1
}

@test "a third signal ends a daemon that hangs while it reads its file" {
    cc -shared -fPIC -x c - -o slow.so -I"$SRCDIR/core/include" <<'END'
#include <fcntl.h>
#include <rota/plugin.h>
#include <unistd.h>
static const char *load(void) { creat("loading", 0600); sleep(100); return NULL; }
ROTA_PLUGIN(.name = "slow", .start = rota_done, .load = load);
END
    write_jobs 'slow: {plugin: ./slow.so}'
    rota run >log 2>&1 3>&- &
    daemon=$!
    wait_until [ -e loading ]
    signal INT
    signal INT
    kill -INT "$daemon"
    daemon_exits_with 1
}

@test "a thread that never returns is left behind, with status 1 and a summary" {
    write_jobs 'stuck: {at: startup, mode: thread, grace: 0, plugin: rogue, with: {do: block}}'
    start_daemon --for 1h
    wait_until logged blocking
    kill -INT "$daemon"
    daemon_exits_with 1
    logged 'error +stuck #1 +it does not stop'
    logged '^JOB '
}

@test "SIGHUP reloads, and does not count as a signal to stop" {
    write_jobs 'a: {run: "true"}'
    start_daemon
    for count in 1 2 3; do
        kill -HUP "$daemon"
        wait_until logged_times "$count" reloaded
    done
    stop_daemon TERM
    logged 'stopping; running jobs have 1m'
}

# glibc's posix_spawn leaves its own two real-time signals, 32 and 33, ignored.
@test "commands and helpers start with no signal blocked or ignored, whatever the daemon inherited" {
    local show='run: [grep, -E, "^Sig(Blk|Ign)", /proc/self/status]'
    write_jobs_in_modes "MODE: {at: startup, mode: MODE, $show}" \
        "nice-MODE: {at: startup, mode: MODE, nice: 1, $show}"
    # The helper is still inside posix_spawn, which blocks every signal, when its child begins.
    echo 'until grep -E "^SigBlk:.0{16}" "/proc/$PPID/status"; do sleep 0.01; done' >of-parent
    echo '  helper: {at: startup, mode: process, run: [sh, of-parent]}' >>rota.yaml
    : >log
    env --ignore-signal=USR1,QUIT,INT,TERM,CHLD --block-signal=USR2 rota run >>log 2>&1 3>&- &
    daemon=$!
    wait_until logged_times 7 'ok in'
    logged_times 7 'SigBlk:.0{16}$'
    logged_times 6 'SigIgn:.0{7}[01][08]0{7}$'
    stop_daemon TERM
}
