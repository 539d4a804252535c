#!/usr/bin/env bats
# Looking at a live daemon, and steering it.
# shellcheck disable=SC2016,SC2154

load ../support/control

@test "with no daemon, every command fails and names the socket that it tried" {
    for command in status history reload "logs a" "trigger a" "cancel a" "pause a" "resume a"; do
        # shellcheck disable=SC2086
        run -1 rota $command
        output_has "no daemon is listening on $PWD/state/control.sock"
    done
    [ ! -e state ]
    run -2 rota status --state none
}

@test "an unknown job is bad usage, and the nearest name is suggested" {
    echo 'jobs: {backup: {run: "true"}}' >rota.yaml
    start_daemon
    for command in status history logs "logs --follow" "trigger --wait" cancel pause resume; do
        # shellcheck disable=SC2086
        run -2 rota $command bakup
        output_has 'there is no job "bakup"; did you mean "backup"?'
    done
}

@test "a daemon is found by its file alone, even once that is broken" {
    unset ROTA_STATE
    echo 'jobs: {a: {run: "true"}}' >jobs.yaml
    start_daemon jobs.yaml
    echo '{{' >jobs.yaml
    says '.[0].job == "a"' status -f jobs.yaml
}

@test "status shows the next run, the last outcome and progress" {
    build_edition 1
    cat >rota.yaml <<'EOF'
jobs:
  later: {at: "2200-01-01T00:00:00Z", run: exit 3}
  busy: {plugin: ./edition.so}
  off: {every: 1s, enabled: false, run: "true"}
  again: {run: "false", retry: {attempts: 2, delay: 1h}}
EOF
    start_daemon
    run -1 rota trigger later --wait
    rota trigger again
    rota trigger busy
    wait_until says '.[1].runs[0].progress == {done: 1, total: 4} and .[3].last' status
    says 'map(.state) == ["idle", "running", "disabled", "waiting"]' status
    says '.[0] | .next == "2200-01-01T00:00:00Z" and .last.status == "failed"' status
    TZ=Asia/Tokyo run -0 rota status
    [[ ${lines[1]} == later*2200-01-01T09:00:00+09:00*"failed "*" ago: exit status 3" ]]
    [[ ${lines[2]} == busy*"running "*", 25%"* && ${lines[4]} == again*"attempt 2 in "* ]]
}

@test "status of one job shows its settings and its links, and no secret" {
    cat >rota.yaml <<'EOF'
jobs:
  first: {run: "true"}
  middle:
    after: [first]
    run: [echo, plain, {env: HIDDEN_NAME}]
    env: {PASSWORD: hunter2}
    timeout: 90s
    priority: high
    on-failure: [page]
  last: {after: [middle], run: "true"}
  page: {run: "true"}
EOF
    start_daemon
    says '.[0] | [.after, .followers, .on_failure] == [["first"], ["last"], ["page"]]' status middle
    says '.[0].options == {argv: ["echo", "plain", "***"], env: {PASSWORD: "***"}}' status middle
    says '.[0].settings | .timeout == "1m30s" and .priority == "high"' status middle
    says '.[0].handles == ["middle"]' status page
    run -0 rota status middle
    output_has "leads to:     last" "PASSWORD: ***"
    output_lacks hunter2
}

@test "status says when history is not being kept" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    mkdir state
    yes damage | head -c 8192 >state/state.db
    start_daemon
    run -0 rota status
    output_has "history is not being kept: "
}

@test "trigger obeys overlap, and fails when it is skipped" {
    cat >rota.yaml <<EOF
defaults: {run: "$HOLD"}
jobs: {skip: {overlap: skip}, queue: {overlap: queue}, replace: {overlap: replace}}
EOF
    start_daemon
    for job in skip queue replace; do start_run "$job"; done
    run -1 rota trigger skip
    output_has 'skipped: an earlier run of "skip" has not ended'
    run -1 --separate-stderr rota trigger skip --wait --json
    output_has '"outcome":"skipped"'
    run -0 rota trigger queue
    output_has "is queued"
    run -1 rota trigger queue
    says '.[0].outcome == "replacing"' trigger replace
}

@test "trigger --wait follows the retries, and its status is that of the last attempt" {
    cat >rota.yaml <<'EOF'
defaults: {retry: {attempts: 2, delay: 1ms}}
jobs: {flaky: {run: 'test "$ROTA_ATTEMPT" = 2'}, broken: {run: exit 7}}
EOF
    start_daemon
    run -0 rota trigger flaky --wait --json
    jq_holds 'map([.attempt, .status]) == [[1, "failed"], [2, "ok"]]' <<<"$output"
    run -1 rota trigger broken --wait
    [[ ${lines[1]} == "broken: run "*" failed after "*": exit status 7" ]]
}

