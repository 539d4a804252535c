#!/usr/bin/env bats
# rota backfill, in any store that lasts.
# shellcheck disable=SC2154,SC2016

load ../support/store

# A schedule with a slot on each day of 2020, and none that could come during a test.
DAILY='schedule: "0 0 2 * * * 2020"'
NOTE='echo $ROTA_DATE >>$ROTA_JOB'
HOLD='[ $ROTA_DATE != 2020-03-04 ] || { echo held | tee held; until [ -e go ]; do sleep 0.02; done; }'
WEEK=(--from 2020-03-02 --until 2020-03-08)

setup() {
    enter_store_scratch
}

teardown() {
    touch go
    [ -z "${waiter:-}" ] || kill "$waiter"
    end_daemon
}

# Whether a job has noted just these days of March 2020.
did() {
    diff <(printf '2020-03-%02d\n' "${@:2}") "$1"
}

start_waiter() {
    rota backfill "$@" --wait >waited 2>&1 3>&- &
    waiter=$!
}

waiter_exits_with() {
    local status=0

    wait_until is_gone "$waiter"
    wait "$waiter" || status=$?
    waiter=
    output=$(cat waited)
    echo "$output"
    ((status == $1))
}

@test "a week goes through a chain, a day at a time and with its values" {
    write_file jobs: \
        "  extract: {$DAILY, params: {region: eu}," \
        '    run: "echo extract $ROTA_DATE >>all; echo result file=$ROTA_DATE.csv >>$ROTA_REPORT"}' \
        '  load: {after: [extract], params: {region: eu}, env: {FILE: {result: extract.file}},' \
        '    run: "echo load $FILE $ROTA_PARAM_REGION >>all"}' \
        '  report: {after: [load], run: "echo report $ROTA_DATE >>all"}'
    start_daemon
    run -0 rota backfill extract "${WEEK[@]}" --set region=us --wait
    output_has "backfilling 7 slots, from 2020-03-02T02:00:00" "backfill finished after 7 slots"
    for day in 2020-03-0{2..8}; do
        printf '%s\n' "extract $day" "load $day.csv us" "report $day"
    done | diff - all
    [ "$(each_run extract .cause)" = "$(echo backfill{,,,,,,})" ]
}

has_more_scheduled_runs_than() {
    (($(each_run tick .cause | grep -o schedule | wc -l) > $1))
}

@test "an interval's own slots go on while its past ones are backfilled" {
    write_file jobs: '  tick: {every: 1s, run: "true"}' \
        "  slow: {after: [tick], overlap: allow, run: '[ \$ROTA_DATE != 2020-03-04 ] || { $HOLD; }'}"
    start_daemon
    start_waiter tick --from 2020-03-04T10:00:00 --until 2020-03-04T10:00:02
    wait_until test -e held
    wait_until has_more_scheduled_runs_than "$(each_run tick .cause | grep -o schedule | wc -l)"
    run -0 rota status tick
    output_has "going at slot 1 of 3"
    touch go
    waiter_exits_with 0
    [ "$(each_run tick 'select(.cause == "backfill") | .due[17:19]')" = "00 01 02" ]
}

@test "a scheduled slot goes before the rest of a backfill" {
    write_file jobs: "  tick: {every: 1s, overlap: queue, run: '$HOLD'}"
    start_daemon
    start_waiter tick --from 2020-03-04T23:59:59 --until 2020-03-05T00:00:01
    wait_until test -e held
    has_waiting_slot() { [ "$(status_of tick '.runs | length')" = 2 ]; }
    wait_until has_waiting_slot
    touch go
    waiter_exits_with 0
    [[ $(each_run tick 'select(.status == "ok") | .cause') == *"backfill schedule "*"backfill"* ]]
}

@test "--wait draws a bar on a terminal" {
    write_file jobs: "  a: {$DAILY, run: 'true'}"
    start_daemon
    run -0 env TERM=xterm script -qec "rota backfill a ${WEEK[*]} --wait" /dev/null </dev/null
    output_has "%  " " of 7" "backfill finished"
    output_lacks " done"
}

@test "a daemon that is killed half way still does each day once, and --wait outlasts it" {
    write_file jobs: "  a: {$DAILY, run: '$NOTE'}" \
        "  b: {after: [a], run: '$HOLD; $NOTE'}"
    start_daemon
    start_waiter a "${WEEK[@]}"
    wait_until test -e held
    wait_until grep -q "a: 2 of 7 done" waited
    await_disk
    crash_daemon
    wait_until grep -q "still waiting" waited
    rm held
    start_daemon
    wait_until test -e held
    touch go
    waiter_exits_with 0
    output_has "a: 2 of 7 done"
    did a {2..8}
    did b {2..8}
}

