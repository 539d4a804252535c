#!/usr/bin/env bats
# The daemon among its neighbours: as PID 1, under systemd, as root, and short of descriptors.
# shellcheck disable=SC2154,SC2016

load ../support/run

teardown() {
    touch go
    [ -z "${listener:-}" ] || kill "$listener"
    [ -z "${init:-}" ] || kill -KILL "$init" 2>/dev/null || true
    [ -z "${init:-}" ] || await_daemon || true
    end_daemon
}

# $daemon is then unshare, which passes on the exit status of $init.
start_as_init() {
    needs_namespaces
    : >log
    "${contain[@]}" rota run >>log 2>&1 3>&- &
    daemon=$!
    wait_until ready_or_gone
    init=$(child_of "$daemon")
}

# Unlike start_daemon, it does not wait.
launch_daemon() {
    rota run >log 2>&1 3>&- &
    daemon=$!
}

listen_as_systemd() {
    export NOTIFY_SOCKET=$1
    python3 "$SRCDIR/tests/servers/notify.py" "$1" >told 3>&- &
    listener=$!
    wait_until has_lines told 1
}

told_times() {
    (($(grep -c "$2" told) >= $1))
}

is_told_to_wait_for_stop() {
    sed -n '/STOPPING/,$p' told | grep -q EXTEND
}

@test "as PID 1 it reaps orphans, and still reports true exit statuses" {
    cat >abandon <<'END'
for i in 1 2 3 4 5; do (sleep 0.0$i & echo $! >>orphans.$$); done
for pid in $(cat orphans.$$); do while [ -e /proc/$pid ]; do sleep 0.02; done; done
exit 7
END
    write_jobs_in_modes 'MODE: {at: startup, mode: MODE, run: [sh, abandon]}'
    start_as_init
    wait_until logged_in_modes 'MODE #[0-9]+ +failed after .*: exit status 7$'
}

@test "as PID 1 it passes on each signal once" {
    write_hold
    write_jobs 'long: {at: startup, run: ./hold}'
    start_as_init
    wait_until logged holding
    kill -HUP "$init"
    wait_until logged reloaded
    kill -TERM "$init"
    wait_until logged 'stopping; running jobs have'
    touch go
    daemon_exits_with 0
    logged 'long #1 +ok in'
}

@test "as PID 1 it exits with the daemon's status" {
    write_jobs 'a: {run: "true"}'
    start_as_init
    kill -KILL "$(child_of "$init")"
    daemon_exits_with 137
    run -2 "${contain[@]}" rota run gone.yaml
}

@test "systemd is told of readiness, of each reload good or bad, and to wait for the stop" {
    write_hold
    write_jobs 'long: {at: startup, run: ./hold}'
    listen_as_systemd "$PWD/notify"
    start_daemon
    wait_until logged holding
    kill -HUP "$daemon"
    wait_until told_times 2 READY
    echo broken >rota.yaml
    kill -HUP "$daemon"
    wait_until told_times 3 READY
    kill -TERM "$daemon"
    wait_until is_told_to_wait_for_stop
    touch go
    await_daemon
    run sed -E '1d; 2,/STOPPING/{/EXTEND/d}; s/USEC=[0-9]+/USEC/; /EXTEND/q' told
    [ "${lines[*]}" = "READY=1 RELOADING=1 MONOTONIC_USEC READY=1 RELOADING=1 MONOTONIC_USEC READY=1 \
STOPPING=1 EXTEND_TIMEOUT_USEC" ]
}

