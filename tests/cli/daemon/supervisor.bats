#!/usr/bin/env bats
# The supervisor among signals, daemons that keep dying, and upgrades.
# shellcheck disable=SC2016,SC2154

load ../support/run

start_holding() {
    write_hold
    write_jobs 'long: {at: startup, run: ./hold}'
    start_daemon "$@"
    wait_until logged holding
}

ends_well() {
    touch go
    wait_until logged 'long #1 +ok in'
}

# Makes ./usr a copy of the installed tree, which a test may upgrade.
install_copy() {
    mkdir usr
    cp -a "$BUILDDIR/stage/bindir/" usr/bin
    cp -a "$BUILDDIR/stage/libdir/" usr/lib
    export PATH=$PWD/usr/bin:$PATH LD_LIBRARY_PATH=$PWD/usr/lib
    unset ROTA_PLUGIN_PATH
}

@test "a restart starts the build that is installed now, under the old supervisor" {
    install_copy
    start_holding
    version=$(rota --version | cut -d ' ' -f 2)
    sed -i "s/${version//./\\.}/${version//[0-9]/9}/g" usr/bin/rota
    sed 's/{ .name = "stdin"/{ .name = "new" }, &/; s/"-c");/"-xc");/' "$SRCDIR/plugins/exec/exec.c" >exec.c
    rm usr/lib/rota/plugins/exec.so
    # shellcheck disable=SC2046
    cc -shared -fPIC -I"$SRCDIR/core/include" exec.c -o usr/lib/rota/plugins/exec.so \
        $(pkg-config --cflags --libs glib-2.0)
    echo '  new: {plugin: exec, with: {new: x, shell: /bin/sh, command: ": traced"}}' >>rota.yaml

    rota restart --json | jq_holds ".[0] | .version == \"${version//[0-9]/9}\" and .pid == $daemon"
    rota trigger new --wait
    [[ $(rota logs new) == "+ : traced"* ]]
    ends_well
}

@test "a build that speaks another protocol is refused, and so is one that is missing" {
    install_copy
    start_holding
    mv usr/bin/rota usr/bin/real
    run -1 real restart
    output_has "cannot start $PWD/usr/bin/rota"
    printf '%s\n' '#!/bin/sh' 'ROTA_RESTART_CHECK="0 ${ROTA_RESTART_CHECK#* }" exec real "$@"' >usr/bin/rota
    chmod +x usr/bin/rota
    run -1 real restart
    output_has "the running supervisor protocol 0; stop rota and start it again"
    ends_well
}

