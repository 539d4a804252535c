#!/usr/bin/env bats
# What one node's web server shows of another node's runs.
# shellcheck disable=SC2154

load web
load postgres

setup_file() {
    create_postgres
}

teardown_file() {
    remove_postgres
}

@test "the overview, the timeline, the output and the gauges cover other nodes" {
    create_database
    cat >rota.yaml <<'END'
cluster: {url: "postgresql://"}
jobs: {far: {run: 'echo afar; test ! -e broken', nodes: [other]}}
END
    start_signed_in --node here
    rota run --node there --label other --state other --for 2m >other.log 2>&1 3>&- &
    local other=$!
    wait_until grep -q "is ready" other.log
    post '/api/v1/jobs/far/trigger?wait' | jq -e '.status == "ok" and .node == "there"'
    touch broken
    post '/api/v1/jobs/far/trigger?wait' | jq -e '.status == "failed"'
    kill -INT "$other"
    wait "$other"

    json_has '/overview?rows=1&recent=9' \
        '.[0].in_file.failing == 1 and [.[1].recent[].node] == ["there", "there"]'
    json_has "/overview?rows=1&from=$((EPOCHSECONDS - 600))000&until=$((EPOCHSECONDS + 9))000" \
        '[.[1].bars[].status] | sort == ["failed", "ok"]'
    json_has /api/v1/jobs/far/logs '.output | startswith("afar")'
    get /metrics >scraped
    grep -Fx 'rota_job_failing{job_name="far"} 1' scraped
    grep -E '^rota_job_last_success_timestamp_seconds.* [1-9]' scraped
}