@test "rota cancel ends a backfill, and the same command then does the rest" {
    write_file jobs: "  a: {$DAILY, run: '$HOLD; $NOTE'}"
    start_daemon
    start_waiter a "${WEEK[@]}"
    wait_until test -e held
    run -1 rota backfill a "${WEEK[@]}"
    output_has "has a backfill under way"
    rota cancel a
    waiter_exits_with 1
    output_has "backfill cancelled at slot 3 of 7"
    wait_until runs_are a "backfill:ok backfill:ok backfill:cancelled"
    touch go
    run -0 rota backfill a "${WEEK[@]}" --wait
    output_has "backfilling 5 slots" "left out: 2 that have succeeded"
    did a {2..8}
}

@test "--wait names the slots and jobs that failed, and a follower is backfilled alone" {
    write_file jobs: "  a: {$DAILY, run: '[ \$ROTA_DATE != 2020-03-03 ] && $NOTE'}" \
        "  b: {after: [a], run: '{ [ -e go ] || [ \$ROTA_DATE != 2020-03-08 ]; } && $NOTE'}"
    start_daemon
    run -1 rota backfill a "${WEEK[@]}" --wait
    output_has "a: for 2020-03-03T02:00:00" "b: for 2020-03-08T02:00:00" "failed: exit" \
        "2 runs did not succeed"
    touch go
    run -1 rota backfill b "${WEEK[@]}" --wait --json
    jq_holds '.[0].total == 2 and (.[1].backfill.failed | map([.job, .due[:10], .status]))
        == [["b", "2020-03-03", "skipped"]]' <<<"$output"
    did a 2 {4..8}
    did b 2 {4..8}
}

@test "--wait says which other leader a join needs, whose backfill then completes it" {
    write_file jobs: "  a: {$DAILY, run: 'true'}" "  b: {$DAILY, run: 'true'}" \
        "  join: {after: [a, b], run: '$NOTE'}"
    start_daemon
    run -0 rota backfill a "${WEEK[@]}" --wait
    output_has "join: still waits for b in 7 rounds" "backfill b too"
    run -0 rota backfill b "${WEEK[@]}" --wait
    output_lacks "still waits"
    did join {2..8}
}

@test "--dry-run lists the slots of whole days in the zone of the job's clock" {
    write_file jobs: '  a: {schedule: "0 0 1,23 * * * 2020", timezone: Asia/Tokyo, run: "true"}' \
        '  b: {after: [a], run: "true"}' '  hourly: {every: 1h, run: "true"}'
    start_daemon
    run -0 rota backfill b --from 2020-03-02 --until 2020-03-02 --dry-run
    [[ ${lines[0]} == 2020-03-01T16:00:00* && ${lines[1]} == 2020-03-02T14:00:00* ]]
    output_has "would backfill 2 slots"
    run -0 rota backfill hourly --from "$(date -d '2 days ago' +%F)" --until 2200-01-01 --dry-run
    output_has "which the schedule has yet to get to"
    [ "$(rota history --json)" = "[]" ]
}

@test "a backfill that cannot be done gets the cause and what to type" {
    write_file jobs: "  a: {$DAILY, run: 'true'}" '  manual: {run: "true"}' \
        '  dense: {schedule: "* * * * * * 2010-2020", run: "true"}' '  hourly: {every: 1h, run: "true"}'
    start_daemon
    refused() {
        run -2 rota backfill "${@:2}"
        output_has "$1"
    }
    refused "needs both ends" a --from 2020-03-02
    refused "swap the two" a --from 2020-03-08 --until 2020-03-02
    refused soon a --from soon --until 2020-03-02
    refused "begin with --until 2010-01-01T02:46:39" dense --from 2010-01-01 --until 2020-01-01
    refused 'use `rota trigger` with --due' manual "${WEEK[@]}"
    refused "give a wider range" a --from 2019-03-02 --until 2019-03-08
    refused "give an earlier --from" hourly --from 2200-01-01 --until 2200-01-02
    refused region a "${WEEK[@]}" --set region=us
    rota pause a
    run -1 rota backfill a "${WEEK[@]}"
    output_has "rota resume"
    [ "$(rota history --json)" = "[]" ]

    rota resume a
    rota backfill a --from 2020-03-02 --until 2020-03-02 --wait
    refused "add --again" a --from 2020-03-02 --until 2020-03-02
    rota backfill a --from 2020-03-02 --until 2020-03-02 --again --wait
    runs_are a "backfill:ok backfill:ok"
}

