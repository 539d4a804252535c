#!/usr/bin/env bats
# That each event of a watcher gets one run, in order, in any store that lasts.
# shellcheck disable=SC2016,SC2154

load ../support/store

EVENTS='events: {plugin: emitter}'
NOTE='echo "$ROTA_JOB $ROTA_PARAM_N" >>seen'
HOLD='until [ -e go ]; do sleep 0.02; done'

setup() {
    enter_store_scratch
    touch script seen
}

teardown() {
    touch go
    end_daemon
}

# Adds an event for each number, which is its key and its param.
emit() {
    printf 'fire %s\n' "$@" | sed 's/\(\S*\)$/\1 n=\1/' >>script
}

seen_is() {
    [ "$(xargs <seen)" = "$*" ]
}

status_is() {
    [ "$(status_of "$1" "$2")" = "$3" ]
}

@test "in each mode, a key gets one run, and the watcher goes on from its cursor after a crash" {
    for mode in loop thread process; do
        write_file jobs: "  $mode: {$EVENTS, mode: $mode, run: '$NOTE'}"
        : >script
        : >seen
        start_daemon
        emit 1 2 1 3
        printf '%s\n' 'fire - n=x' 'fire - n=x' sync synced >>script
        wait_until logged "$mode.*watcher: at synced"
        wait_until runs_are "$mode" 'event:ok event:ok event:ok event:ok event:ok'
        crash_daemon
        start_daemon
        emit 2 4
        wait_until seen_is "$mode "{1,2,3,x,x,4}
        stop_daemon
    done
}

@test "each event's followers get its params, and end before the next event's run starts" {
    write_file jobs: "  a: {$EVENTS, run: '$NOTE'}" \
        "  b: {after: a, env: {N: {param: n}}, run: 'sleep 0.05; $NOTE'}" \
        "  c: {after: a, params: {n: }, run: 'true'}" \
        "  d: {after: [b, c], params: {n: }, run: '$NOTE'}"
    emit /1 /2 /3 /4
    start_daemon
    wait_until has_lines seen 12
    seen_is a /1 b /1 d /1 a /2 b /2 d /2 a /3 b /3 d /3 a /4 b /4 d /4
}

@test "under overlap: allow, no event is lost to a slow follower" {
    write_file jobs: "  a: {$EVENTS, overlap: allow, run: 'true'}" \
        "  b: {after: a, params: {n: }, run: '$HOLD; $NOTE'}"
    emit {1..110}
    start_daemon
    wait_until status_is a .watcher full
    touch go
    wait_until has_lines seen 110
    [ "$(cut -d ' ' -f 2 seen | sort -n)" = "$(seq 110)" ]
}

@test "a paused job keeps its events, a trigger goes ahead of them, and a restart loses none" {
    write_file jobs: "  a: {$EVENTS, run: '$NOTE'}"
    start_daemon
    rota pause a
    emit 1 2 3
    wait_until status_is a '.runs | map(.phase) | join(" ")' 'held held held'
    rota trigger a --set n=hand --wait
    restart_daemon
    rota resume a
    wait_until seen_is a hand a 1 a 2 a 3
}

@test "a failed event is run again with its params, by a plain trigger or by its due" {
    write_file jobs: "  a: {$EVENTS, run: '$NOTE; test -e go'}"
    emit /1 /2
    start_daemon
    wait_until runs_are a 'event:failed event:failed'
    touch go
    rota trigger a --wait
    rota trigger a --wait --due "$(each_run a .due | cut -d ' ' -f 1)"
    seen_is a /1 a /2 a /2 a /1
}

@test "an event's checkpoint is its run's alone, and a declared pattern holds for its params" {
    write_file jobs: "  a: {$EVENTS, params: {n: {pattern: '[0-9]'}}," \
        '    run: '\''echo "from $ROTA_CHECKPOINT." >>seen; echo checkpoint half >>$ROTA_REPORT; false'\''}'
    emit 1 2 x
    start_daemon
    wait_until runs_are a 'event:failed event:failed event:failed'
    seen_is from . from .
    [[ $(each_run a .message) == *'the param "n" cannot be "x"'* ]]
}

@test "a watcher that fails is told of once, fails its job, and is started again" {
    write_file jobs: "  a: {$EVENTS, on-failure: alert, notify: change, run: '$NOTE'}" \
        '  alert: {run: '\''echo "$ROTA_FAILED_STATUS: $ROTA_FAILED_MESSAGE" >>alerts'\''}'
    rm script
    start_daemon
    wait_until logged 'there is no script; starting it again in 2s'
    status_is a '.watcher + ": " + .watcher_error' 'failing: its watcher failed: there is no script'
    emit 1
    wait_until status_is a .watcher watching
    wait_until has_lines alerts 2
    [ "$(<alerts)" = $'failed: its watcher failed: there is no script\nok: its watcher is working again' ]
    runs_are a 'event:failed event:ok'
}

@test "a watcher that ends or gives a bad param fails, and only a watcher may fire" {
    echo end >ends
    echo 'fire k Name=1' >misnames
    write_file jobs: '  a: {events: {plugin: emitter, with: {script: ends}}, run: "true"}' \
        '  b: {events: {plugin: emitter, with: {script: misnames}}, run: "true"}' '  c: {plugin: emitter}'
    start_daemon
    wait_until logged 'a.*its watcher failed: it ended, where it should wait'
    wait_until logged 'b.*its watcher failed: it gave rota_fire.. the param "Name"'
    run -1 rota trigger c --wait
    output_has 'only the steps of .events may'
}

@test "a reload starts and stops watchers, and one that hangs does not hold up a stop" {
    write_file jobs: "  a: {$EVENTS, enabled: false, run: '$NOTE'}"
    emit 1
    start_daemon
    status_is a .watcher off
    write_file jobs: "  a: {$EVENTS, mode: process, grace: 1h, run: '$NOTE'}" \
        "  b: {$EVENTS, mode: thread, grace: 1h, run: 'true'}"
    rota reload
    echo hang >>script
    wait_until logged 'a.*watcher: at hang'
    wait_until logged 'b.*watcher: at hang'
    helper=$(sed -n 's/.* a .*at hang, in process //p' log)
    wait_until seen_is a 1
    stop_daemon
    is_gone "$helper"
}

@test "a daemon that takes over from a killed one ends its watcher's process, and starts its own" {
    write_file jobs: "  a: {$EVENTS, mode: process, run: '$NOTE'}"
    printf '%s\n' first sync synced >script
    start_daemon
    wait_until logged 'watcher: at synced'
    helper=$(sed -n 's/.*at first, in process //p' log)
    kill_daemon
    wait_until is_gone "$helper"
    emit 1
    wait_until seen_is a 1
    rota restart
    emit 2
    wait_until seen_is a 1 a 2
}
