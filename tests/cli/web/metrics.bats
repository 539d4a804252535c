#!/usr/bin/env bats
# /metrics, the two probes and the example alert rules.
# shellcheck disable=SC2154,SC2034

load ../support/web

needs_promtool() {
    command -v promtool >/dev/null || skip "promtool is not installed"
}

# Prints the value of one series.
metric() {
    get /metrics | grep -F -- "$1 " | grep -v '^#' | awk '{ print $NF }'
}

metric_exceeds() {
    awk -v value="$(metric "$1")" -v least="$2" 'BEGIN { exit !(value > least) }'
}

@test "runs are counted by job and status, from zero, in thirteen series a job" {
    echo 'jobs: {good: {run: "true", at: "2100-01-01T00:00:00Z"}, bad: {run: "false"}}' >rota.yaml
    start_signed_in
    [ "$(get /metrics | grep -c '^rota_runs_total{job_name="good",status="[a-z]*"} 0$')" = 8 ]
    [ "$(metric 'rota_job_next_run_timestamp_seconds{job_name="good"}')" = 4102444800 ]
    [ "$(metric rota_yields_total)" = 0 ]
    rota trigger good --wait
    rota trigger good --wait
    run -1 rota trigger bad --wait
    [ "$(metric 'rota_runs_total{job_name="good",status="ok"}')" = 2 ]
    [ "$(metric 'rota_runs_total{job_name="bad",status="failed"}')" = 1 ]
    [ "$(metric 'rota_job_failing{job_name="bad"}')$(metric 'rota_job_failing{job_name="good"}')" = 10 ]
    [ "$(metric 'rota_run_duration_seconds_bucket{le="+Inf"}')" = 3 ]
    [ "$(metric rota_run_lateness_seconds_count)" = 0 ]
    [ "$(get /metrics | grep -c 'job_name="good"')" = 13 ]
}

@test "the last success outlives a later failure and a restart" {
    echo 'jobs: {a: {run: test ! -e broken}}' >rota.yaml
    local series='rota_job_last_success_timestamp_seconds{job_name="a"}' began=$((EPOCHSECONDS - 1))
    start_signed_in
    [ "$(metric "$series")" = 0 ]
    rota trigger a --wait
    metric_exceeds "$series" "$began"
    metric "$series" >before
    touch broken
    run -1 rota trigger a --wait
    stop_daemon
    start_signed_in
    metric "$series" | diff - before
}

@test "lateness, yields and the queues show work on the loop" {
    cat >rota.yaml <<'END'
pools: {one: 1}
defaults: {plugin: busy, with: {manner: yield}, at: startup}
jobs:
  a: {}
  b: {pool: one}
  c: {pool: one}
  tick: {every: 50ms, with: {manner: sleep, for: 0}}
END
    start_signed_in
    wait_until metric_exceeds rota_run_lateness_seconds_count 0
    wait_until metric_exceeds rota_yields_total 2
    metric_exceeds rota_queue_depth 1
    metric_exceeds rota_running_runs 1
    [ "$(metric rota_waiting_runs)" = 1 ]
}

@test "promtool accepts the metrics, whatever jobs are called, and the manual names each" {
    needs_promtool
    cat >rota.yaml <<'END'
jobs: {'a"} 1 \n <b>ü': {run: "true", every: 1h}}
END
    start_signed_in
    rota trigger 'a"} 1 \n <b>ü' --wait
    get /metrics >scraped
    promtool check metrics <scraped
    grep -Fx 'rota_job_paused{job_name="a\"} 1 \\n <b>ü"} 0' scraped
    awk '/^# TYPE/ { print $3 }' scraped | while read -r name; do
        grep -q "\`$name\`" "$SRCDIR/docs/metrics.md"
    done
}

@test "promtool accepts the alert rules, and they fire when they should" {
    needs_promtool
    promtool check rules "$SRCDIR/conf/alerts.yaml"
    promtool test rules "$SRCDIR/tests/cli/support/alerts-test.yaml"
}

@test "a stuck loop fails both probes, refuses actions for good, and counts as a stall" {
    echo 'jobs: {hog: {plugin: busy, with: {manner: hold}, at: startup}, a: {run: x}}' >rota.yaml
    start_web
    token=$(cat state/web-token)
    wait_until logged "getting busy|has held the main loop"
    post /api/v1/jobs/a/pause >refusal 3>&- &
    local asker=$!
    curl -sS -o /dev/null -w '%{http_code}' "$url/readyz" >ready 3>&- &
    probe_says /healthz 503
    wait "$asker" $!
    [ "$(cat ready)" = 503 ]
    grep "the main loop is stuck" refusal
    touch enough
    wait_until probe_says /healthz 200
    json_has /api/v1/jobs/a '.paused == false'
    metric_exceeds rota_loop_stalls_total 0
    metric_exceeds rota_loop_stalled_seconds_total 2
}

@test "a failing store fails /readyz but not /healthz" {
    echo 'jobs: {a: {run: x}}' >rota.yaml
    rota run --for 1ms
    local database
    database=$(grep -l '^SQLite format' state/*)
    yes damaged | head -c 8192 >"$database"
    start_signed_in
    probe_says /readyz 503
    probe_says /healthz 200
    [ "$(metric rota_store_failing)" = 1 ]
}

@test "a late job counts as failing" {
    echo 'jobs: {slow: {run: sleep 100, at: startup, warn-after: 10ms}, idle: {run: "true"}}' >rota.yaml
    start_signed_in
    wait_until json_has /api/v1/jobs/slow .late
    get /metrics >scraped
    grep -Fx 'rota_job_failing{job_name="slow"} 1' scraped
    [ "$(grep ^rota_job_late scraped)" = 'rota_job_late{job_name="slow"} 1' ]
}
