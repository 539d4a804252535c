#!/usr/bin/env bats
# rota agenda: the coming runs of a file.

load ../support/common
load ../support/config

@test "runs come in order of time and then of the file, each in its own zone" {
    cat >rota.yaml <<'END'
timezone: Europe/Berlin
defaults: {run: x}
jobs:
  twice: {schedule: ["0 2 * * *", "0 1,2 * * *"]}
  tokyo: {schedule: "TZ=Asia/Tokyo 0 9 * * *"}
  often: {every: 80m, delay: 10m}
  once: {at: [startup, 2027-01-04 02:30], jitter: 1m}
  off: {every: 1m, enabled: false}
END
    rota agenda --from 2027-01-04 --for 3h >out
    diff - out <<'END'
2027-01-04T00:00:00+01:00  once (up to 1m late)
2027-01-04T00:10:00+01:00  often
2027-01-04T01:00:00+01:00  twice
2027-01-04T09:00:00+09:00  tokyo
2027-01-04T01:30:00+01:00  often
2027-01-04T02:00:00+01:00  twice
2027-01-04T02:30:00+01:00  once (up to 1m late)
2027-01-04T02:50:00+01:00  often
END
}

@test "the span is 24 hours by default, after its start and up to its end" {
    echo 'jobs: {a: {run: x, schedule: "@hourly"}}' >rota.yaml
    run -0 rota agenda --from 2027-01-04T00:00:00Z
    line_count_is 24
    [ "${lines[0]}" = "2027-01-04T01:00:00+00:00  a" ]
    [ "${lines[23]}" = "2027-01-05T00:00:00+00:00  a" ]
}

@test "many jobs are merged in order, with no run lost" {
    awk 'BEGIN { print "jobs:"; for (i = 1; i <= 300; i++) print "  j" i ": {run: x, every: " i "m}" }' \
        >rota.yaml
    rota agenda --from 2027-01-04 >out
    sort -c -s -k1,1 out
    [ "$(wc -l <out)" = "$(awk 'BEGIN { for (i = 1; i <= 300; i++) n += int(1440 / i); print n }')" ]
}

@test "a job with too many runs is listed briefly, and the others whole" {
    echo 'jobs: {tick: {run: x, every: 5ms}, hour: {run: x, every: 1h},
      late: {run: x, every: 5ms, delay: 1h}, second: {run: x, schedule: "* * * * * *"}}' >rota.yaml
    rota agenda --from 2027-01-04 --for 2d 2>err | head -n 1000 >out
    [ "$(cut -d ' ' -f 3 out | sort | uniq -c | xargs)" = "48 hour 10 late 10 second 10 tick" ]
    grep 'job "tick" has more than 100,000 runs, so only its first 10 are listed' err
    [ "$(rota agenda --for 2d --json | jq length)" = 78 ]

    echo 'jobs: {tick: {run: x, every: 5ms}}' >rota.yaml
    [ "$(rota agenda --for 500s | wc -l)" = 100000 ]
    [ "$(rota agenda --for 501s --all | wc -l)" = 100200 ]
}

@test "--json is an array, an empty one too" {
    echo 'jobs: {"a\"": {run: x, every: 1h, timezone: Asia/Tokyo}}' >rota.yaml
    rota agenda --from 2027-01-04 --for 2h --json >out.json
    python3 - <<'END'
import json
first, _ = json.load(open("out.json"))
assert first == {"job": 'a"', "due": "2027-01-04T01:00:00Z", "local": "2027-01-04T10:00:00+09:00"}
END
    run -0 rota agenda --for 1m --json
    [ "$output" = "[]" ]
}

@test "an empty agenda says so, and bad flags are bad usage" {
    echo 'jobs: {}' >rota.yaml
    run -0 rota agenda
    output_has "nothing is due within 1d"
    run -2 rota agenda --for 3
    output_has "--for:"
    run -2 rota agenda --from tomorrow
    output_has "--from:"
}
