#!/usr/bin/env bats
# Each policy once through the real daemon, in every mode.
# shellcheck disable=SC2154,SC2016

load ../support/run

@test "a timeout stops a command, and a plugin through its stop step" {
    write_hold
    write_jobs_in_modes 'MODE: {at: startup, mode: MODE, timeout: 200ms, run: ./hold}' \
        'spin-MODE: {at: startup, mode: MODE, timeout: 1s, plugin: probe, with: {do: sleep, duration: 1h}}'
    start_daemon
    wait_until logged_in_modes 'error +MODE #[0-9]+ +timeout after .*: timed out after 200ms'
    wait_until logged_in_modes 'spin-MODE #[0-9]+ +timeout after'
    logged 'spin-loop #[0-9]+ +stopping, should_yield'
}

@test "in process mode a timeout ends even a step that never returns" {
    write_jobs 'stuck: {at: startup, mode: process, timeout: 1s, grace: 0, plugin: rogue, with: {do: block}}'
    start_daemon
    wait_until logged 'stuck #1 +timeout after'
}

@test "overlap skips, queues, replaces or allows" {
    write_hold
    write_jobs_in_modes 'skip-MODE: {every: 200ms, mode: MODE, run: ./hold}' \
        'queue-MODE: {every: 200ms, mode: MODE, overlap: queue, run: ./hold}' \
        'replace-MODE: {every: 200ms, mode: MODE, overlap: replace, run: ./hold}' \
        'allow-MODE: {at: startup, after: cue, mode: MODE, overlap: allow, run: ./hold}'
    echo '  cue: {at: startup, run: "true"}' >>rota.yaml
    start_daemon
    wait_until logged_in_modes 'skip-MODE #[0-9]+ +skipped.*is still going'
    wait_until logged_in_modes 'queue-MODE #[0-9]+ +skipped.*is still going'
    wait_until logged_in_modes 'replace-MODE #[0-9]+ +cancelled.*replaced by run'
    wait_until logged_times 6 'allow-.* holding'
    wait_until logged_times 6 '(skip|queue)-.* started'
    run ! logged_times 7 '(skip|queue)-.* started'

    # With the daemon stopping, only a run that had been queued is still owed.
    stop_daemon
    logged_in_modes 'queue-MODE #[0-9]+ +left for the next start'
    not_logged 'skip-.* left for'
}

@test "retries back off, and only the last failure calls the handler, with what went wrong" {
    write_jobs_in_modes 'MODE: {at: startup, mode: MODE, on-failure: tell-MODE,
    retry: {attempts: 3, delay: 10ms, backoff: 4, max-delay: 30ms},
    run: "printf try$ROTA_ATTEMPT; exit 3"}' \
        'tell-MODE: {mode: MODE,
    run: "echo $ROTA_FAILED_JOB/$ROTA_FAILED_STATUS/$ROTA_FAILED_MESSAGE/$ROTA_FAILED_OUTPUT"}'
    start_daemon
    wait_until logged_in_modes 'tell-MODE #[0-9]+ +\| MODE/failed/exit status 3/try3$'
    logged_in_modes 'warning MODE .*trying again in 10ms'
    logged_in_modes 'warning MODE .*trying again in 30ms'
    run ! logged_times 4 'tell-.* started'
}

@test "notify: change calls the handler on the first failure and on recovery" {
    write_jobs_in_modes 'MODE: {every: 20ms, mode: MODE, notify: change, on-failure: tell,
    run: "echo >>MODE; test $(wc -l <MODE) -gt 3"}'
    echo '  tell: {run: "echo $ROTA_CAUSE >>told-$ROTA_FAILED_JOB"}' >>rota.yaml
    start_daemon
    for mode in "${MODES[@]}"; do
        wait_until has_lines "$mode" 6
    done
    stop_daemon TERM
    for mode in "${MODES[@]}"; do
        [ "$(sort "told-$mode")" = $'failure\nrecovery' ]
    done
}

@test "a pool admits one run at a time, the most urgent first" {
    write_hold
    local alone='pool: one, run: "mkdir lock && echo $ROTA_JOB >>order && rmdir lock"'
    write_jobs 'first: {at: startup, pool: one, run: ./hold}' \
        'cue: {at: startup, run: "until grep -q holding log; do sleep 0.02; done"}' \
        "loop: {after: cue, mode: loop, priority: idle, $alone}" \
        "thread: {after: cue, mode: thread, priority: normal, $alone}" \
        "process: {after: cue, mode: process, priority: high, $alone}" \
        'release: {after: cue, run: "sleep 0.1; test ! -e order && touch go"}'
    echo 'pools: {one: 1}' >>rota.yaml
    start_daemon
    wait_until has_lines order 3
    [ "$(<order)" = $'process\nthread\nloop' ]
}

@test "after waits until every job that it lists has succeeded" {
    write_hold
    write_jobs_in_modes 'MODE: {at: startup, mode: MODE, run: "true"}'
    printf '  %s\n' 'slow: {at: startup, run: ./hold}' 'bad: {at: startup, run: "false"}' \
        'last: {after: [loop, thread, process, slow], run: test -e go}' \
        'never: {after: [loop, bad], run: "true"}' >>rota.yaml
    start_daemon
    wait_until logged_in_modes 'MODE #[0-9]+ +ok in'
    wait_until logged 'bad .* failed'
    touch go
    wait_until logged 'last .* ok in'
    not_logged 'never|last .* failed'
}

@test "jitter is the same after a restart" {
    write_jobs 'a: {at: "2150-01-01T00:00:00Z", jitter: 1d, run: "true"}'
    start_daemon
    first=$(rota status --json | jq -r '.[0].next')
    stop_daemon
    start_daemon
    [[ $first == 2150-01-01T* && $first != *T00:00:00Z ]]
    [ "$(rota status --json | jq -r '.[0].next')" = "$first" ]
}
