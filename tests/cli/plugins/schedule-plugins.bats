#!/usr/bin/env bats
# Schedules that a plugin gives, in any store.

load ../support/store

setup() {
    enter_store_scratch
}

teardown() {
    end_daemon
}

# Usage: has JOB FILTER. Its runs, oldest first, satisfy a jq filter.
has() {
    rota history "$1" --json --limit 1000 | jq_holds "reverse | $2"
}

has_succeeded() {
    has "$1" "map(select(.status == \"ok\")) | length >= $2"
}

# Makes it as if the stopped daemon had been down for so many hours.
go_back() {
    local time=$(($1 * 3600 * 10 ** 9))

    update_jobs "cursor = cursor - $time, newest_slot = 0"
}

@test "check and agenda show a plugin's slots among an expression's, and no secret" {
    write_file 'jobs:' '  a:' '    run: "true"' '    timezone: Asia/Tokyo' \
        '    schedule: [{plugin: ticker, with: {period: 10h, key: sesame}}, "0 12 * * *"]'
    run -0 rota check
    output_has "by ticker, period 10h (Asia/Tokyo); at 12:00"
    output_lacks sesame warning
    run -0 rota agenda --from 1970-01-01T00:00:00Z --for 20h
    [ "$output" = "$(printf '1970-01-%s:00:00+09:00  a\n' 01T12 01T19 02T05)" ]
}

@test "a mistake in a plugin's schedule is told at its place" {
    write_file 'jobs:' \
        '  a: {run: x, schedule: {plugin: ticker, with: {perod: 1s}}}' \
        '  b: {run: x, schedule: {plugin: ticker, period: 1s}}' \
        '  c: {run: x, schedule: {plugin: ticker, with: {key: {env: HOME}}}}' \
        '  d: {run: x, schedule: {plugin: exec}}' \
        '  e: {run: x, schedule: {}}' \
        '  f: {plugin: ticker}' \
        '  g: {run: x, schedule: {plugin: sun}}'
    run -2 rota check
    output_has '2:49: plugin "ticker" has no option "perod"; did you mean "period"?' \
        '3:42: a schedule has no key "period"; a plugin'"'"'s options go under "with"' \
        '4:54: key: a schedule takes no {file:}' '5:34: plugin: "exec" does a job' \
        '6:25: schedule: this map names no plugin' '7:15: plugin: "ticker" says when' \
        '8:25: this schedule lacks "event"'
}

@test "a job runs at a plugin's slots, with its follower, and goes on if the helper is killed" {
    write_file 'defaults: {run: "true"}' 'jobs:' '  a: {schedule: {plugin: ticker}, jitter: 50ms}' \
        '  b: {after: [a]}'
    start_daemon
    wait_until has_succeeded b 2
    pkill -KILL --parent "$(daemon_pid)" --exact rota-helper
    wait_until has_succeeded b $(($(rota history b --json | jq length) + 2))
    has b 'all(.due | test(":[0-9]{2}([.][2468]00)?Z$")) and (map(.due) | length == (unique | length))'
}

@test "a plugin's past slots are missed, caught up and backfilled" {
    write_file 'defaults: {run: "true"}' 'jobs:' \
        '  all: {schedule: {plugin: ticker, with: {period: 1h}}, catch-up: all}' \
        '  dense: {schedule: {plugin: ticker, with: {period: 1s}}}' \
        '  past: {schedule: {plugin: ticker, with: {period: 8h}}}'
    start_daemon
    rota backfill past --from 2020-01-01 --until 2020-01-01 --wait
    has past 'map(.due) == ["2020-01-01T00:00:00Z", "2020-01-01T08:00:00Z", "2020-01-01T16:00:00Z"]'
    rota trigger all --wait
    stop_daemon
    go_back 3
    start_daemon
    wait_until has_succeeded all 4
    wait_until has dense 'any(.status == "missed" and .count > 10000 and .count < 11000)'
}

@test "a .next that stands still, fails or crashes fails its job once, and other jobs go on" {
    write_file 'timezone: Asia/Tokyo' 'jobs:' '  alert: {run: "true"}' \
        '  good: {run: "true", schedule: {plugin: ticker}}' \
        '  stand: {run: "true", schedule: {plugin: ticker, with: {fault: stand}}, on-failure: [alert]}' \
        '  fail: {run: "true", schedule: {plugin: ticker, with: {fault: fail}}}' \
        '  crash: {run: "true", schedule: {plugin: ticker, with: {fault: crash}}}' \
        '  repeat: {run: "true", schedule: {plugin: ticker, with: {fault: repeat}}}'
    run -0 rota check
    output_has 'job "stand": it will fail' 'job "repeat": it will fail' 'job "crash": it will fail'
    run -1 rota agenda --for 1s
    output_has 'job "fail": schedule plugin "ticker": no slots in Asia/Tokyo'

    start_daemon
    wait_until has_succeeded alert 1
    wait_until has_succeeded good 3
    has stand 'length == 1 and .[0].status == "failed" and (.[0].message | test("does not move forward"))'
    has fail 'length == 1 and (.[0].message | test("no slots in Asia/Tokyo"))'
    has crash 'length == 1 and (.[0].message | test("its .next .*KILL"))'
    wait_until has repeat 'any(.status == "failed") and any(.status == "ok")'

    sed -i 's/fault: crash/fault: none/' rota.yaml
    rota reload
    wait_until has_succeeded crash 1
}

@test "a schedule that keeps failing is recorded again after a while, and not at each start" {
    write_file 'jobs:' '  bad: {run: "true", schedule: {plugin: ticker, with: {fault: fail}}}' \
        '  good: {run: "true", at: startup}'
    start_daemon
    wait_until has bad 'length == 1'
    wait_until has_succeeded good 1
    restart_daemon
    wait_until has_succeeded good 2
    has bad 'length == 1'
    stop_daemon
    go_back 1
    start_daemon
    wait_until has bad 'length == 2'
}

@test "a .next that never returns is killed, and fails its job" {
    write_file 'jobs:' '  hang: {run: "true", schedule: {plugin: ticker, with: {fault: hang}}}' \
        '  creep: {run: "true", schedule: {plugin: ticker, with: {fault: creep}}}'
    start_daemon
    wait_until has hang 'any(.message | test("its .next still hung after 2s"))'
    wait_until has_succeeded creep 2
}
