#!/usr/bin/env bats
# What becomes of a checkpoint, in any store that lasts.

load ../support/store

setup() {
    enter_store_scratch
}

teardown() {
    end_daemon
}

# Waits until the plugin has saved this number, and the store has it.
reaches() {
    wait_until logged "reached $1\$"
    await_disk
}

start_work() {
    write_file 'drain: 1h' 'jobs:' "  work: {$1}"
    start_daemon
    rota trigger work
    reaches 1
}

# Gives the waiting run its order (succeed or fail), and waits until the job has no run left.
finish_work() {
    touch "$1"
    await_no_run
}

has_no_run() {
    [ "$(status_of work '.runs | length')" = 0 ]
}

await_no_run() {
    wait_until has_no_run
}

# Checks which number a new run saves.
next_run_reaches() {
    rota trigger work
    wait_until has_printed
    rota logs work | grep -x "reached $1"
}

has_printed() {
    [ "$(status_of work '.runs[0].phase')" = running ] && rota logs work | grep -q reached
}

@test "a run goes on from its checkpoint after a crash, in every mode" {
    for mode in loop thread process; do
        start_work "plugin: resume, mode: $mode"
        crash_daemon
        start_daemon
        reaches 2
        finish_work succeed
        [[ $(each_run work '"\(.cause):\(.status):\(.attempt)"') == *"trigger:interrupted:1 resume:ok:2" ]]
        stop_daemon
    done
}

@test "a run with a checkpoint is not kept waiting through drain, and goes on afterwards" {
    start_work "plugin: resume"
    stop_daemon TERM
    start_daemon
    reaches 2
    runs_are work "trigger:interrupted resume:running"
}

@test "a retry goes on from the checkpoint, and resuming uses up no attempt" {
    start_work "plugin: resume, retry: {attempts: 2, delay: 1ms}"
    restart_daemon
    reaches 2
    touch fail
    reaches 3
    finish_work fail
    runs_are work "trigger:interrupted resume:failed retry:failed"
}

@test "success and a cancel discard the checkpoint" {
    start_work "plugin: resume"
    finish_work succeed
    restart_daemon
    next_run_reaches 1
    rota cancel work
    await_no_run
    restart_daemon
    next_run_reaches 1
}

@test "changed options discard the checkpoint, and a changed secret does not" {
    start_work "plugin: resume, with: {text: a, password: one}"
    stop_daemon
    write_file 'jobs:' '  work: {plugin: resume, with: {text: a, password: two}}'
    start_daemon
    reaches 2
    stop_daemon
    write_file 'jobs:' '  work: {plugin: resume, with: {text: b, password: two}}'
    start_daemon
    reaches 1
}

@test "a cursor outlasts success and a cancel" {
    start_work "plugin: cursor"
    finish_work succeed
    restart_daemon
    next_run_reaches 2
    rota cancel work
    await_no_run
    restart_daemon
    next_run_reaches 3
}

@test "status shows a checkpoint, and it is not cleared under a run" {
    start_work "plugin: cursor"
    run -0 rota status work
    output_has "1 byte from run 1"
    [ "$(rota status work --json | jq -c '.[0].checkpoint')" = '{"run":1,"size":1,"in_doubt":false}' ]
    run -1 rota checkpoint work --clear
    output_has "run 1 is using the checkpoint"
    run -2 rota checkpoint work --keep --clear
    [ "$(rota checkpoint work --json | jq -r '.[0].head_base64')" = AQ== ]
}

# Leaves the job with a cursor of 1 that was saved under other options.
change_options() {
    start_work "plugin: cursor, with: {text: a}"
    finish_work succeed
    write_file 'jobs:' '  work: {plugin: cursor, with: {text: b}, on-failure: page}' \
        '  page: {run: "true"}'
    run -0 rota reload
    output_has "work: its checkpoint was saved under other options"
    run -1 rota trigger work --wait
    output_has "rota checkpoint work --keep"
    wait_until runs_are page "failure:ok"
}

@test "after a change of options a job fails until its cursor is kept" {
    change_options
    restart_daemon
    run -1 rota trigger work --wait
    run -0 rota checkpoint work --keep
    output_has "work: kept 1 byte from run 1"
    crash_daemon
    start_daemon
    next_run_reaches 2
}

@test "or until it is cleared" {
    change_options
    rota checkpoint work --clear
    [ "$(rota checkpoint work)" = "work: none" ]
    next_run_reaches 1
}

