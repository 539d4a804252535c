#!/usr/bin/env bats
# What `rota trigger --wait-all` and `rota status` tell of followers, on any store.
# shellcheck disable=SC2016,SC2154 # a job's variables are for its shell, and $daemon is loaded

load ../support/store

setup() {
    enter_store_scratch
    export TZ=UTC
}

teardown() {
    touch go
    end_daemon
}

HOLD='until [ -e go ]; do sleep 0.02; done'
NIGHTLY='schedule: "0 2 * 6 *"'

waits_are() {
    [ "$(rota status "$1" --json | jq -r '.[0].waiting_for | map(.leader + ":" + .state) | join(" ")')" = "$2" ]
}

write_join() {
    write_file 'jobs:' "  a: {$NIGHTLY, run: '${1:-true}'}" "  b: {$NIGHTLY, run: '${2:-true}'}" \
        '  join: {after: [a, b], run: "true"}' '  report: {after: join, run: "true"}'
}

@test "--wait-all waits through retries and a diamond, and for this run's followers alone" {
    write_file 'jobs:' '  top: {run: "true"}' '  right: {after: top, run: "true"}' \
        '  left: {after: top, retry: {attempts: 2, delay: 1ms}, run: "test $ROTA_ATTEMPT = 2"}' \
        '  join: {after: [left, right], run: "echo >>joined"}'
    start_daemon
    for count in 1 2; do
        run -0 rota trigger top --wait-all --json
        [ "$(wc -l <joined)" = "$count" ]
        [ "$(jq -r 'map(.job + ":" + .status) | sort | join(" ")' <<<"$output")" = \
            "join:ok left:failed left:ok right:ok top:ok top:ok" ]
        [ "$(jq -r 'last.outcome' <<<"$output")" = finished ]
    done
}

@test "--wait-all fails if a follower fails or is skipped, and names those that cannot run" {
    write_file 'jobs:' '  top: {run: "true"}' '  mid: {after: top, run: "exit 3"}' \
        '  low: {after: mid, run: "true"}' '  side: {after: top, run: "true"}'
    start_daemon
    run -1 rota trigger top --wait-all
    output_has 'exit status 3' 'low: not run: mid has not succeeded' 'side: run '
    rota pause mid
    run -1 rota trigger top --wait-all
    output_has 'skipped: the job is paused'
}

@test "--wait-all names the leader that a join lacks, and the command that it gives goes on" {
    write_join
    start_daemon
    run -1 rota trigger a --wait-all
    output_has 'join: not run: b has not run for this round'
    run -1 rota trigger a --due 2020-06-02 --wait-all
    output_has 'to go on: rota trigger b --due 2020-06-02T02:00:00+00:00'
    run -0 rota trigger b --due 2020-06-02T02:00:00+00:00 --wait-all
    output_has 'report: run '
    rota trigger a --due 2020-06-02 --wait-all
    [ "$(each_run report .status | grep -o ok | wc -l)" = 2 ]
}

@test "a join waits for a leader that is still running in its round" {
    write_join true "$HOLD"
    start_daemon
    waits_are join 'a:scheduled b:scheduled'
    rota trigger b --due 2020-06-02
    rota trigger a --due 2020-06-02 --wait-all >out 3>&- &
    wait_until waits_are join b:running
    waits_are report join:running
    [ "$(status_of join .blocked_by)" = null ]
    touch go
    wait $!
    grep -q '^report: run .* ok for 2020-06-02' out
}

@test "the status tells which leader has failed for which slot, all the way down, until it is repaired" {
    write_join 'test -e go'
    start_daemon
    rota trigger b --due 2020-06-02 --wait
    run -1 rota trigger a --due 2020-06-02 --wait
    wait_until waits_are join a:failed
    run -0 rota status
    output_has 'blocked by a for 2020-06-02T02:00' 'blocked by join for 2020-06-02T02:00'
    run -0 rota status report
    output_has 'join follows a, which did not succeed' 'rota trigger a --due 2020-06-02T02:00:00+00:00'
    touch go
    eval "$(status_of report .blocked_by.repair) --wait-all"
    run -0 rota status
    output_lacks blocked
}

@test "a job below a join is not blocked while that waits for a slot, and is told what the join lacks" {
    write_join
    echo "jobs: {last: {after: [a, join], run: 'true'}}" >more.yaml
    echo 'include: [more.yaml]' >>rota.yaml
    start_daemon
    rota trigger a --due 2200-06-02 --wait
    waits_are last join:scheduled
    [ "$(rota status --json | jq -c 'map(.blocked_by) | unique')" = '[null]' ]
    rota trigger a --due 2020-06-02 --wait
    [ "$(status_of last .blocked_by.repair)" = 'rota trigger b --due 2020-06-02T02:00:00+00:00' ]
}

@test "the status stays short with many open rounds" {
    write_join
    start_daemon
    for day in 9 8 7 6 5 4 3 2 1; do rota trigger a --due 2020-06-0$day --wait; done
    run -0 rota status join
    output_has 'open rounds:  9, from 2020-06-01T02:00' 'b for 2020-06-09T02:00'
    [ "$(grep -c '^waiting for' <<<"$output")" = 3 ]
}

@test "cancel says that it has ended a backfill" {
    write_join "$HOLD"
    start_daemon
    rota backfill a --from 2020-06-01 --until 2020-06-09
    run -0 rota cancel a
    output_has 'a: ended its backfill'
    run -0 rota cancel a
    output_lacks backfill
}