@test "slots whose history has been pruned by count need --again, even after a restart" {
    write_file 'history: {runs: 2}' jobs: "  a: {$DAILY, run: 'true'}"
    start_daemon
    rota backfill a --from 2020-03-02 --until 2020-03-06 --wait
    restart_daemon
    run -2 rota backfill a "${WEEK[@]}"
    output_has "slots up to 2020-03-04T02:00:00" "no longer kept" --again "--from 2020-03-05T02:00:00"
    rota backfill a --from 2020-03-05 --until 2020-03-08 --dry-run --json | jq_holds '.[0].total == 2'
    rota backfill a "${WEEK[@]}" --again --dry-run --json | jq_holds '.[0].slots | length == 7'
}

@test "a job can be backfilled as soon as a start or a reload has added it" {
    for load in start_daemon 'rota reload'; do
        mapfile -t many < <(seq -f "  ${load:0:4}%g: {$DAILY, run: 'true'}" 2000)
        write_file jobs: "${many[@]}"
        $load
        rota backfill "${load:0:4}2000" "${WEEK[@]}" --dry-run --json | jq_holds '.[0].total == 7'
    done
}

has_one_run_left() {
    rota trigger other --wait >/dev/null
    runs_are a backfill:ok
}

@test "so do slots whose history has been pruned by age" {
    write_file 'history: {age: 1s}' jobs: "  a: {$DAILY, run: 'true'}" '  other: {run: "true"}'
    [ -z "${STORE:-}" ] || sed -i 's|"postgresql://"|&, lease: 4s|' rota.yaml
    start_daemon
    rota backfill a --from 2020-03-02 --until 2020-03-03 --wait
    wait_until has_one_run_left
    run -2 rota backfill a "${WEEK[@]}"
    output_has "slots up to 2020-03-02T02:00:00"
}

@test "--wait fails if a join lacks a leader that is below the job" {
    write_file jobs: "  a: {$DAILY, run: 'true'}" "  b: {after: a, run: '$HOLD'}" \
        '  join: {after: [b], run: "true"}'
    start_daemon
    start_waiter a --from 2020-03-03 --until 2020-03-04
    wait_until test -e held
    write_file jobs: "  a: {$DAILY, run: 'true'}" "  b: {after: a, run: '$HOLD'}" \
        '  late: {after: a, run: "true"}' '  join: {after: [b, late], run: "true"}'
    rota reload
    touch go
    waiter_exits_with 1
    output_has "join: still waits for late in 1 round, from 2020-03-04T02:00:00"
    $(sed -n 's/.*to go on: //p' waited) --wait
    runs_are join "after:ok after:ok"
}

@test "but not if that leader only waits for one that has yet to be backfilled" {
    write_file jobs: "  a: {$DAILY, run: 'true'}" "  b: {$DAILY, run: 'true'}" \
        '  inner: {after: [a, b], run: "true"}' '  outer: {after: [a, inner], run: "true"}'
    start_daemon
    run -0 rota backfill a "${WEEK[@]}" --wait
    output_has "backfill b too"
}

@test "with nothing to do, the command names the job below that has not succeeded" {
    write_file jobs: "  a: {$DAILY, run: 'true'}" '  c: {after: b, run: "true"}' \
        "  b: {after: a, run: '[ -e go ] || [ \$ROTA_DATE != 2020-03-04 ]'}"
    start_daemon
    run -1 rota backfill a "${WEEK[@]}" --wait
    run -2 rota backfill a "${WEEK[@]}"
    output_has '"b" below it has not succeeded for 2020-03-04T02:00:00'
    touch go
    ${output##*to go on: } --wait
    run -2 rota backfill a "${WEEK[@]}"
    output_has "add --again"
}

@test "a slot whose newest run failed is not done, though an earlier one succeeded" {
    write_file jobs: "  a: {$DAILY, run: '[ ! -e broken ]'}"
    start_daemon
    rota backfill a "${WEEK[@]}" --wait
    touch broken
    run -1 rota trigger a --due 2020-03-04 --wait
    rota backfill a "${WEEK[@]}" --dry-run --json | jq_holds '.[0].slots == ["2020-03-04T02:00:00Z"]'
}

@test "--wait and status say that a change of schedule has ended a backfill" {
    write_file jobs: "  a: {$DAILY, run: '$HOLD'}"
    start_daemon
    start_waiter a "${WEEK[@]}"
    wait_until test -e held
    sed -i 's/0 0 2/0 0 3/' rota.yaml
    rota reload
    touch go
    waiter_exits_with 1
    output_has "ended at slot 3 of 7, as the job's schedule has changed"
    run -0 rota status a
    output_has "schedule has changed"
}
