#!/usr/bin/env bats
# What any store that lasts must keep from one daemon to the next.
# shellcheck disable=SC2016,SC2154 # a job's variables are for its shell; daemon.bash sets $daemon

load ../support/store

setup() {
    enter_store_scratch
}

teardown() {
    end_daemon
}

@test "history and output outlast the daemon, within their limits" {
    write_file 'history: {runs: 2, output: 64}' 'jobs:' \
        '  talk: {run: "echo head$ROTA_RUN; seq 5000; echo tail$ROTA_RUN"}'
    start_daemon
    for _ in 1 2 3; do rota trigger talk --wait; done
    restart_daemon
    [ "$(each_run talk .status)" = "ok ok" ]
    last=$(status_of talk .last.id)
    run -0 rota logs talk
    output_has "head$last" "tail$last"
    output_lacks 2500
}

@test "a run's processor time and peak memory are shown where they are known" {
    write_file 'jobs: {work: {run: "true"}}'
    start_daemon
    for _ in 1 2; do rota trigger work --wait; done
    id=$(rota history work --json | jq '.[0].id')
    stop_daemon
    change="SET cpu = CASE id WHEN $id THEN 3200000000 END, peak_memory = CASE id WHEN $id THEN 5368709120 ELSE 0 END"
    if is_on_postgres; then sql "UPDATE rota_runs $change"; else sqlite3 state/state.db "UPDATE runs $change"; fi
    start_daemon
    [ "$(each_run work '[.cpu_seconds, .peak_memory]')" = "[null,null] [3.2,5368709120]" ]
    [ "$(rota history --usage | awk '{ print $6, $7 }' | xargs)" = "CPU MEMORY 3.2s 5.0GiB - -" ]
    [ "$(rota history | head -1 | awk '{ print $5, $6 }')" = "TOOK CAUSE" ]
    run -0 rota status work
    output_has "cpu:        3.2s" "memory:     5.0GiB"
}

@test "successes do not push failures out of the history, nor failures successes" {
    write_file 'history: {runs: 2}' 'jobs: {probe: {run: "test -e well"}}'
    start_daemon
    for _ in 1 2 3; do run -1 rota trigger probe --wait; done
    touch well
    for _ in 1 2 3 4; do rota trigger probe --wait; done
    restart_daemon
    [ "$(each_run probe .status)" = "failed failed ok ok" ]
    rm well
    for _ in 1 2 3; do run -1 rota trigger probe --wait; done
    [ "$(each_run probe .status)" = "ok ok failed failed" ]
}

# Whether the store knows that the daemon outlived the start of its one run by half a second.
is_known_alive() {
    if is_on_postgres; then
        [ "$(sql 'SELECT seen > started + 5e8 FROM rota_nodes, rota_queue')" = t ]
    else
        [ "$(sqlite3 state/state.db 'SELECT alive > started + 5e8 FROM store, open_runs')" = 1 ]
    fi
}

@test "a run that a crash cuts off ends when it was last known alive, whatever comes later" {
    write_file 'jobs: {nap: {run: "trap \"\" TERM; echo $$ >pid; exec sleep 600", grace: 1h}}'
    sed -i 's|"postgresql://"|&, lease: 10s|' rota.yaml
    start_daemon
    rota trigger nap
    wait_until is_known_alive
    crash_daemon
    crashed=$(date +%s%3N)

    start_daemon
    rota pause nap
    crash_daemon
    kill -KILL "$(<pid)"
    start_daemon
    wait_until runs_are nap "trigger:interrupted"
    started=$(date -d "$(each_run nap .started)" +%s%3N)
    finished=$(date -d "$(each_run nap .finished)" +%s%3N)
    ((started + 500 <= finished))
    ((finished <= crashed))
}

# Sets the clock that dates the history ahead by a year (1), or right (0).
set_years_ahead() {
    if is_on_postgres; then
        sql "CREATE OR REPLACE FUNCTION rota_now() RETURNS bigint LANGUAGE sql AS
            'SELECT (extract(epoch FROM clock_timestamp() + ''$1 year'') * 1e6)::bigint * 1000'"
    elif (($1)); then
        touch ahead
    else
        rm ahead
    fi
}

# A node clears up in the exchange that takes its first run, and SQLite in every transaction.
have_history_pruned() {
    rota trigger other --wait
    rota trigger other --wait
    await_disk
}

@test "a clock that is a year ahead deletes no history, in a live daemon or at a start" {
    write_file 'defaults: {run: "true"}' 'jobs: {audit: {}, other: {}}'
    is_on_postgres || preload year-ahead
    start_daemon
    for _ in 1 2 3; do rota trigger audit --wait; done
    set_years_ahead 1
    have_history_pruned
    for _ in 1 2; do
        restart_daemon
        have_history_pruned
    done
    set_years_ahead 0
    [ "$(each_run audit .status)" = "ok ok ok" ]
}