@test "systemd is asked to wait for a slow start, and for a slow reload" {
    cc -shared -fPIC -x c - -I"$SRCDIR/core/include" -o slow.so <<'END'
#include <rota/plugin.h>
#include <unistd.h>
static RotaStep check(RotaRun *run)
{
    while (access("go", F_OK) != 0)
        usleep(10000);
    return rota_done(run);
}
ROTA_PLUGIN(.name = "slow", .start = rota_done, .check = check);
END
    write_jobs 'a: {plugin: ./slow.so}'
    listen_as_systemd "$PWD/notify"
    launch_daemon
    wait_until told_times 1 EXTEND_TIMEOUT_USEC=60000000
    run -1 grep READY told
    touch go
    wait_until told_times 1 READY

    rm go
    asked=$(grep -c EXTEND told)
    write_jobs 'b: {plugin: ./slow.so}'
    kill -HUP "$daemon"
    wait_until told_times $((asked + 1)) EXTEND
    touch go
    wait_until told_times 2 READY
}

@test "the watchdog is fed over an abstract socket, and a daemon whose loop is stuck is replaced" {
    write_hold
    write_jobs 'long: {at: startup, run: ./hold}' 'stuck: {plugin: rogue, with: {do: block}}'
    listen_as_systemd "@$PWD"
    WATCHDOG_USEC=3000000 start_daemon
    wait_until told_times 4 WATCHDOG=1
    not_logged "the last daemon"
    rota trigger stuck || true
    wait_until logged "the last daemon was killed by SIGKILL"
    wait_until logged "stuck #2 +interrupted"
    fed=$(grep -c WATCHDOG=1 told)
    touch go
    wait_until logged "long #1 +ok in"
    wait_until told_times $((fed + 1)) WATCHDOG=1
}

@test "another process's watchdog is not fed, and no job sees systemd's variables" {
    write_jobs_in_modes 'MODE: {at: startup, mode: MODE, run: env}' \
        'nice-MODE: {at: startup, mode: MODE, nice: 1, run: env}'
    listen_as_systemd "$PWD/notify"
    WATCHDOG_USEC=1000 WATCHDOG_PID=$$ start_daemon
    wait_until logged_times 6 'ok in'
    stop_daemon
    wait_until told_times 1 STOPPING
    run -1 grep WATCHDOG told
    not_logged '\| (NOTIFY_SOCKET|WATCHDOG_)'
}

@test "the installed unit passes systemd-analyze verify" {
    command -v systemd-analyze >/dev/null || skip "systemd-analyze is not installed"
    ! grep -qx 'systemdsystemunitdir = no' "$BUILDDIR/Makefile" || skip "configured without a unit"
    unit=$(find "$BUILDDIR/stage" -name rota.service)
    sed -E "s|^(Exec[A-Za-z]+=)/|\1$BUILDDIR/stage/|" "$unit" >rota.service
    run -0 systemd-analyze verify --man=no ./rota.service
    output_lacks rota.service
}

@test "as root it starts no job of a file or a plugin that anyone could overwrite" {
    needs_root
    cp "$ROTA_PLUGIN_PATH/probe.so" .
    write_jobs 'a: {at: startup, plugin: ./probe.so, with: {do: nothing}}'
    for file in rota.yaml probe.so .; do
        chmod o+w "$file"
        run -2 rota run --for 10s
        output_has "chmod o-w '$(realpath "$file")'"
        output_lacks started
        chmod o-w "$file"
    done
    chmod 1777 .
    start_daemon
    wait_until logged 'ok in'
    chmod o+w rota.yaml
    kill -HUP "$daemon"
    wait_until logged 'not reloaded'
}

@test "the default max-running keeps a burst of commands inside the descriptor limit" {
    for mode in "${MODES[@]}"; do
        {
            echo "defaults: {at: startup, mode: $mode, stdin: x, nice: 1, run: [sleep, '0.1']}"
            echo jobs:
            seq -f '  j%g: {}' 80
        } >rota.yaml
        : >log
        (ulimit -n 256 && exec rota run --state none >>log 2>&1 3>&-) &
        daemon=$!
        wait_until logged_times 80 ' (ok in|failed after) '
        stop_daemon
        not_logged failed
        [ "$(awk '/started/ && ++n > most { most = n } /ok in/ { n-- } END { print most }' log)" -le 16 ]
    done
}
