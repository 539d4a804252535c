#!/usr/bin/env bats
# What a run can say of itself: to skip, give up, defer or sync. Plugins and commands alike.
# shellcheck disable=SC2016 # a job's variables are for its shell

load ../support/store

KINDS=(loop thread process command)

# ./decide is to commands what the plugin `decider` is.
setup() {
    enter_store_scratch
    cat >decide <<'END'
exec 3>>"$ROTA_REPORT"
count=${ROTA_CHECKPOINT:-0}
[ "$count" != 0 ] || echo "result first=$ROTA_ATTEMPT" >&3
echo "checkpoint $((count + 1))" >&3
echo "step $((count + 1))"
shift "$count"
case ${1:-} in
skip) echo "skip 0 new files" >&3 ;;
give-up) echo "give-up no such account" >&3 && exit 3 ;;
defer) echo "defer ${FOR:-10ms}" >&3 ;;
fail) exit 1 ;;
esac
END
}

teardown() {
    end_daemon
}

# Usage: write_kinds ACTIONS [KEYS]. Each kind's job has a follower, and they share a handler.
write_kinds() {
    local kind lines=() keys="on-failure: alert, ${2:-}"
    for kind in loop thread process; do
        lines+=("  $kind: {plugin: decider, mode: $kind, with: {do: [$1]}, $keys}")
    done
    for kind in "${KINDS[@]}"; do
        lines+=("  after-$kind: {after: $kind, run: [echo, {result: $kind.first}]}")
    done
    write_file jobs: "${lines[@]}" "  command: {run: [sh, decide, $1], $keys}" '  alert: {run: "true"}'
}

@test "a run that skips is no failure, calls nobody, and leaves no checkpoint" {
    write_kinds skip 'retry: {attempts: 3, delay: 0}'
    start_daemon
    for job in "${KINDS[@]}"; do
        run -0 rota trigger "$job" --wait-all
        output_has "$job: run" skipped "0 new files"
        rota trigger "$job" --wait
        runs_are "$job" "trigger:skipped trigger:skipped"
        [ "$(status_of "$job" .last.message)" = "0 new files" ]
        runs_are "after-$job" ""
        run -0 rota once "$job"
        output_has "skipped after"
    done
    runs_are alert ""
}

@test "a run that gives up fails with its reason, and is not tried again" {
    write_kinds 'fail, give-up' 'retry: {attempts: 5, delay: 0}'
    start_daemon
    for job in "${KINDS[@]}"; do
        run -1 rota trigger "$job" --wait
        runs_are "$job" "trigger:failed retry:failed"
        [ "$(status_of "$job" .last.message)" = "no such account" ]
    done
    wait_until runs_are alert "failure:ok failure:ok failure:ok failure:ok"
}

@test "a deferred run goes on from its checkpoint with its results, and uses up no retry" {
    write_kinds 'defer, defer, fail, defer' 'retry: {attempts: 2, delay: 0}'
    start_daemon
    for job in "${KINDS[@]}"; do
        rota trigger "$job" --wait-all
        runs_are "$job" "trigger:deferred resume:deferred resume:failed retry:deferred resume:ok"
        [ "$(each_run "$job" .due | tr ' ' '\n' | uniq | wc -l)" = 1 ]
        [ "$(rota logs "after-$job" | head -n 1)" = 1 ]
        rota checkpoint "$job" --json | jq_holds '.[0].checkpoint == null'
    done
    runs_are alert ""
}

@test "rota once waits out a deferral" {
    write_kinds 'defer, defer'
    for job in "${KINDS[@]}"; do
        run -0 rota once "$job"
        output_has "deferred; it goes on in 10ms" "step 3" "result first=1"
    done
}

is_deferred() {
    [ "$(status_of "$1" '.runs | map(.cause + ":" + .phase) | unique[]')" = resume:delayed ]
}

@test "while it waits it holds no pool, counts for overlap, and keeps its time through a crash" {
    write_file 'pools: {one: 1}' 'defaults: {pool: one}' 'jobs:' '  other: {run: "true"}' \
        '  a: {plugin: decider, with: {do: defer, for: 3d}}'
    start_daemon
    rota trigger a
    wait_until is_deferred a
    until=$(status_of a '.runs[0].not_before[:16]')
    rota trigger other --wait
    run -1 rota trigger a
    rota history a --status skipped --json | jq_holds '.[0].message | test("is deferred")'
    crash_daemon
    start_daemon
    rota trigger other --wait
    [ "$(status_of a '.runs[0].not_before[:16]')" = "$until" ]
    rota cancel a
    [ "$(status_of a '.runs | length')" = 0 ]
}

