#!/usr/bin/env bats
# The daemon after kill -9.
# ROTA_TEST_CRASHES=200 gives the last test its long form; ROTA_TEST_SEED varies it.
# shellcheck disable=SC2016 # the variables in a job are for its own shell

load ../support/store

setup() {
    enter_store_scratch
}

teardown() {
    end_daemon
}

# The second attempt records whether anything of the first is alive. `$1` is what the first does.
crash_during() {
    cat >job <<EOF
if [ "\$ROTA_ATTEMPT" = 1 ]; then $1; fi
for pid in \$(cat pids); do
    grep -qs '^State:.[^Z]' /proc/\$pid/status && echo \$pid >>survivors
done
true
EOF
    write_file 'jobs:' '  work: {run: [sh, job], grace: 300ms, retry: {attempts: 2, delay: 1ms}}'
    start_daemon
    rota trigger work
    wait_until test -s pids
    await_disk
    crash_daemon
    run ! is_gone "$(tail -n 1 pids)"
}

recovers() {
    start_daemon
    wait_until runs_are work "trigger:interrupted retry:ok"
    [ ! -e survivors ]
}

@test "leftovers get TERM, and are gone before the job runs again" {
    crash_during "trap 'touch warned; exit' TERM; sleep 600 & printf '%s\n' \$\$ \$! >pids; wait"
    runs_are work "trigger:interrupted"
    recovers
    [ -e warned ]
}

@test "a leftover that ignores TERM is killed after the grace" {
    crash_during "trap '' TERM; echo \$\$ >pids; exec sleep 600"
    recovers
}

@test "a leftover is found though it has left its session" {
    crash_during "setsid sh -c 'echo \$\$ >pids; exec sleep 600' & wait"
    recovers
}

@test "a leftover is found though it has cleared its environment" {
    crash_during "exec env -i /bin/sh -c 'echo \$\$ >pids; exec /bin/sleep 600'"
    recovers
}

@test "the leftovers of a job that has left the file are stopped too" {
    crash_during "echo \$\$ >pids; exec sleep 600"
    write_file 'jobs:' '  other: {run: "true"}'
    start_daemon
    wait_until is_gone "$(cat pids)"
    stop_daemon
    runs_are work "trigger:interrupted"
}

@test "a later process that has a recorded pid is left alone" {
    crash_during "exec env -i /bin/sh -c 'echo \$\$ >pids; exec /bin/sleep 600'"
    sqlite3 state/state.db "UPDATE open_runs SET processes = rtrim(processes, '0123456789 ') || '1 '"
    start_daemon
    wait_until runs_are work "trigger:interrupted retry:ok"
    kill "$(cat survivors)"
}

@test "leftovers are found though the state folder was renamed and its lock removed" {
    crash_during "echo \$\$ >pids; exec sleep 600"
    rm state/lock
    mv state renamed
    ROTA_STATE=$PWD/renamed recovers
}

@test "a daemon on a copy of a live state folder leaves the original's commands alone" {
    write_file 'jobs:' '  work: {run: "echo $$ >pid; exec sleep 600"}'
    start_daemon
    rota trigger work
    is_recorded() {
        [ "$(sqlite3 state/state.db 'SELECT processes FROM open_runs' | cut -d: -f2)" = "$(cat pid)" ]
    }
    wait_until test -s pid
    wait_until is_recorded
    mkdir copy
    sqlite3 state/state.db '.backup copy/state.db'
    run -0 rota run --state copy --for 10ms
    ROTA_STATE=$PWD/copy runs_are work "trigger:interrupted"
    run ! is_gone "$(cat pid)"
}

@test "an interrupted run keeps its output, and its handler is told" {
    write_file 'jobs:' '  work: {run: "echo so far; exec sleep 600", on-failure: [page]}' \
        '  page: {run: "echo $ROTA_FAILED_STATUS $ROTA_FAILED_OUTPUT >paged"}'
    start_daemon
    rota trigger work
    is_stored() {
        [ "$(sqlite3 -readonly state/state.db 'SELECT output FROM open_runs')" = "so far" ]
    }
    wait_until is_stored
    crash_daemon
    start_daemon
    wait_until runs_are page "failure:ok"
    [ "$(cat paged)" = "interrupted so far" ]
    [ "$(rota logs work)" = "so far" ]
}

write_load() {
    local witness='every: 250ms, run: "echo $ROTA_DUE >>$ROTA_JOB"'
    local lines=("  all: {$witness, catch-up: all}" "  none: {$witness}"
        "  overlapping: {$witness, catch-up: all, overlap: allow}")
    for i in {1..40}; do
        lines+=("  load$i: {every: $((20 + i))ms, plugin: probe, with: {do: sleep}}")
    done
    write_file 'history: {runs: 100000}' 'jobs:' "${lines[@]}"
}

# One in four comes while the daemon starts up, and so while it deals with the last crash.
crash_at_random() {
    local waits=$((RANDOM % 4)) milliseconds=$((RANDOM % 300)) pid
    if ((waits)); then
        start_daemon
    else
        rota run >log 2>&1 3>&- &
        daemon=$!
        milliseconds=$((milliseconds / 3))
    fi
    sleep "$(printf '0.%03d' "$milliseconds")"
    pid=$(daemon_pid) || true
    kill -KILL "$daemon"
    run_status=0
    await_daemon || run_status=$?
    [ "$run_status" = 137 ]
    [ -z "$pid" ] || wait_until has_let_go "$pid"
    run ! logged "not being kept"
    rota history --limit 1 >/dev/null
}

# No slot was run twice, by the job's own log, which agrees with the history.
check_witness() {
    [ -z "$(sort "$1" | uniq -d)" ]
    each_run "$1" 'select(.status == "ok") | .due' | tr ' ' '\n' | sort >ok
    each_run "$1" 'select(.status == "ok" or .status == "interrupted") | .due' | tr ' ' '\n' | sort >begun
    [ -z "$(comm -23 ok <(sort "$1"))" ]
    [ -z "$(comm -13 begun <(sort "$1"))" ]
}

# Every slot from the first to the last has exactly one record.
check_every_slot() {
    rota history "$1" --json --limit 100000 | jq_holds '
        def milliseconds: (.[:19] + "Z" | fromdate) * 1000 + (.[20:-1] | "0" + . | tonumber);
        all(.status == "ok" or .status == "interrupted") and
        (map(.due | milliseconds) | sort | . == [range(.[0]; .[-1] + 1; 250)])'
}

@test "killed at random moments under load, it loses no slot and runs none twice" {
    RANDOM=${ROTA_TEST_SEED:-1}
    write_load
    start_daemon
    wait_until has_lines all 1
    crash_daemon
    for ((round = 0; round < ${ROTA_TEST_CRASHES:-12}; round++)); do crash_at_random; done

    start_daemon
    wait_until has_lines all $(($(wc -l <all) + 2))
    stop_daemon TERM
    [ "$(sqlite3 state/state.db 'PRAGMA integrity_check')" = ok ]
    for job in all none overlapping; do check_witness "$job"; done
    for job in all overlapping; do check_every_slot "$job"; done
    [ "$(sqlite3 state/state.db 'SELECT count(*) FROM runs GROUP BY job, due HAVING count(*) > 1')" = "" ]
    sqlite3 state/state.db "SELECT '# ' || count(*) || ' records, ' || sum(status = 5) || ' interrupted' FROM runs" >&3
}
