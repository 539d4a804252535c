#!/usr/bin/env bats
# Backfills and keys through the HTTP API.
# shellcheck disable=SC2154,SC2016

load ../support/web

WEEK='from=2020-03-02&until=2020-03-08'

write_daily_job() {
    printf '%s\n' "$@" 'jobs:' '  a: {schedule: "0 0 2 * * * 2020", overlap: allow, params: {region: eu},' \
        '    run: "echo $ROTA_PARAM_REGION >>ran"}' >rota.yaml
}

@test "a backfill is asked for by POST, and the job tells how far it is" {
    write_daily_job
    start_signed_in
    post "/api/v1/jobs/a/backfill?$WEEK&dry_run=true" | jq_holds '.asked == null and (.slots | length) == 7'
    [ "$(status_of '/api/v1/jobs/a/backfill?from=2020-03-02' -X POST)" = 400 ]
    [ "$(strangers_status_of "/api/v1/jobs/a/backfill?$WEEK" -X POST)" = 401 ]
    post /api/v1/jobs/a/backfill -H 'Content-Type: application/json' \
        -d '{"from": "2020-03-02", "until": "2020-03-03", "params": {"region": "us"}}' | jq_holds '.total == 2'
    wait_until json_has /api/v1/jobs/a '.backfill | .phase == "finished" and .begun == 2'
    [ "$(<ran)" = $'us\nus' ]
}

@test "with --state none a key lasts while the daemon does, and a backfill needs again" {
    token=0123456789abcdef0123456789abcdef
    (umask 077 && echo "$token" >token)
    write_daily_job 'web: {token-file: token}'
    start_web --state none
    first=$(post '/api/v1/jobs/a/trigger?key=one' | jq .id)
    post '/api/v1/jobs/a/trigger?key=one' | jq_holds ".id == $first and .outcome == \"repeated\""
    [ "$(status_of "/api/v1/jobs/a/backfill?$WEEK" -X POST)" = 400 ]
    grep -- --again body
    post "/api/v1/jobs/a/backfill?$WEEK&again=true"
    wait_until has_lines ran 8
}