@test "or until the options are as they were" {
    change_options
    write_file 'jobs:' '  work: {plugin: cursor, with: {text: a}}'
    run -0 rota reload
    [[ $output != *checkpoint* ]]
    next_run_reaches 2
}

@test "a cursor outlasts a time for which its job runs a command" {
    start_work "plugin: cursor"
    finish_work succeed
    write_file 'jobs: {work: {run: "true"}}'
    rota reload
    rota trigger work --wait
    write_file 'jobs: {work: {plugin: cursor}}'
    restart_daemon
    next_run_reaches 2
}

# Waits until the newest run has saved this number, and the store has it.
newest_run_reaches() {
    wait_until has_printed_that "reached $1"
    await_disk
}

has_printed_that() {
    has_printed && rota logs work | grep -qx "$1"
}

checkpoint_run() {
    rota checkpoint work --json | jq '.[0].checkpoint.run'
}

@test "a run for a chosen slot leaves the cursor alone, and has its own through any restart or retry" {
    start_work "plugin: cursor, retry: {attempts: 2, delay: 1ms}"
    finish_work succeed
    saver=$(checkpoint_run)
    rota trigger work --due 2020-03-02
    newest_run_reaches 1
    restart_daemon
    newest_run_reaches 2
    crash_daemon
    start_daemon
    newest_run_reaches 3
    touch fail
    newest_run_reaches 4
    finish_work succeed
    [ "$(checkpoint_run)" = "$saver" ]
    rota trigger work --due 2020-03-02
    newest_run_reaches 1
    finish_work succeed
    next_run_reaches 2
}

@test "a checkpoint passes only between runs with equal params" {
    start_work "plugin: resume, params: {region: eu}"
    finish_work fail
    rota trigger work --set region=us
    newest_run_reaches 1
    restart_daemon
    newest_run_reaches 2
    finish_work succeed
    next_run_reaches 2
}

@test "--keep gives a cursor that was saved under other params to the job's defaults" {
    start_work "plugin: cursor, params: {region: eu}"
    finish_work succeed
    sed -i 's/region: eu/region: us/' rota.yaml
    rota reload
    next_run_reaches 1
    wait_until logged "saved under other params"
    finish_work succeed
    rota checkpoint work --keep
    next_run_reaches 2
}

# The plugin can read the leader's result, though the file does not name it.
write_chain() {
    write_file 'jobs:' "  src: {run: 'echo result v=\$(cat value) >\$ROTA_REPORT'}" \
        '  work: {after: src, plugin: resume}'
}

# Usage: next_round_reaches RESULT NUMBER. The run then fails.
next_round_reaches() {
    echo "$1" >value
    rota trigger src --wait
    wait_until has_printed
    rota logs work | grep -x "reached $2"
    finish_work fail
}

@test "half-done work passes only to a run that was given the same results, and newer work replaces it" {
    write_chain
    start_daemon
    next_round_reaches one 1
    next_round_reaches one 2
    next_round_reaches two 1
    restart_daemon
    next_run_reaches 2
}

@test "a cursor passes to a run that was given other results" {
    write_chain
    sed -i 's/plugin: resume/plugin: cursor/' rota.yaml
    start_daemon
    next_round_reaches one 1
    next_round_reaches two 2
}

@test "work that was left half done under --set gives way to that of later runs" {
    write_file 'jobs:' '  work: {plugin: resume, params: {region: eu}}'
    start_daemon
    rota trigger work --set region=us
    reaches 1
    finish_work fail
    next_run_reaches 1
    finish_work fail
    next_run_reaches 2
}

@test "but not while a retry waits to go on from it" {
    write_file 'jobs:' \
        '  work: {plugin: resume, params: {region: eu}, overlap: allow, retry: {attempts: 2, delay: 1h}}'
    start_daemon
    rota trigger work --set region=us
    reaches 1
    saver=$(checkpoint_run)
    touch fail
    wait_until runs_are work trigger:failed
    touch succeed
    rota trigger work --wait
    [ "$(checkpoint_run)" = "$saver" ]
}

@test "a cursor has its results until a success has passed them on" {
    start_work "plugin: cursor"
    finish_work fail
    for _ in 1 2; do
        restart_daemon
        touch succeed
        rota trigger work --wait
    done
    [ "$(each_run work .results.began)" = "yes yes null" ]
}

@test "a checkpoint outlives the change of an option that is only tuning" {
    start_work "plugin: resume, with: {batch: 1}"
    crash_daemon
    sed -i 's/batch: 1/batch: 2/' rota.yaml
    start_daemon
    reaches 2
    finish_work succeed
}
