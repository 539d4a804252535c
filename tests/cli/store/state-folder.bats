#!/usr/bin/env bats
# The daemon and its state folder: who may have it, and what happens when it fails.

load ../support/store

setup() {
    enter_store_scratch
    write_file 'jobs:' '  tick: {every: 50ms, run: "echo >>ticks"}' '  once: {at: boot, run: "true"}'
}

teardown() {
    end_daemon
}

history_error() {
    rota status 2>&1 | grep -i "not being kept"
}

keeps_history() {
    rota status && ! history_error
}

jobs_go_on() {
    : >ticks
    wait_until has_lines ticks 3
}

has_open() {
    readlink "/proc/$(daemon_pid)/fd/"* | grep -qx "$PWD/$1"
}

@test "a second daemon is refused, naming the first" {
    start_daemon
    run -1 rota run
    output_has "another rota (pid $daemon) is already running on the state folder $PWD/state"
    jobs_go_on
    rota status
}

@test "a newer format is refused, and left untouched" {
    start_daemon
    stop_daemon
    sqlite3 state/state.db 'PRAGMA user_version = 99'
    cp state/state.db before
    run -1 rota run
    output_has "written by a newer rota (format 99;"
    cmp state/state.db before
}

@test "a plugin that reads the lock file lets no second daemon in" {
    write_file 'jobs: {reader: {plugin: checksum, with: {dir: state, manifest: SUMS}}}'
    start_daemon
    truncate -s 100G state/slow
    rota trigger reader
    wait_until has_open state/slow
    run -1 rota run --for 1ms
    output_has "is already running on the state folder"
}

@test "with a folder that cannot be made jobs go on, and the socket comes once it can" {
    touch state
    start_daemon
    logged "history is not being kept: cannot make the state folder"
    jobs_go_on
    rm state
    wait_until rota status
}

@test "with a full disk jobs go on, status says so, and history resumes by itself" {
    mkdir state
    unshare -rm mount -t tmpfs none state || skip "a small disk cannot be mounted here"
    : >log
    unshare -rm sh -c 'mount -t tmpfs -o size=8m none state && exec rota run' >>log 2>&1 3>&- &
    daemon=$!
    wait_until logged "is ready"
    export ROTA_STATE=/proc/$daemon/root$PWD/state

    run ! cp /dev/zero "$ROTA_STATE/ballast"
    wait_until logged "history is not being kept: .*the disk is full"
    jobs_go_on
    wait_until history_error # a write that fails may free the log's space for some more
    rm "$ROTA_STATE/ballast"
    wait_until keeps_history
    wait_until logged "history is being kept again"
    [[ $(each_run tick .status) == *"ok ok ok"* ]]
}

@test "at: boot runs again in another boot" {
    start_daemon
    wait_until runs_are once "boot:ok"
    stop_daemon
    sqlite3 state/state.db 'UPDATE jobs SET boot = ~boot'
    start_daemon
    wait_until runs_are once "boot:ok boot:ok"
}

@test "--state none leaves nothing behind" {
    start_daemon --state none
    jobs_go_on
    stop_daemon
    [ "$(find . -mindepth 1 | sort | xargs)" = "./home ./log ./rota.yaml ./ticks" ]
}
