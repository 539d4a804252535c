#!/usr/bin/env bats
# Runs that are asked for with a slot, params or a key, and how they are shown, on any store.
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
TOKYO='schedule: "0 2 1-5 1 *", timezone: Asia/Tokyo'

has_failed() {
    [ "$(status_of "$1" .last.status)" = failed ]
}

first_is_cancelled() {
    [[ $(each_run "$1" .status) == cancelled* ]]
}

dues() {
    rota history "$@" --json | jq -r 'map(.job + "@" + .due[5:13]) | sort | join(" ")'
}

@test "a date stands for the one slot on that day, in the zone of the chain's clock" {
    write_file 'jobs:' "  a: {$TOKYO, run: 'true'}" '  b: {after: a, run: "true"}'
    start_daemon
    run -0 rota trigger a --due 2020-01-03
    [ "$output" = "a: run 1 started, for 2020-01-02T17:00:00+00:00" ]
    wait_until runs_are b after:ok
    rota trigger b --due '2020-01-03 02:00' --wait
    [ "$(each_run b .due)" = "2020-01-02T17:00:00Z 2020-01-02T17:00:00Z" ]
    [ "$(each_run b .leaders)" = "[1] [1]" ]
    [ "$(each_run b '.ready > "2021"')" = "true true" ]
    [ "$(each_run b .by)" = "null $(id -un)" ]
    wait_until logged 'started \(after\) for 2020-01-02T17:00:00Z'
}

@test "what is no single slot gets the nearest ones, and starts nothing" {
    write_file 'jobs:' "  a: {$TOKYO, run: 'true'}" '  twice: {schedule: "0 2,14 1 1 *", run: "true"}'
    start_daemon
    run -2 rota trigger a --due '2020-01-03 02:30'
    output_has 'no slot at' '2020-01-03T02:00:00+09:00 and 2020-01-04T02:00:00+09:00'
    run -2 rota trigger a --due 2020-03-01
    output_has 'no slot on 2020-03-01' '2020-01-05T02:00:00+09:00 and 2021-01-01T02:00:00+09:00'
    run -2 rota trigger twice --due 2020-01-01
    output_has 'several slots' 'from 2020-01-01T02:00:00+00:00 to 2020-01-01T14:00:00+00:00'
    run -2 rota trigger a --due yesterday
    output_has 'write the year first'
    run -2 rota trigger a --due 1960-01-01
    output_has 'too early'
    [ "$(rota history --json | jq length)" = 0 ]
}

@test "a slot that the history prints can be given back, for an interval and for a round without slots" {
    write_file 'jobs:' '  tick: {every: 1h, delay: 0s, run: "true"}' \
        '  a: {run: "true"}' '  b: {after: a, run: "true"}'
    start_daemon
    wait_until runs_are tick schedule:ok
    rota trigger a --wait-all
    for job in tick b; do
        rota trigger "$job" --wait --due "$(rota history "$job" | awk 'NR == 2 { print $7 }')"
        rota trigger "$job" --wait --due "$(rota history "$job" --json | jq -r '.[0].due')"
        [ "$(rota history "$job" --json | jq -c '[length, (map([.due, .leaders]) | unique | length)]')" = '[3,1]' ]
    done
}

@test "a plain trigger says that it has taken a failed slot" {
    write_file 'jobs:' '  a: {every: 1h, delay: 0s, run: "test -e go"}'
    start_daemon
    wait_until has_failed a
    touch go
    run -0 rota trigger a
    output_has "started, for $(each_run a '.due[:19]' | cut -d' ' -f1)" 'which had failed'
    wait_until runs_are a 'schedule:failed trigger:ok'
    [ "$(rota trigger a --json | jq '.[0].repairs')" = false ]
}

