#!/usr/bin/env bats
# Plugins that use GLib's callbacks, threads of their own or several children, in every mode.

load ../support/run

start_waiters() {
    local what jobs=()
    for what; do
        jobs+=("$what-MODE: {plugin: waiter, mode: MODE, timeout: 1m, with: {for: $what}}")
    done
    write_jobs_in_modes "${jobs[@]}"
    start_daemon
}

ends_with() {
    rota trigger "$1" --wait --json | jq_holds ".[0] | $2"
}

@test "a GIO call and a timeout complete on the steps' own thread, and can fail the run" {
    start_waiters file timeout
    for mode in "${MODES[@]}"; do
        printf hello >text
        ends_with "file-$mode" '.status == "ok" and .results.read == "hello"'
        rm text
        ends_with "file-$mode" '.status == "failed" and .message == "there is no such file"'
        ends_with "timeout-$mode" '.results.callback == "came"'
    done
}

@test "no callback comes after the last step" {
    start_waiters too-short timeout
    for mode in "${MODES[@]}"; do
        ends_with "too-short-$mode" '.status == "ok"'
        ends_with "timeout-$mode" '.status == "ok"'
    done
    not_logged "the last daemon"
}

@test "a wake from a thread ends a suspension, counts if it came first, and is harmless later" {
    start_waiters thread itself timeout
    for mode in "${MODES[@]}"; do
        for what in thread itself timeout; do
            ends_with "$what-$mode" '.status == "ok"'
        done
    done
    not_logged "the last daemon"
}

@test "rota_wait_any_child() goes on at each child's end, and at once when none is left" {
    start_waiters children
    for mode in "${MODES[@]}"; do
        ends_with "children-$mode" '.status == "ok"'
    done
}
