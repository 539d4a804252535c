#!/usr/bin/env bats
# A plugin that ends the daemon is named, and does not end the next one.
# shellcheck disable=SC2154,SC2016

load ../support/control
load ../support/plugins

setup() {
    enter_daemon_scratch
    build_crasher 1
}

# Triggers the job under a new daemon, which then dies and is replaced.
crash_under_job() {
    rm -f crash
    start_daemon
    rota trigger job
    wait_until logged "edition"
    touch crash
    wait_until has_started_times 2
}

# Leaves a run that the next daemon resumes.
leave_resumable_run() {
    start_daemon
    rota trigger job
    wait_until logged "edition"
    stop_daemon
}

@test "a plugin that crashes on resuming is named, and runs in process mode until its file changes" {
    echo 'jobs: {job: {plugin: ./crasher.so}, twin: {plugin: ./crasher.so}, other: {run: "true"}}' >rota.yaml
    leave_resumable_run
    touch crash
    start_daemon
    wait_until logged "job.*failed.*was killed by SIGSEGV"
    logged 'job #2 +plugin "crasher" crashed with SIGSEGV, which ends the daemon'
    logged 'the last daemon was killed by SIGSEGV'
    logged 'plugin "crasher" runs in process mode until its file changes.*SIGSEGV in job "job"'
    says 'any(.[]; .id == 2 and .status == "interrupted" and (.message | test("SIGSEGV")))' history job
    says '.[0].settings.mode == "process"' status twin
    says '.[0] | .settings.mode == "loop" and .isolation == null' status other
    run -0 rota status job
    output_has "process mode: until its file changes"

    stop_daemon
    start_daemon
    says '.[0].settings.mode == "process"' status job
    build_crasher 2
    rota reload
    mv crash go
    rota trigger job --wait
    wait_until logged "edition 2 in process $(daemon_pid)"
}

@test "each way to end the daemon is named with its job, on the loop and on a thread" {
    for mode in loop thread; do
        for way in 'segfault crashed with SIGSEGV' 'overflow crashed with SIGSEGV' \
            'own-thread crashed with SIGSEGV' 'abort crashed with SIGABRT' \
            'exit called exit\(0\)' 'quick_exit called quick_exit\(\)'; do
            read -r by cause < <(echo "$way")
            job "plugin: ./crasher.so, mode: $mode, with: {by: $by}"
            rm -rf state
            crash_under_job
            logged "error +job #1 +plugin \"crasher\" $cause"
            says '.[0].settings.mode == "process"' status job
            stop_daemon
        done
    done
}

@test "a crash in .close is named with its job" {
    job "plugin: ./crasher.so, with: {by: close}"
    touch crash
    start_daemon
    rota trigger job --wait
    stop_daemon || (($? == 139))
    logged 'error +job +plugin "crasher" crashed with SIGSEGV'
}

@test "the line about a crash is JSON in a JSON log, and comes after the plugin's last words" {
    job "plugin: ./crasher.so, at: startup"
    touch crash
    start_daemon --log-format json
    wait_until has_started_times 2
    stop_daemon
    jq -se '(map(.message | test("crashed with SIGSEGV")) | index(true)) as $at |
        (.[$at - 1].message | test("edition 1")) and
        (.[$at] | .level == "error" and .job == "job" and .run == 1)' log
}

@test "with no state folder to remember a crash, the log names the way out, and a trial fails" {
    job "plugin: ./crasher.so, at: startup"
    touch crash
    run -1 rota run --state none --for 2s
    output_has "crashed with SIGSEGV" "mode: process"
}

@test "exit(0) in a plugin fails rota once and rota check" {
    touch crash
    for mode in loop thread; do
        job "plugin: ./crasher.so, mode: $mode, with: {by: exit}"
        run -1 rota once job
        output_has 'job: error: plugin "crasher" called exit(0)'
    done
    job "plugin: ./crasher.so, with: {by: check}"
    run -1 rota check
    output_has 'job: error: plugin "crasher" called exit(0)'
}

@test "rota once names a plugin that crashes" {
    job "plugin: ./crasher.so"
    touch crash
    run -139 rota once job
    output_has 'job: error: plugin "crasher" crashed with SIGSEGV'
}

@test "no plugin is blamed for its child's crash, or for a signal from outside" {
    job "plugin: ./crasher.so, with: {by: child}"
    touch crash
    start_daemon
    rota trigger job --wait
    says '.[0].status == "ok"' history # which is then on disk
    kill -SEGV "$(daemon_pid)"
    wait_until has_started_times 2
    run ! logged crashed
    says '.[0].settings.mode == "loop"' status job
}

# Usage: kill_under_runs COUNT. Kills the daemon once the job's run has begun, and starts another.
# The trigger of another job takes all that came before it to the disk.
kill_under_runs() {
    for _ in $(seq "$1"); do
        wait_until logged "job #.*(edition|reached)"
        rota trigger sync --wait
        crash_daemon
        start_daemon
    done
}

@test "resumes that make no progress are bounded, and clean restarts do not count" {
    echo 'jobs: {job: {plugin: ./crasher.so, on-failure: [alert]}, sync: {run: "true"},
                 alert: {run: "echo $ROTA_FAILED_MESSAGE >told"}}' >rota.yaml
    leave_resumable_run
    for _ in 1 2 3 4; do
        start_daemon
        wait_until logged "edition"
        stop_daemon
    done
    start_daemon
    kill_under_runs 3
    wait_until logged "job #.*started .resume"
    kill_under_runs 1
    wait_until grep -qs "made no progress" told
    says '.[0].runs == []' status job
}

@test "a run that gets further each time is resumed after any number of crashes" {
    echo "jobs: {job: {plugin: $BUILDDIR/tests/plugins/.libs/resume.so}, sync: {run: 'true'}}" >rota.yaml
    start_daemon
    rota trigger job
    kill_under_runs 6
    wait_until logged "reached 7"
}

@test "a plugin that gets the daemon killed twice runs in process mode until it succeeds" {
    job "plugin: ./crasher.so, at: startup, retry: {attempts: 3, delay: 0}, with: {by: kill}"
    touch crash
    start_daemon
    wait_until logged "job.*failed.*was killed by SIGKILL"
    # Not by the log, of which a daemon that is killed at once may have written nothing.
    says 'map(.status) == ["failed", "interrupted", "interrupted"]' history job
    logged "job runs in process mode until a run succeeds"
    says '.[0] | .settings.mode == "process" and .isolation' status job
    mv crash go
    rota trigger job --wait
    rota trigger job --wait
    wait_until logged "edition 1 in process $(daemon_pid)"
}
