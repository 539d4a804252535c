#!/usr/bin/env bats
# A database that is damaged, unreadable or deleted: no job runs that should not, and no pause goes.
# shellcheck disable=SC2016,SC2154 # a job's variables are for its shell; daemon.bash sets $daemon

load ../support/store

setup() {
    enter_store_scratch
    export no_proxy='*'
    write_file 'defaults: {run: "echo $ROTA_JOB >>ran"}' 'jobs:' '  danger: {every: 1h}' \
        '  other: {every: 1h}' '  once: {at: boot}' '  each: {at: startup, run: "true"}' \
        '  talk: {run: seq 10000}'
}

teardown() {
    end_daemon
}

start_with_a_past() {
    start_daemon "$@"
    rota pause danger
    wait_until runs_are once "boot:ok"
    for _ in 1 2 3; do rota trigger talk --wait >/dev/null; done
    await_disk
    rm ran
}

make_a_past() {
    start_with_a_past
    stop_daemon
}

# Overwrites the first page of the database that meets this condition on SQLite's dbstat table.
damage_page() {
    local page
    page=$(sqlite3 state/state.db "SELECT min(pageno) FROM dbstat WHERE $1")
    dd if=/dev/zero of=state/state.db bs=4096 seek=$((page - 1)) count=1 conv=notrunc status=none
}

is_paused() {
    [ "$(status_of "$1" .paused)" = true ]
}

readiness_is() {
    [ "$(curl -s -o /dev/null -w '%{http_code}' "$(grep -oE 'http://[^ ]+:[0-9]+' log)/readyz")" = "$1" ]
}

# Checks that the old pause is in force, and that it and a new one outlast a crash.
pauses_are_kept() {
    is_paused danger
    rota pause other
    await_disk
    crash_daemon
    start_daemon
    is_paused danger
    is_paused other
    run ! logged " (error|warning) "
    [ ! -e ran ]
}

@test "a bad page of old output costs that output and nothing else" {
    make_a_past
    damage_page "pagetype = 'overflow'"
    cp state/state.db before
    start_daemon
    logged "state.db is damaged .* made anew.* state.db.old"
    cmp state/state.db.old before
    runs_are talk "trigger:ok trigger:ok trigger:ok"
    rota logs talk | grep -qx 10000
    pauses_are_kept
}

@test "a large history is checked while jobs run, and is not changed if it is damaged" {
    make_a_past
    sqlite3 state/state.db "UPDATE runs SET output = randomblob(3000000) WHERE job = 'talk'"
    damage_page "pagetype = 'overflow'"
    cp state/state.db before
    start_daemon
    wait_until logged "state.db is damaged .* made anew.* state.db.old"
    cmp state/state.db.old before
    runs_are talk "trigger:ok trigger:ok trigger:ok"
    pauses_are_kept
}

@test "a large backup that is damaged is not changed either" {
    make_a_past
    sqlite3 state/state.db "UPDATE runs SET output = randomblob(3000000) WHERE job = 'talk'" \
        'PRAGMA journal_mode = DELETE'
    damage_page "pagetype = 'overflow'"
    cp state/state.db before
    start_daemon
    logged "state.db is damaged .* made anew"
    cmp state/state.db.old before
}

@test "a large history that is sound takes in its log once it has been checked" {
    make_a_past
    sqlite3 state/state.db "UPDATE runs SET output = randomblob(3000000) WHERE job = 'talk'"
    cp state/state.db before
    start_daemon
    has_changed() {
        rota trigger talk --wait >/dev/null
        ! cmp -s state/state.db before
    }
    wait_until has_changed
    [ ! -e state/state.db.old ]
}

@test "a history that cannot be read at all stops no job and loses no pause" {
    make_a_past
    damage_page "name = 'runs' AND path = '/'"
    start_daemon
    runs_are talk ""
    rota trigger talk --wait
    pauses_are_kept
}