# Kills the daemon, and lets no other start until ./plugin.so is back.
start_without_future() {
    cp "$ROTA_PLUGIN_PATH/resume.so" plugin.so
    write_hold
    write_jobs 'plugin: {plugin: ./plugin.so}' "$@"
    start_daemon --log-format json
    (($# == 0)) || wait_until logged holding
    rm plugin.so
    kill -KILL "$(daemon_pid)"
}

@test "a daemon that cannot start is tried ever more slowly, for as long as there are runs" {
    began=$(date +%s%N)
    start_without_future 'long: {at: startup, run: ./hold}'
    wait_until logged_times 8 'cannot start.*plugin.so'
    # The pauses before the fourth to the seventh are at least 100, 200, 400 and 800 ms.
    (($(date +%s%N) - began >= 1500000000))
    echo 'jobs: {}' >other.yaml
    run -1 rota run other.yaml
    output_has "another rota (pid $daemon)"
    touch go
    cp "$ROTA_PLUGIN_PATH/resume.so" plugin.so
    ended_well() { rota history long --json | jq_holds '.[0].status == "ok"'; }
    wait_until ended_well
    jq -c . log >/dev/null
    [ "$(grep -c "the last daemon was" log)" = 1 ]
}

@test "a daemon that dies before it has a log is told of" {
    install_copy
    start_holding
    mv usr/bin/rota usr/bin/sound
    printf '#!/bin/sh\nkill -ABRT $$\n' | install /dev/stdin usr/bin/rota
    kill -KILL "$(daemon_of "$daemon")"
    wait_until logged 'cannot start the daemon: it .*SIGABRT'
    mv usr/bin/sound usr/bin/rota
    ends_well
}

@test "with no runs, a daemon that cannot start ends rota with its status" {
    start_without_future
    daemon_exits_with 2
}

@test "with no daemon to be had, a stop still gives commands their drain and their grace" {
    start_without_future 'long: {at: startup, run: "echo $$ >pid; trap \"touch told\" TERM; ./hold"}'
    kill -TERM "$daemon"
    wait_until logged_times 6 'cannot start'
    run ! is_gone "$(<pid)"
    [ ! -e told ]
    kill -INT "$daemon"
    daemon_exits_with 2
    [ -e told ]
}

@test "a dashboard that could not open is refused before anything is stopped" {
    [ -e "$BUILDDIR/.libs/web.so" ] || skip "built without libmicrohttpd"
    start_holding --web 0
    first=$(daemon_pid)
    echo 'web: {tls-certificate: gone.pem, tls-key: gone.pem}' >>rota.yaml
    run -2 rota restart
    output_has gone.pem "not restarted"
    [ "$(daemon_pid)" = "$first" ]
}

@test "a file that breaks while a restart waits leaves the earlier one in force" {
    write_jobs 'inside: {at: startup, mode: thread, plugin: rogue, with: {do: block}}'
    start_daemon
    wait_until logged blocking
    rota restart 3>&- &
    wait_until logged restarting
    echo 'jobs: [' >rota.yaml
    touch go
    wait $!
    run -0 rota status
    output_has inside refused
}

@test "a command that ends while rota is suspended has not timed out" {
    write_hold
    write_jobs 'long: {at: startup, timeout: 3s, run: "echo $$ >pid; ./hold"}'
    start_daemon
    wait_until logged holding
    freeze "$daemon"
    touch go
    wait_until has_let_go "$(<pid)"
    sleep 3
    kill -CONT "$daemon"
    wait_until logged 'long #1 +ok in'
}

@test "a signal that reaches both processes counts once" {
    start_holding
    kill -TERM "$daemon" "$(daemon_pid)"
    wait_until logged 'stopping; running jobs have'
    wait_until has_taken_signals
    rota status
    touch go
    daemon_exits_with 0
    logged 'long #1 +ok in'
}

@test "SIGTERM to the daemon alone stops rota, and calls off a restart that is waiting" {
    write_jobs 'inside: {at: startup, mode: thread, plugin: rogue, with: {do: block}}'
    start_daemon
    wait_until logged blocking
    rota restart >answer 2>&1 3>&- &
    wait_until logged restarting
    kill -TERM "$(daemon_pid)"
    wait_until logged stopping
    touch go
    daemon_exits_with 0
    wait $! || grep -q "stopped before a new daemon" answer
    (($(count_starts) == 1))
}

@test "a command goes on after a crash where nothing is stored, and ids are not repeated" {
    write_hold
    write_jobs 'long: {at: startup, run: ./hold}' 'next: {after: long, run: "true"}'
    start_daemon --state none
    wait_until logged holding
    kill_daemon
    ends_well
    wait_until logged 'next #2 +ok in'
}

@test "a command that prints without end waits for a frozen daemon, in bounded memory" {
    write_jobs 'flood: {at: startup, run: "echo $$ >pid; exec yes"}'
    rota run >/dev/null 2>&1 3>&- &
    daemon=$!
    wait_until test -s pid
    freeze "$(daemon_pid)"
    written() { grep wchar "/proc/$(<pid)/io"; }
    has_stalled() {
        before=$(written)
        sleep 0.3
        [ "$(written)" = "$before" ]
    }
    wait_until has_stalled
    kill -CONT "$(daemon_pid)"
    goes_on() { ! has_stalled; }
    wait_until goes_on
}

@test "any plugin's last command outlives the daemon, and its earlier words are kept" {
    cc -shared -fPIC -x c - -I"$SRCDIR/core/include" -o wrap.so <<'END'
#include <rota/plugin.h>
static RotaStep start(RotaRun *run)
{
    const char *argv[] = { "sh", "-c", "./hold; exit 4", NULL };

    rota_log(run, ROTA_LOG_INFO, "before");
    rota_result(run, "early", "yes");
    return rota_exec(run, &(RotaSpawn){ .argv = argv }, (int[]){ 3, 4 }, 2);
}
ROTA_PLUGIN(.name = "wrap", .start = start);
END
    write_hold
    write_jobs 'long: {at: startup, plugin: ./wrap.so}' 'inside: {mode: thread, plugin: ./wrap.so}'
    start_daemon
    wait_until logged holding
    kill_daemon
    ends_well
    [ "$(rota logs long | xargs)" = "before holding exit status 4" ]
    rota history long --json | jq_holds '.[0].results.early == "yes"'
    rota trigger inside --wait
}
