#!/usr/bin/env bats
# What a cluster does while somebody's open transaction keeps one of its rows locked.
# shellcheck disable=SC2016,SC2154 # the variables in a job are for its own shell

load ../support/cluster

LEASE=${LEASE:-8s}

# Runs a statement in a transaction that stays open until `unlock`.
lock() {
    rm -f locked unlocked
    psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --command "BEGIN; $1" \
        --command '\! touch locked; until [ -e unlocked ]; do sleep 0.02; done' >/dev/null 3>&- &
    locker=$!
    wait_until test -e locked
}

lock_job() {
    lock "SELECT FROM rota_jobs WHERE name = '$1' FOR UPDATE"
}

unlock() {
    touch unlocked
    [ -z "${locker:-}" ] || wait "$locker"
    locker=
}

before_teardown() {
    unlock
}

keeps_running() {
    rm -f "$1"
    wait_until has_lines "$1" 5
}

@test "a locked row holds up its job alone, and every node says so" {
    write_file "defaults: {every: 100ms, run: '$NOTE'}" 'jobs: {stuck: {}, other: {}}'
    start_nodes a b
    lock_job stuck
    wait_until node_logged a "stuck.*keeps it locked"
    wait_until says b 'map(.locked) == [true, false]' status
    keeps_running other
    run -0 on b status
    output_has "held up: locked in the database"
    run -1 on a pause stuck
    output_has "nothing was done" "keeps it locked"
    on a pause other

    unlock
    keeps_running stuck
    wait_until says b 'all(.locked | not)' status
    wait_until node_logged a "stuck.*no longer locked"
    run ! grep "nothing starts" a.log b.log
}

@test "while the pools' lock is held, only the jobs that have a pool wait" {
    write_file 'pools: {p: 1}' "defaults: {every: 100ms, run: '$NOTE'}" 'jobs: {pooled: {pool: p}, other: {}}'
    start_node a
    keeps_running pooled
    lock 'SELECT pg_advisory_xact_lock(id) FROM rota_cluster'
    keeps_running other
    rm -f pooled
    keeps_running other
    [ ! -e pooled ]
    unlock
    keeps_running pooled
}

@test "a locked row of a run holds up its job alone, and its outcome is kept" {
    write_file "jobs: {stuck: {run: '$HOLD'}, other: {every: 100ms, run: '$NOTE'}}"
    start_node a
    for table in rota_queue rota_runs; do
        rm -f go
        id=$(on a trigger stuck --json | jq '.[0].id')
        wait_until says a '.[0].state == "running"' status stuck
        lock "SELECT FROM $table WHERE id = $id FOR UPDATE"
        touch go
        wait_until says a '.[0].locked' status stuck
        keeps_running other
        unlock
        wait_until says a ".[0] | .last.id == $id and .last.status == \"ok\" and (.locked | not)" \
            status stuck
    done
}

@test "a locked row in the history holds up nothing" {
    write_file 'history: {runs: 2}' "jobs: {tick: {every: 100ms, run: '$NOTE'}}"
    start_node a
    keeps_running tick
    lock "SELECT FROM rota_runs WHERE status = 1 ORDER BY id DESC LIMIT 1 FOR UPDATE"
    keeps_running tick
    keeps_running tick
}

@test "a locked handler or follower holds up no job that calls it, and is called afterwards" {
    write_file "defaults: {run: '$NOTE'}" 'jobs:' '  bad: {run: "echo why; exit 3", on-failure: page}' \
        '  page: {run: "echo $ROTA_FAILED_JOB $ROTA_FAILED_OUTPUT >>page"}' \
        '  first: {}' '  second: {after: first}'
    start_node a
    lock "SELECT FROM rota_jobs WHERE name IN ('page', 'second') FOR UPDATE"
    for _ in 1 2; do
        run -1 on a trigger bad --wait
        on a trigger first --wait
    done
    wait_until says a 'map(.locked) == [false, true, false, true]' status

    stop_node a
    start_node a
    unlock
    wait_until runs_are a page "a:failure:ok a:failure:ok"
    wait_until runs_are a second "a:after:ok a:after:ok"
    [[ $(head -n 1 page) == "bad why"* ]]
}

@test "a follower waits for a locked job that it is also after, and then runs" {
    write_file "defaults: {run: '$NOTE'}" 'jobs: {left: {}, right: {}, both: {after: [left, right]}}'
    start_node a
    on a trigger left --wait
    lock_job left
    on a trigger right --wait
    unlock
    wait_until runs_are a both a:after:ok
}

@test "a node starts while a job is locked, and owes it its startup run" {
    write_file "defaults: {at: startup, run: '$NOTE'}" 'jobs: {stuck: {}, other: {}}'
    start_node a
    wait_until says a 'all(.last.status == "ok")' status
    stop_node a
    lock_job stuck
    start_node a
    wait_until has_lines other 2
    unlock
    wait_until has_lines stuck 2
}

@test "a locked job whose run only waits for room is shown as locked" {
    write_file 'jobs: {stuck: {run: "true", nodes: x}}'
    start_node a
    on a trigger stuck
    lock_job stuck
    start_node b --label x
    wait_until says a '.[0].locked' status
    unlock
    wait_until runs_are a stuck b:trigger:ok
}

@test "a node's locked row holds up that node alone, and it says so" {
    LEASE=4s write_file "jobs: {tick: {every: 100ms, run: '$NOTE'}}"
    start_nodes a b
    lock "SELECT FROM rota_nodes WHERE name = 'a' FOR UPDATE"
    wait_until node_logged a "so nothing starts"
    keeps_running tick
    unlock
    wait_until node_logged a "the database is back"
}

@test "a lock on a whole table is reported" {
    write_file "jobs: {tick: {every: 100ms, run: '$NOTE'}}"
    start_node a
    lock "LOCK rota_jobs IN EXCLUSIVE MODE"
    wait_until node_logged a "so nothing starts: .*lock"
    unlock
    keeps_running tick
}
