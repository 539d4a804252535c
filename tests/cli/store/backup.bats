#!/usr/bin/env bats
# The manual's steps for backing up and restoring the state, and other readers of a live database.

load ../support/store

setup() {
    enter_store_scratch
    write_file 'history: {runs: 100000}' 'jobs:' '  nap: {every: 1h, run: "true"}' \
        '  busy: {every: 1ms, plugin: probe, with: {do: nothing}}'
}

teardown() {
    end_daemon
}

# Runs, in the state folder, the commands under this heading of the manual.
follow_manual() {
    sed -n "/^## $1\$/,/^\`\`\`\$/p" "$SRCDIR/docs/state.md" | sed '1,/^```sh$/d; $d' >steps
    [ -s steps ]
    (cd state && timeout 60 sh -e ../steps)
}

# Leaves a backup in which `nap` is paused, and the log of a later state in which it is not.
back_up_then_crash() {
    start_daemon
    rota pause nap
    await_disk
    follow_manual "Backing up"
    rota resume nap
    rota trigger nap --wait
    await_disk
    crash_daemon
    [ -s state/state.db-wal ]
}

is_as_backed_up() {
    start_daemon
    [ "$(status_of nap .paused)" = true ]
    runs_are nap ""
    stop_daemon
    run ! logged " error "
    [ "$(sqlite3 state/state.db 'PRAGMA integrity_check')" = ok ]
}

@test "the manual's backup finishes on a large and busy database, and is whole and private" {
    start_daemon
    rota trigger nap --wait
    stop_daemon
    sqlite3 state/state.db "UPDATE runs SET output = zeroblob(50000000) WHERE job = 'nap'"
    start_daemon
    follow_manual "Backing up"
    follow_manual "Backing up"
    [ "$(sqlite3 state/backup.db 'PRAGMA integrity_check')" = ok ]
    [ "$(sqlite3 state/backup.db 'SELECT max(length(output)) FROM runs')" = 50000000 ]
    [ "$(stat -c %a state/backup.db)" = 600 ]
    run ! logged "not being kept"
}

@test "the manual's restore works after a crash has left a log" {
    back_up_then_crash
    follow_manual Restoring
    is_as_backed_up
}

@test "a backup that is merely copied into place is not mixed with the old log" {
    back_up_then_crash
    cp state/backup.db state/state.db
    is_as_backed_up
}

@test "a plugin that reads the database costs it no lock, and so no state" {
    write_file 'jobs:' '  nap: {every: 1h, run: "true"}' \
        '  seal: {plugin: checksum, with: {dir: state, manifest: SUMS}}'
    start_daemon
    rota trigger seal --wait
    await_disk
    run ! sqlite3 state/state.db 'PRAGMA journal_mode = DELETE'
    output_has "database is locked"
    follow_manual "Backing up"
    [ -s state/state.db-wal ]
    rota pause nap
    await_disk
    crash_daemon
    start_daemon
    [ "$(status_of nap .paused)" = true ]
}
