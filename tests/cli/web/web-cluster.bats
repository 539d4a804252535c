#!/usr/bin/env bats
# What one node's web server shows of another node's runs.
# shellcheck disable=SC2016,SC2154

load ../support/web
load ../support/postgres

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
jobs:
  far: {run: 'echo afar; test ! -e broken', nodes: [other]}
  both: {run: 'test $ROTA_NODE != "$(cat unlucky)"', nodes: all, schedule: "0 0 2 * * * 2020"}
END
    start_signed_in --node here
    rota run --node there --label other --state other --for 2m >other.log 2>&1 3>&- &
    local other=$!
    wait_until grep -q "is ready" other.log
    post '/api/v1/jobs/far/trigger?wait' | jq_holds '.status == "ok" and .node == "there"'
    touch broken
    post '/api/v1/jobs/far/trigger?wait' | jq_holds '.status == "failed"'

    # One node's success does not hide the other's failure, whichever run is the newer.
    for node in here there; do
        echo "$node" >unlucky
        run -1 rota trigger both --due 2020-12-31 --wait-all
        json_has '/chain?job=both&columns=1' ".[1].cells[0] | .status == \"failed\" and .node == \"$node\""
    done
    echo nobody >unlucky
    rota trigger both --due 2020-12-31 --wait-all
    json_has '/chain?job=both&columns=1' '.[1].cells[0].status == "ok"'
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

# The manifest's paths are moved to this folder, and its address to a free port on loopback.
@test "the manual's pod is alive but not ready while its database is away" {
    create_database
    sed -n '/^```yml$/,/^```$/p' "$SRCDIR/docs/cluster.md" | sed '1d; $d' |
        /usr/bin/python3 -c 'import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)' |
        jq '.spec.template.spec.containers[0]' >container.json
    mapfile -t arguments < <(jq -r '.command[2:][]' container.json |
        sed 's|^/etc/rota/||; s|^/run/rota$|state|; s|^0.0.0.0:9180$|0|')
    alive=$(jq -r .livenessProbe.httpGet.path container.json)
    ready=$(jq -r .readinessProbe.httpGet.path container.json)

    printf '%s\n' 'cluster: {url: "postgresql://"}' 'jobs: {a: {every: 1s, run: "true"}}' >rota.yaml
    start_web "${arguments[@]}"
    wait_until probe_says "$ready" 200
    stop_postgres
    wait_until probe_says "$ready" 503
    probe_says "$alive" 200
    start_postgres
    wait_until probe_says "$ready" 200
}

@test "the page shows the nodes, and a run that no node may take" {
    create_database
    run -0 sh "$SRCDIR/tests/browser/run.sh" "$SRCDIR/tests/browser/cluster.js"
    [[ $output != *"# SKIP"* ]] || skip "${output#*SKIP }"
    output_has "# pass 1"
}
