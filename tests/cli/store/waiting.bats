#!/usr/bin/env bats
# That no store loses a run that waits, an alert, or what an operator has asked for.
# shellcheck disable=SC2016,SC2154 # a job's variables are for its shell, and $daemon is loaded

load ../support/store

setup() {
    enter_store_scratch
}

teardown() {
    touch go
    end_daemon
}

HOLD='until [ -e go ]; do sleep 0.02; done'

phases_are() {
    [ "$(status_of "$1" '.runs | map(.phase) | join(" ")')" = "$2" ]
}

has_lines() {
    [ -f "$1" ] && (($(sort -u "$1" | wc -l) >= $2))
}

@test "a handler that hangs leaves the last quarter of max-running to other jobs" {
    write_file 'max-running: 4' 'jobs:' '  probe: {run: "false", on-failure: page}' \
        "  page: {run: '$HOLD'}" '  backup: {run: "true"}'
    start_daemon
    for _ in 1 2 3 4 5; do run -1 rota trigger probe --wait; done
    rota trigger backup --wait
    wait_until phases_are page "running running running waiting waiting"
    touch go
    wait_until runs_are page "failure:ok failure:ok failure:ok failure:ok failure:ok"
}

@test "a crash loses no alert, whether it had started or not" {
    write_file 'pools: {mail: 1}' 'defaults: {run: "false", on-failure: page}' 'jobs:' \
        '  a: {}' '  b: {}' '  c: {}' \
        "  page: {pool: mail, retry: {delay: 1ms}, run: '$HOLD; echo \$ROTA_FAILED_JOB >>told'}"
    start_daemon
    for job in a b c; do run -1 rota trigger "$job" --wait; done
    wait_until phases_are page "running waiting waiting"
    rota history >/dev/null
    crash_daemon
    start_daemon
    wait_until logged "interrupted"
    touch go
    wait_until has_lines told 3
    wait_until runs_are page "failure:interrupted failure:ok failure:ok retry:ok"
}

@test "a trigger that waits is on disk when it is confirmed" {
    write_file 'jobs:' "  a: {overlap: queue, run: '$HOLD'}"
    start_daemon
    rota trigger a
    wait_until phases_are a running
    rota trigger a
    crash_daemon
    touch go
    start_daemon
    wait_until runs_are a "trigger:interrupted trigger:ok"
}

@test "a slot that waits for max-running outlasts a crash" {
    write_file 'max-running: 1' 'jobs:' "  hog: {at: boot, if: mkdir once, priority: high, run: '$HOLD'}" \
        '  a: {every: 1d, delay: 100ms, run: "true"}'
    start_daemon
    wait_until phases_are a waiting
    is_on_postgres || wait_until is_parked a
    crash_daemon
    start_daemon
    wait_until runs_are a "schedule:ok"
}

is_parked() {
    [ "$(sqlite3 state/state.db "SELECT stage FROM open_runs WHERE job = '$1'")" = 1 ]
}

@test "the time for which a run waited before a crash is no downtime" {
    ! is_on_postgres || skip "in a cluster a run waits however long"
    write_file 'pools: {p: 1}' 'jobs:' "  hog: {at: boot, pool: p, run: '$HOLD'}" \
        '  a: {every: 1d, delay: 100ms, pool: p, run: "true"}'
    start_daemon
    wait_until is_parked a
    crash_daemon
    sqlite3 state/state.db 'UPDATE open_runs SET not_before = not_before - 3600000000000'
    start_daemon
    wait_until runs_are a "schedule:ok"
}

@test "a pause and a resume are on disk when they are confirmed" {
    write_file 'jobs: {a: {every: 1h, run: "true"}}'
    start_daemon
    for request in pause:true resume:false; do
        rota "${request%:*}" a
        crash_daemon
        start_daemon
        [ "$(status_of a .paused)" = "${request#*:}" ]
    done
}

@test "a run that was cancelled before a crash is not tried again" {
    write_file 'jobs:' '  a:' '    retry: {attempts: 3, delay: 1ms}' '    grace: 1h' \
        "    run: trap '' TERM; touch began; $HOLD"
    start_daemon
    rota trigger a
    wait_until test -e began
    rota cancel a
    crash_daemon
    touch go
    start_daemon
    wait_until phases_are a ""
    runs_are a "trigger:cancelled"
}

@test "a pause and enabled: false hold back a retry, and a run that waits for its pool" {
    local jobs=('pools: {p: 1}' 'jobs:' "  hog: {pool: p, run: '$HOLD'}" '  last: {pool: p, run: "true"}'
        "  retried: {retry: {attempts: 2, delay: 1ms}, run: '$HOLD; test \$ROTA_ATTEMPT = 2'}"
        '  lead: {run: "true"}')
    write_file "${jobs[@]}" '  pooled: {after: lead, pool: p, run: "true"}'
    start_daemon
    rota trigger hog
    rota trigger retried
    wait_until phases_are hog running
    wait_until phases_are retried running
    rota trigger lead --wait
    rota pause retried
    write_file "${jobs[@]}" '  pooled: {after: lead, pool: p, run: "true", enabled: false}'
    rota reload
    wait_until phases_are pooled held

    touch go
    wait_until phases_are retried held
    rota trigger last --wait
    [ "$(status_of retried .state) $(status_of pooled .state)" = "paused disabled" ]
    rota status | grep -E '^retried +run [0-9]+ held back (\(by [^)]+\) )?\(paused by [^)]+\)'
    runs_are pooled ""

    rota resume retried
    write_file "${jobs[@]}" '  pooled: {after: lead, pool: p, run: "true"}'
    rota reload
    wait_until runs_are retried "trigger:failed retry:ok"
    wait_until runs_are pooled "after:ok"
}

@test "notify: change goes on telling until its handler has succeeded" {
    write_file 'jobs:' '  a: {run: "false", notify: change, on-failure: page}' \
        '  page: {run: test -e mail-is-up}'
    start_daemon
    run -1 rota trigger a --wait
    wait_until runs_are page "failure:failed"
    touch mail-is-up
    run -1 rota trigger a --wait
    wait_until runs_are page "failure:failed failure:ok"
    restart_daemon
    run -1 rota trigger a --wait
    phases_are page ""
    runs_are page "failure:failed failure:ok"
}

@test "a failure during the drain is told before the daemon stops" {
    write_file 'drain: 1h' 'jobs:' "  a: {run: '$HOLD; false', on-failure: page}" \
        "  b: {run: '$HOLD; false', on-failure: local, nodes: all}" \
        '  page: {run: touch paged}' '  local: {run: touch $ROTA_FAILED_JOB.told, nodes: all}'
    start_daemon
    rota trigger a
    rota trigger b
    wait_until phases_are a running
    wait_until phases_are b running
    kill -TERM "$daemon"
    wait_until logged "stopping"
    touch go
    await_daemon
    [ -e paged ]
    [ -e b.told ]
}

@test "a request that cannot be stored fails, says so, and holds meanwhile" {
    ! is_on_postgres || skip "a cluster does nothing that it has not stored"
    write_file 'jobs: {a: {run: "true"}}'
    start_daemon
    rota pause a
    sqlite3 -cmd '.timeout 60000' state/state.db \
        "CREATE TRIGGER refuse BEFORE UPDATE ON jobs BEGIN SELECT raise(FAIL, 'no room'); END"
    for request in resume trigger cancel pause pause; do
        run -1 rota "$request" a
        output_has "holds only until a restart, since it could not be stored: "
    done
    [ "$(status_of a .paused)" = true ]
    wait_until phases_are a ""
    rota trigger a --wait
}