@test "a file that is cut short is read as far as it goes" {
    make_a_past
    truncate -s -8192 state/state.db
    start_daemon
    runs_are once "boot:ok"
    pauses_are_kept
}

@test "damage that a live daemon comes upon is mended too" {
    start_with_a_past
    sqlite3 -cmd '.timeout 60000' state/state.db \
        "UPDATE runs SET cause = 99 WHERE id = (SELECT max(id) FROM runs)"
    runs_are talk "trigger:ok trigger:ok"
    pauses_are_kept
}

@test "the released format is upgraded in spite of a bad page of history" {
    mkdir state
    sqlite3 state/state.db <"$SRCDIR/tests/data/store-1.sql"
    damage_page "name = 'runs_by_job'"
    write_file 'jobs: {backup: {run: "true", enabled: false}}'
    start_daemon
    is_paused backup
    [[ $(each_run backup .status) == failed* ]]
}

@test "while the jobs' state cannot be read nothing starts, and the ways out are named" {
    make_a_past
    damage_page "name = 'jobs'"
    cp state/state.db before
    start_daemon --web 0
    logged "state.db is damaged .* No job starts .* restore a backup.* move the file away"
    readiness_is 503
    rota status danger >/dev/null
    run -0 rota status
    output_has "No job starts" "restore a backup" "move the file away"
    for order in trigger pause resume cancel; do
        run -1 rota "$order" danger
        output_has "No job starts"
    done
    rota reload
    stop_daemon
    [ ! -e ran ]
    cmp state/state.db before
}

@test "the daemon takes up its jobs by itself once their state can be read" {
    make_a_past
    mv state/state.db sound
    ln -s ../not-mounted/state.db state/state.db
    start_daemon --web 0
    readiness_is 503
    echo '  added: {at: startup, run: "true"}' >>rota.yaml
    rota reload
    mv sound state/state.db
    wait_until readiness_is 200
    wait_until runs_are each "startup:ok startup:ok"
    wait_until runs_are added "startup:ok"
    pauses_are_kept
}

@test "an empty file is not taken for a daemon's first start" {
    make_a_past
    : >state/state.db
    start_daemon
    logged "state.db is damaged \(it is empty\)"
    run -1 rota trigger other
    [ ! -e ran ]
}

@test "moving an unreadable file away starts afresh" {
    mkdir state
    seq 3000 >state/state.db
    start_daemon
    mv state/state.db damaged
    wait_until runs_are once "boot:ok"
}

@test "an idle daemon makes a deleted folder whole: lock, socket, token, state and history" {
    start_with_a_past --web 0
    cp state/web-token token
    rm -r state
    wait_until logged "made anew"
    wait_until rota status
    cmp state/web-token token
    run -1 rota run
    output_has "another rota (pid $daemon)"
    runs_are talk "trigger:ok trigger:ok trigger:ok"
    pauses_are_kept
}

@test "any one file of the folder that is deleted comes back" {
    start_with_a_past
    for file in state/*; do
        rm "$file"
        wait_until test -e "$file"
        wait_until rota history --limit 1
    done
    runs_are talk "trigger:ok trigger:ok trigger:ok"
    pauses_are_kept
}

@test "a run that was going when the folder was deleted is cleared up after a crash" {
    write_file 'jobs: {nap: {run: "echo $$ >pid; exec sleep 600"}}'
    start_daemon
    rota trigger nap
    wait_until test -s pid
    await_disk
    mv state elsewhere
    wait_until logged "made anew"
    crash_daemon
    start_daemon
    wait_until runs_are nap "trigger:interrupted"
    is_gone "$(cat pid)"
}

@test "a daemon stops rather than write over another's database" {
    make_a_past
    mv state/state.db other.db
    start_daemon
    cp other.db before
    mv other.db state/state.db
    await_daemon || status=$?
    [ "$status" = 1 ]
    logged "is now another daemon's database"
    cmp state/state.db before
    start_daemon
    is_paused danger
}