@test "catch-up decides which slots of a downtime run" {
    write_file 'defaults: {every: 1h, run: "echo $ROTA_DUE >>$ROTA_JOB"}' 'jobs:' '  none: {}' \
        '  latest: {catch-up: latest}' '  all: {catch-up: all}'
    start_daemon
    stop_daemon
    add_downtime 210
    start_daemon
    wait_until runs_are all "catch-up:ok catch-up:ok catch-up:ok"
    wait_until runs_are latest "schedule:missed catch-up:ok"
    wait_until runs_are none "schedule:missed"
    [ "$(each_run none .count) $(each_run latest .count)" = "3 2 1" ]
    sort -cu all
    [ "$(each_run latest '.due[:13]' | cut -d ' ' -f 2)" = "$(cut -c -13 latest)" ]
    [ ! -e none ]

    restart_daemon
    [ "$(rota history --json | jq length)" = 6 ]
}

@test "catch-up: all goes back 100 slots and records the rest as missed" {
    write_file 'jobs:' '  all: {every: 1h, catch-up: all, plugin: probe, with: {do: nothing}}'
    start_daemon
    stop_daemon
    add_downtime $((130 * 60 + 30))
    start_daemon
    wait_until runs_are all "schedule:missed$(printf ' catch-up:ok%.0s' {1..100})"
    [[ $(each_run all .count) == "30 1 "* ]]
}

@test "an interval's grid and a job's jitter are the same after a stop and a crash" {
    write_file 'defaults: {run: "true"}' 'jobs:' '  grid: {every: 1d}' \
        '  jittered: {at: "2200-01-01T00:00:00Z", jitter: 10h}'
    start_daemon
    before=$(status_of grid .next && status_of jittered .next)
    [[ $before == *2200-01-01T0* && $before != *2200-01-01T00:00:00Z ]]
    restart_daemon
    [ "$(status_of grid .next && status_of jittered .next)" = "$before" ]
    crash_daemon
    start_daemon
    [ "$(status_of grid .next && status_of jittered .next)" = "$before" ]
}

@test "a paused job stays paused, and its slots are never caught up" {
    write_file 'jobs:' '  nap: {every: 1h, catch-up: all, run: "true"}'
    start_daemon
    rota pause nap
    stop_daemon
    add_downtime 150
    start_daemon
    [ "$(status_of nap .paused)" = true ]
    rota resume nap
    runs_are nap "schedule:skipped"
    [ "$(each_run nap .count)" = 2 ]
}

@test "a paused job that leaves the file for some restarts is still paused when it returns" {
    write_file 'jobs: {nap: {every: 1h, run: "true"}}'
    start_daemon
    rota pause nap
    write_file 'jobs: {other: {run: "true"}}'
    restart_daemon
    have_history_pruned
    write_file 'jobs: {nap: {every: 1h, run: "true"}}'
    restart_daemon
    [ "$(status_of nap .paused)" = true ]
}

@test "a state folder that is deleted gets its socket and its lock back" {
    write_file 'jobs: {nap: {run: "true"}}'
    start_daemon
    mv state deleted
    wait_until rota status
    run -1 rota run --for 1ms
    output_has "another rota (pid $daemon)"
}

@test "a daemon stops when another has taken its deleted folder, and leaves it the socket" {
    write_file 'jobs: {tick: {every: 20ms, run: "true"}}'
    start_daemon
    first=$daemon
    frozen=$(daemon_pid)
    freeze "$frozen"
    rm -r state
    mv log first.log
    start_daemon
    kill -CONT "$frozen"
    wait "$first" || status=$?
    [ "$status" = 1 ]
    grep -q "has lost its state: another rota (pid $daemon)" first.log
    rota status
}

@test "a waiting retry keeps its time through a stop and a crash" {
    write_file 'jobs:' '  flaky: {run: "test -e mended", retry: {attempts: 2, delay: 1h}}'
    start_daemon
    rota trigger flaky
    wait_until runs_are flaky "trigger:failed"
    waiting() {
        status_of flaky '.runs[] | [.id, .phase, (.not_before[:19] + "Z" | fromdate)] | join(" ")'
    }
    read -r id _ at < <(waiting)
    restart_daemon
    crash_daemon
    start_daemon
    read -r same_id phase same_at < <(waiting)
    [ "$same_id $phase" = "$id delayed" ]
    ((same_at - at <= 1 && at - same_at <= 1))

    stop_daemon
    touch mended
    write_file 'jobs:' '  flaky: {run: "test -e mended", retry: {attempts: 2, delay: 0, max-delay: 1ms}}'
    start_daemon
    wait_until runs_are flaky "trigger:failed retry:ok"
}