@test "a run goes on when the client that waits for it has gone" {
    echo "jobs: {a: {run: '$HOLD'}}" >rota.yaml
    start_daemon
    start_client rota trigger a --wait
    wait_until says '.[0].state == "running"' status
    kill "$client"
    await_client 143
    touch go
    wait_until says '.[0].last.status == "ok"' status
}

@test "a stopping daemon refuses a trigger, and still answers one that waits" {
    echo "jobs: {a: {run: '$HOLD'}, b: {run: 'true'}}" >rota.yaml
    start_daemon
    start_client rota trigger a --wait
    wait_until says '.[0].state == "running"' status
    kill -TERM "$daemon"
    wait_until logged stopping
    run -1 rota trigger b
    output_has "the daemon is stopping"
    touch go
    await_client 0
    await_daemon
    [ ! -e state/control.sock ]
}

@test "cancel ends the running run and the queued one" {
    echo "jobs: {a: {run: '$HOLD', overlap: queue}}" >rota.yaml
    start_daemon
    start_run a
    start_client rota trigger a --wait
    wait_until says '.[0].runs[1].phase == "queued"' status
    run -0 rota cancel a
    output_has "a: cancelled 2 runs"
    await_client 1
    wait_until says 'map(.status) == ["cancelled", "cancelled"]' history
    says '. == [{job: "a", cancelled: 0}]' cancel a
}

@test "a paused job runs only when triggered, until it is resumed" {
    cat >rota.yaml <<'EOF'
defaults: {every: 20ms, overlap: allow, run: 'echo "$ROTA_CAUSE" >>"$ROTA_JOB"'}
jobs: {a: {description: paused}, clock: {description: not paused}}
EOF
    start_daemon
    says '. == [{job: "a", paused: true, paused_until: null, changed: true}]' pause a
    says '.[0].changed == false' pause a
    wait_until says '.[0] | .state == "paused" and .next == null' status
    rm -f a clock
    wait_until has_lines clock 5
    rota trigger a --wait
    [ "$(cat a)" = trigger ]
    run -0 rota resume a
    output_has "a: resumed"
    wait_until has_lines a 3
}

@test "history filters and limits, and reads the same once the daemon is down" {
    echo 'jobs: {good: {run: "true"}, bad: {run: "false"}}' >rota.yaml
    start_daemon
    for job in good bad good; do rota trigger "$job" --wait || true; done
    says 'map(.job) == ["good", "bad", "good"] and .[0].id > .[2].id' history
    says '.[0] | .due and .started and .finished and .attempt == 1 and .message' history bad
    says 'map(.job) == ["bad"]' history --status failed,timeout
    says 'length == 1' history good -n 1
    says '. == []' history good --status missed
    says 'map(.job) == ["bad"]' history --status failed --status timeout
    run -2 rota history --status faild
    output_has 'did you mean "failed"?'
    run -2 rota history --limit 0
    live=$(rota history && rota history --json)
    [[ $live != *NODE* ]]
    stop_daemon
    [ "$(rota history && rota history --json)" = "$live" ]
}

@test "a history of several pages has each run once, and its table only the newest" {
    { echo 'defaults: {at: startup, plugin: ./edition.so}' && echo jobs: &&
        seq -f '  j%g: {}' 2100; } >rota.yaml
    build_edition 1
    touch go
    start_daemon
    wait_until says 'map(select(.status == "ok")) | length == 2100' history
    says 'map(.job) | unique | length == 2100' history
    says 'length == 1500' history --limit 1500
    says 'map(.job) == [range(1; 2101) | "j\(.)"]' status
    run -0 rota history
    [ "${#lines[@]}" = 22 ]
    output_has "these are the newest 20"
}

@test "after a crash, history shows the run as interrupted and a new daemon takes the socket over" {
    echo "jobs: {a: {run: '$HOLD'}}" >rota.yaml
    start_daemon
    start_client rota trigger a --wait
    wait_until says '.[0].status == "running"' history
    crash_daemon
    touch go
    await_client 1
    grep "the daemon has stopped" err
    says '.[0].status == "interrupted"' history
    start_daemon
    rota status
}

@test "rota once warns only while a daemon is running that job" {
    echo "jobs: {a: {run: 'test \$ROTA_CAUSE = once || $HOLD'}}" >rota.yaml
    start_daemon
    run -0 rota once a
    output_lacks warning
    start_run a
    run -0 rota once a
    output_has 'warning: a daemon is running "a"'
    kill -STOP "$(daemon_pid)"
    run rota once a
    kill -CONT "$(daemon_pid)"
    [ "$status" = 0 ]
}
