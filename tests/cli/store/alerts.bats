#!/usr/bin/env bats
# Conditions, what each kind of handler is told, lateness and pauses, through the commands.
# shellcheck disable=SC2016 # a job's variables are for its shell

load ../support/store

TELL='{run: "echo \"$ROTA_CAUSE $ROTA_ABOUT_JOB $ROTA_ABOUT_STATUS ${ROTA_FAILED_JOB:--}\" >>told"}'

setup() {
    enter_store_scratch
}

teardown() {
    end_daemon
}

ends_with() {
    rota trigger "$1" --wait --json | jq_holds ".[0] | $2"
}

status_is() {
    [ "$(status_of "$1" "$2")" = "$3" ]
}

@test "a condition that is false skips the job and its followers, and calls no handler" {
    write_file jobs: '  backup: {if: test -e "$DISK", env: {DISK: disk}, run: touch ran, on-failure: tell}' \
        '  prune: {after: backup, run: touch pruned}' "  tell: $TELL"
    start_daemon
    ends_with backup '.status == "skipped" and (.message | test("condition"))'
    [ ! -e ran ]
    touch disk
    ends_with backup '.status == "ok"'
    wait_until runs_are prune after:ok
    [ ! -e told ]
}

@test "a condition that cannot run, or is killed, fails the job" {
    write_file jobs: '  misspelt: {if: mountpiont -q /, run: touch ran}' \
        '  killed: {if: kill -9 $$, run: touch ran}' '  absent: {if: [./nothing], run: touch ran}' \
        '  slow: {if: sleep 100, timeout: 100ms, run: touch ran}'
    start_daemon
    ends_with misspelt '.status == "failed" and (.message | test("condition.*127"))'
    ends_with killed '.status == "failed"'
    ends_with absent '.status == "failed"'
    ends_with slow '.status == "timeout"'
    [ ! -e ran ]
}

@test "a pipeline that is cut short has its last command's status" {
    write_file jobs: '  a: {if: yes | grep -q y, run: "true"}' '  b: {if: "! yes | grep -q y", run: "true"}'
    start_daemon
    ends_with a '.status == "ok"'
    ends_with b '.status == "skipped"'
}

@test "a plugin's job takes a condition in every mode" {
    local mode jobs=()
    for mode in loop thread process; do
        jobs+=("  $mode: {plugin: decider, mode: $mode, if: test -e disk}")
    done
    write_file jobs: "${jobs[@]}"
    start_daemon
    for mode in loop thread process; do
        rm -f disk
        ends_with "$mode" '.status == "skipped"'
        touch disk
        ends_with "$mode" '.status == "ok"'
    done
}

@test "on-success hears of a success, and on-output of any run that printed" {
    write_file 'defaults: {on-output: tell}' jobs: '  quiet: {run: "true", on-success: tell}' \
        '  noisy: {run: echo hello}' '  broken: {run: echo oops >&2; exit 1}' \
        '  mute: {run: exit 1}' "  tell: $TELL"
    start_daemon
    for job in mute quiet noisy broken; do
        rota trigger "$job" --wait || true
    done
    wait_until has_lines told 3
    [ "$(cat told)" = "$(printf '%s\n' 'success quiet ok -' 'output noisy ok -' 'output broken failed -')" ]
}

@test "mail sends all the output that was kept" {
    printf '#!/bin/sh\nexec python3 "%s/tests/servers/letter.py" "$@"\n' "$SRCDIR" >sendmail
    chmod +x sendmail
    write_file "plugin-path: ['$BUILDDIR/plugins/mail/.libs', '$BUILDDIR/plugins/.libs']" jobs: \
        '  report: {run: seq 2000, on-output: mail}' \
        '  mail: {plugin: mail, with: {to: a@example.org, sendmail: ./sendmail}}'
    start_daemon
    rota trigger report --wait
    wait_until runs_are mail output:ok
    jq_holds '(.headers.Subject | contains("report printed output on")) and
        (.body | contains("\n1\n2\n") and contains("\n2000\n"))' <received.json
}

@test "two lines in defaults watch every job that recurs, and a late job counts as failing" {
    write_file 'defaults: {expect-success: 300ms, on-late: tell}' jobs: \
        '  nightly: {schedule: "0 0 29 2 *", run: "true"}' '  by-hand: {run: "true"}' "  tell: $TELL"
    start_daemon
    wait_until test -s told
    [ "$(cat told)" = "late nightly late nightly" ]
    status_is nightly .late true
    status_is by-hand .late false
    run rota status
    output_has late
}

@test "a run that outlasts warn-after goes on, and its success ends the lateness" {
    write_file jobs: '  slow: {run: "until [ -e go ]; do sleep 0.02; done", warn-after: 50ms, on-failure: tell}' \
        "  tell: $TELL"
    start_daemon
    rota trigger slow
    wait_until test -s told
    status_is slow '[.state, .late] | join(" ")' "running true"
    touch go
    wait_until runs_are slow trigger:ok
    wait_until status_is slow .late false
}

@test "warn-after counts through deferrals and a restart" {
    write_file jobs: '  a: {run: echo defer 1h >>$ROTA_REPORT, warn-after: 500ms, on-failure: tell}' "  tell: $TELL"
    start_daemon
    rota trigger a
    wait_until status_is a .last.status deferred
    restart_daemon
    wait_until test -s told
    status_is a .late true
}

@test "a pause of all jobs keeps a longer one, and lets alerts through" {
    write_file 'defaults: {every: 1h, run: "true", on-failure: tell}' jobs: '  tell: {every: none}' \
        '  long:' '  short:' '  endless:'
    start_daemon
    rota pause long --for 9h --reason long
    rota pause short --for 1h --reason short
    rota pause endless --reason endless
    run -0 rota pause --all --for 2h --reason all
    output_has "endless: was paused already" "tell: not paused, since it is only a handler" "long: was paused already, until"
    rota status --json | jq_holds 'map(.pause_reason) == [null, "long", "all", "endless"]'
    rota pause tell --json | jq_holds '.[0].paused and .[0].changed'
    status_is tell .paused true
}

@test "a pause has an end, a reason and an author, which outlast a restart" {
    write_file jobs: '  a: {every: 1h, run: "true"}' '  b: {every: 1h, run: "true"}'
    start_daemon
    run -0 rota pause a b --for 2h --reason 'disk swap <b>'
    output_has "a: paused until"
    restart_daemon
    rota status --json | jq_holds "all(.paused and .paused_until and .paused_by == \"$(id -un)\" and
        .pause_reason == \"disk swap <b>\")"
    run rota status
    output_has "disk swap <b>"
    rota resume --all
    rota status --json | jq_holds 'all(.paused == false and .pause_reason == null and .paused_until == null)'
    rota pause --all --for 100ms
    wait_until status_is a .paused false
}

@test "a pause with a mistake in it changes nothing" {
    write_file jobs: '  a: {every: 1h, run: "true"}'
    start_daemon
    run ! rota pause a nosuch
    output_has nosuch
    run ! rota pause a --for soon
    output_has soon
    run ! rota pause a --for 0
    run -2 rota pause a --all
    run -2 rota pause
    status_is a .paused false
}

@test "a cancel says who asked" {
    write_file jobs: '  a: {run: sleep 100}'
    start_daemon
    rota trigger a
    rota cancel a
    wait_until runs_are a trigger:cancelled
    [[ $(each_run a .message) == "cancelled on request by $(id -un)"* ]]
}