@test "deferred runs that overlap each go on from their own checkpoint, after a restart too" {
    cat >own <<'END'
if [ -e "seen-$ROTA_PARAM_N" ]; then exec echo "$ROTA_PARAM_N:${ROTA_CHECKPOINT-none}" >>resumed; fi
touch "seen-$ROTA_PARAM_N"
[ "$ROTA_PARAM_N" = 3 ] || echo "checkpoint  it's \$(mine) $ROTA_PARAM_N" >>"$ROTA_REPORT"
echo "defer 3s" >>"$ROTA_REPORT"
END
    write_file 'jobs: {a: {overlap: allow, params: {n: "0"}, run: [sh, own]}}'
    start_daemon
    for n in 1 2 3; do rota trigger a --set n=$n; done
    wait_until test -e seen-1 -a -e seen-2 -a -e seen-3
    stop_daemon TERM
    start_daemon
    wait_until has_lines resumed 3
    [ "$(sort resumed)" = "1:it's \$(mine) 1"$'\n'"2:it's \$(mine) 2"$'\n'"3:none" ]
}

@test "a timeout counts through deferrals, and begins again with a retry" {
    write_file 'jobs:' '  a: {timeout: 2s, retry: {attempts: 2, delay: 0}, run: "echo go >>ran; echo defer 1h >$ROTA_REPORT"}'
    start_daemon
    run -1 rota trigger a --wait
    runs_are a "trigger:deferred resume:timeout retry:deferred resume:timeout"
    [ "$(xargs <ran)" = "go go" ]
}

@test "a command's skip and defer need a successful exit, and a bad line says what to write" {
    write_file 'jobs:' '  a: {params: {line: {pattern: ".*"}, status: "0"},' \
        '      run: "echo \"$ROTA_PARAM_LINE\" >$ROTA_REPORT; exit $ROTA_PARAM_STATUS"}'
    start_daemon
    for line in skip 'defer 1h'; do
        run -1 rota trigger a --wait --set "line=$line" --set status=2
        output_has failed ": exit status 2"
    done
    for case in 'give-up|it gave up' 'defer soon|"soon"' 'defer 9999d|3650d' 'progress 1.5|progress 3 10' \
        'progress -1|progress 3 10' 'later|or defer DURATION'; do
        run -1 rota trigger a --wait --set "line=${case%|*}"
        output_has "${case#*|}"
    done
}

@test "a command of another user shows its progress, and goes on after a crash of everything" {
    ((EUID != 0)) || { chmod a+x "$BATS_RUN_TMPDIR" && user="user: nobody, dir: ., "; }
    cat >count <<'END'
echo "from ${ROTA_CHECKPOINT:-0}"
[ -z "${ROTA_CHECKPOINT-}" ] || exit 0
printf 'checkpoint 3\r\nprogress 3 10\n' >>"$ROTA_REPORT"
echo saved
exec sleep 60
END
    write_file "jobs: {a: {${user-}run: [sh, count]}}"
    start_daemon
    rota trigger a
    is_at_three() { [ "$(status_of a '.runs[0].progress | "\(.done)/\(.total)"')" = 3/10 ]; }
    wait_until is_at_three
    await_disk
    crash_daemon
    start_daemon
    wait_until runs_are a "trigger:interrupted resume:ok"
    [[ $(rota logs a) == "from 3"* ]]
}

@test "after rota_checkpoint_sync() the checkpoint is on disk, in every mode" {
    write_kinds sync
    start_daemon
    for job in loop thread process; do
        rota trigger $job --wait
        [ "$(rota logs $job | xargs)" = "step 1 synced" ]
        rota once $job
    done
    for job in loop thread; do
        touch kill
        rota trigger $job || true
        wait_until runs_are $job "trigger:ok trigger:interrupted resume:ok"
        [ "$(rota logs $job)" = "step 2" ]
    done
}

@test "a backfill counts a slot that had nothing to do as no failure" {
    write_file 'jobs:' '  a: {schedule: "@daily", timezone: UTC, run: "[ $ROTA_DATE != 2020-01-02 ] || echo skip >$ROTA_REPORT"}' \
        '  b: {after: a, run: "echo $ROTA_DATE >>days"}'
    start_daemon
    rota backfill a --from 2020-01-01 --until 2020-01-03 --wait
    [ "$(xargs <days)" = "2020-01-01 2020-01-03" ]
}