@test "params that a pattern allows reach the job, the log and the terminal as text" {
    local value=$'-x "q" $(touch ran) <b>\e[2J\n2020-01-01 INFO forged'
    write_file 'jobs:' '  a:' '    params: {text: {pattern: "(?s).*"}, region: eu}' \
        '    run: printf %s "$ROTA_PARAM_TEXT" >got'
    start_daemon
    rota trigger a --set "text=$value" --wait
    [ "$(cat got)" = "$value" ]
    [ "$(each_run a .params.text)" = "$value" ]
    wait_until logged 'ok in'
    grep -qF 'with region="eu" text="-x \"q\" $(touch ran) <b>\x1b[2J\n2020-01-01 INFO forged"' log
    run -2 rota trigger a --set text= --set "region=$value"
    [[ $output != *$'\e'* ]]
    [ ! -e ran ]
}

@test "bad params get the cause and start nothing, and 64 KiB of them fit however they are escaped" {
    write_file 'jobs:' '  a: {params: {text: {pattern: "(?s).*"}}, run: "true"}'
    start_daemon
    run -2 rota trigger a
    output_has '--set text=VALUE'
    run -2 rota trigger a --set txet=1
    output_has 'did you mean "text"'
    run -2 rota trigger a --set text
    output_has NAME=VALUE
    run -2 rota trigger a --set $'text=\xff'
    output_has UTF-8
    run -2 rota trigger a --set "text=$(printf '%66000s' '')"
    output_has '64 KiB'
    [ "$(rota history --json | jq length)" = 0 ]

    rota trigger a --wait --set "text=$(printf '%65532s' '' | tr ' ' '\001')"
    [ "$(each_run a '.params.text | length')" = 65532 ]
}

@test "a repeat waits for the first request's last attempt, also once that has ended" {
    write_file 'jobs:' '  b: {after: a, run: "exit 3"}' '  a:' '    retry: {attempts: 2, delay: 1ms}' \
        "    run: '$HOLD; test \$ROTA_ATTEMPT = 2'"
    start_daemon
    rota trigger a --key k
    run -0 rota trigger a --key k
    [ "$output" = "a: run 1 was asked for with this key already" ]
    rota trigger a --key k --wait --json >early 3>&- &
    touch go
    wait $!
    restart_daemon
    rota trigger a --key k --wait --json >late
    cmp early late
    [ "$(jq -c 'map([.outcome, .status])' late)" = '[["repeated","failed"],["repeated","ok"]]' ]
    run -1 rota trigger a --key k --wait-all
    output_has 'b: run ' 'exit status 3'
    runs_are a 'trigger:failed retry:ok'
}

@test "cancel --run stops that run alone, and refuses any other id" {
    write_file 'jobs:' "  a: {overlap: allow, run: '$HOLD'}" "  b: {run: '$HOLD'}"
    start_daemon
    local ids=()
    for job in a a b; do ids+=("$(rota trigger "$job" --json | jq '.[0].id')"); done
    run -2 rota cancel a --run "${ids[2]}"
    output_has "job \"a\" has no run ${ids[2]} that is running or waiting"
    run -0 rota status a
    output_has "run:          ${ids[0]}, "
    rota cancel a --run "${ids[0]}"
    wait_until first_is_cancelled a
    touch go
    wait_until runs_are a 'trigger:cancelled trigger:ok'
    run -2 rota cancel a --run "${ids[0]}"
}