@test "a run that waits for its pool at a stop starts with the next daemon" {
    write_file 'pools: {one: 1}' 'defaults: {pool: one}' 'jobs:' '  hog: {run: sleep 600}' \
        '  patient: {run: "true"}'
    start_daemon
    rota trigger hog
    wait_until runs_are hog "trigger:running"
    rota trigger patient
    restart_daemon
    wait_until runs_are patient "trigger:ok"
    runs_are hog "trigger:interrupted"
}

@test "at: startup runs with each daemon, and at: boot with the first of a boot" {
    write_file 'defaults: {run: "true"}' 'jobs:' '  once: {at: boot}' '  each: {at: startup}'
    start_daemon
    wait_until runs_are once "boot:ok"
    wait_until runs_are each "startup:ok"
    restart_daemon
    wait_until runs_are each "startup:ok startup:ok"
    runs_are once "boot:ok"
}

@test "after remembers a success from before the restart" {
    write_file 'defaults: {run: "true"}' 'jobs:' '  a: {}' '  b: {}' '  both: {after: [a, b]}'
    start_daemon
    rota trigger a --wait
    restart_daemon
    runs_are both ""
    rota trigger b --wait
    wait_until runs_are both "after:ok"
}

# In it, the job `leader` has succeeded since the job `follower` last started, and no other has.
restore_format_1() {
    if is_on_postgres; then
        psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --file "$SRCDIR/tests/data/cluster-1.sql" >/dev/null
        sql "DELETE FROM rota_queue; DELETE FROM rota_runs; DELETE FROM rota_listings;
            UPDATE rota_jobs SET name = 'leader' WHERE name = 'said';
            UPDATE rota_jobs SET name = 'follower', paused = false WHERE name = 'paused'"
    else
        mkdir state
        sqlite3 state/state.db <"$SRCDIR/tests/data/store-1.sql"
        sqlite3 state/state.db "DELETE FROM open_runs; DELETE FROM marks; DELETE FROM checkpoints;
            UPDATE jobs SET name = 'leader', paused = 0;
            INSERT INTO jobs (name, started, succeeded, retired) VALUES ('follower', 3, 0, 0)"
    fi
}

@test "a follower that was half satisfied in format 1 runs when its other leader succeeds, once" {
    restore_format_1
    write_file 'defaults: {run: "true"}' 'jobs: {leader: {}, other: {}, follower: {after: [leader, other]}}'
    start_daemon
    restart_daemon
    [ "$(rota status follower --json | jq -c '.[0].waiting_for | map(.leader)')" = '["other"]' ]
    rota trigger other --wait-all
    runs_are follower after:ok
    run -1 rota trigger other --wait-all
    output_has leader
    runs_are follower after:ok
}

@test "a slot that failed in format 1 is taken by a plain trigger" {
    local slot=$(($(date -ud "$(date -u +%Y)-01-01" +%s) * 10 ** 9))

    restore_format_1
    if is_on_postgres; then
        sql "INSERT INTO rota_runs (id, job, scope, status, cause, attempt, resumes, due, started,
            finished, count, closed) VALUES (1, 'leader', '', 2, 0, 1, 0, $slot, $slot, $slot, 1, $slot)"
    else
        sqlite3 state/state.db "UPDATE runs SET job = 'leader', cause = 0, due = $slot"
    fi
    write_file 'jobs: {leader: {schedule: "@yearly", timezone: UTC, run: "echo $ROTA_DATE >day"}}'
    start_daemon
    rota trigger leader --wait
    [ "$(<day)" = "$(date -u +%Y)-01-01" ]
}

@test "a success from format 1 is not paired with a later night's" {
    restore_format_1
    write_file 'defaults: {run: "true", timezone: UTC}' 'jobs:' '  leader: {schedule: "0 0 1 1 *"}' \
        '  other: {schedule: "0 0 1 1 *"}' '  follower: {after: [leader, other]}'
    start_daemon
    run -1 rota trigger other --due 2025-01-01 --wait-all
    runs_are follower ""
    rota trigger leader --due 2025-01-01 --wait-all
    runs_are follower after:ok
}

@test "the slots of a pause that began in format 1 are not caught up either" {
    ! is_on_postgres || skip "the fixture is SQLite's"
    write_file 'jobs: {backup: {every: 1h, catch-up: all, run: "true"}}'
    mkdir state
    sqlite3 state/state.db <"$SRCDIR/tests/data/store-1.sql"
    sqlite3 state/state.db "DELETE FROM open_runs; DELETE FROM marks; DELETE FROM runs;
        UPDATE jobs SET last_tick = (strftime('%s') - 9000) * 1000000000, cursor = 0, newest_slot = 0"
    start_daemon
    rota resume backup
    wait_until runs_are backup "schedule:skipped"
}