@test "the history selects by slot, each in the zone of its own job" {
    write_file 'jobs:' "  a: {$TOKYO, run: 'true'}" '  b: {after: a, run: "true"}' \
        '  utc: {schedule: "0 20 1-5 1 *", run: "true"}'
    start_daemon
    for day in 2 3 4; do
        rota trigger a --due 2020-01-0$day --wait-all
        rota trigger utc --due 2020-01-0$day --wait
    done
    [ "$(dues --due 2020-01-03)" = "a@01-02T17 b@01-02T17 utc@01-03T20" ]
    [ "$(dues --due 2020-01-03 -n 2)" = "b@01-02T17 utc@01-03T20" ]
    [ "$(dues b --from 2020-01-03)" = "b@01-02T17 b@01-03T17" ]
    [ "$(dues utc --from 2020-01-02 --until 2020-01-03)" = "utc@01-02T20 utc@01-03T20" ]
    [ "$(dues --due 2020-01-01T17:00:00Z)" = "a@01-01T17 b@01-01T17" ]
    run -0 rota history b --until 2020-01-02
    output_has SLOT 2020-01-01T17:00:00+00:00
    run -2 rota history --from 2020-01-04 --until 2020-01-02
    output_has reversed
    run -2 rota history --from 2020-01-04 --due 2020-01-04
    output_has either
    stop_daemon
    is_on_postgres || [ "$(dues utc --due 2020-01-03)" = utc@01-03T20 ]
}

DAILY='schedule: "0 0 2 * * * 2020-2021"'

@test "a plain trigger that is for no slot names the one that needs a run" {
    write_file 'jobs:' "  orders: {$DAILY, run: 'true'}" \
        "  refunds: {$DAILY, run: '[ -e go ] || [ \$ROTA_DATE != 2020-03-03 ]'}" \
        '  report: {after: [orders, refunds], run: "true"}'
    start_daemon
    run -1 rota backfill refunds --from 2020-03-02 --until 2020-03-04 --wait
    touch go
    run -1 rota trigger refunds --wait-all
    output_has "for no slot" "to go on: rota trigger refunds --due 2020-03-03T02:00:00"
    output_lacks "rota trigger orders"
    run -0 rota trigger refunds
    output_has "for no slot" "rota trigger refunds --due 2020-03-03T02:00:00"

    wait_until runs_are refunds "backfill:ok backfill:failed backfill:ok trigger:ok trigger:ok"
    rota trigger refunds --due 2020-03-03 --wait
    run -0 rota trigger refunds --wait
    output_lacks "for no slot"
    run -0 rota trigger orders --wait
    output_has "for no slot" "rota trigger orders --due 2020-03-04T02:00:00"
}

@test "--wait-all succeeds for an hour that the daily jobs below do not take" {
    write_file 'jobs:' '  hourly: {schedule: "0 0 * * * * 2020,2098", run: "true"}' \
        "  daily: {$DAILY, run: 'true'}" '  join: {after: [hourly, daily], run: "true"}' \
        '  last: {after: join, run: "true"}'
    start_daemon
    for hour in 00 07; do
        run -0 rota trigger hourly --due "2020-03-03 $hour:00" --wait-all
        output_has "last: not run: its rounds take other slots"
    done
    run -1 rota trigger hourly --due "2020-03-03 02:00" --wait-all
    output_has "rota trigger daily --due"
}

@test "the answer says that a slot in the future will run again" {
    write_file 'jobs:' "  a: {$TOKYO, run: 'true'}"
    start_daemon
    run -0 rota trigger a --due 2099-01-03 --wait
    output_has "will run again in its time"
    run -0 rota trigger a --due 2099-01-04
    output_has "will run again in its time"
}

@test "logs --due shows the newest run for a slot, whether it has ended or not" {
    write_file 'jobs:' "  a: {$TOKYO, run: 'echo \$ROTA_DATE \$ROTA_RUN; [ \$ROTA_DATE != 2020-01-04 ] || $HOLD'}"
    start_daemon
    for day in 2 2 3; do rota trigger a --due 2020-01-0$day --wait; done
    rota trigger a --due 2020-01-04
    has_printed() { [[ $(rota logs a --due 2020-01-04) == 2020-01-04* ]]; }
    wait_until has_printed
    [ "$(rota logs a --due 2020-01-02 | head -1)" = "2020-01-02 $(each_run a .id | cut -d ' ' -f 2)" ]
    run -0 rota logs a --due 2020-01-05
    output_has 'no run of "a" for 2020-01-05'
    run -2 rota logs a --due soon
    run -2 rota logs a --due 2020-01-02 --run 1
}
