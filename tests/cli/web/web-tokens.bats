#!/usr/bin/env bats
# What each kind of named token may do and see, and what a reload does to tokens and certificates.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031

load ../support/store
load ../support/web

# All that belongs to a job which the limited tokens do not see has "hidden" in it.
write_tokens_file() {
    local name
    for name in reader starter admin mine-reader mine-starter mine-admin; do
        (umask 077 && echo "the-token-of-$name" >"$name")
    done
    ! is_on_postgres || create_database
    write_file "$(
        cat <<'END'
web:
  tokens:
    reader: {file: reader}
    starter: {file: starter, access: trigger}
    admin: {file: admin, access: all}
    mine-reader: {file: mine-reader, jobs: &mine [mine, joined, below, alert]}
    mine-starter: {file: mine-starter, access: trigger, jobs: *mine}
    mine-admin: {file: mine-admin, access: all, jobs: *mine}
jobs:
  hidden-top:
    schedule: "0 0 2 * * * 2020"
    params: {region: hidden-region}
    on-failure: [alert]
    on-output: [alert]
    run: 'echo hidden-output; test -e unset || echo result file=hidden-file >>"$ROTA_REPORT"; test ! -e broken'
  mine:
    schedule: "0 0 2 * * * 2020"
    params: {note: none}
    overlap: allow
    on-failure: [hidden-alert]
    on-late: [hidden-alert]
    warn-after: 1h
    run: echo own output
  joined:
    after: [hidden-top, mine]
    params: {region: eu}
    run: ["true", {result: hidden-top.file}]
  hidden-below: {after: mine, run: "false"}
  below: {after: mine, run: "true"}
  alert: {run: 'echo "$ROTA_ABOUT_JOB $ROTA_ABOUT_OUTPUT"'}
  hidden-alert: {run: "true"}
END
    )"
}

start_with_tokens() {
    write_tokens_file
    start_signed_in
}

# Usage: as NAME COMMAND...
as() {
    token=the-token-of-$1 "${@:2}"
}

# bats test_tags=store
@test "each route serves the kinds of token that may use it, and refuses the others" {
    start_with_tokens
    rota trigger mine --wait
    local method path wanted name got nodes=503
    ! is_on_postgres || nodes=200
    while read -r method path wanted; do
        got=
        for name in reader starter admin mine-reader mine-starter mine-admin; do
            got+=" $(as "$name" status_of "$path" -X "$method")"
        done
        echo "$path$got" | tee -a tried
        [ "$got" = " ${wanted//NODES/$nodes}" ]
    done <<'END'
GET /healthz 200 200 200 200 200 200
GET /readyz 200 200 200 200 200 200
GET /metrics 200 200 200 200 200 200
GET / 200 200 200 200 200 200
GET /page/app.js 200 200 200 200 200 200
GET /rights 200 200 200 200 200 200
GET /overview?rows=9 200 200 200 200 200 200
GET /failures 200 200 200 200 200 200
GET /chain?job=mine&columns=9 200 200 200 200 200 200
GET /chain?job=hidden-top&columns=9 200 200 200 404 404 404
GET /output?job=mine&run=1&tail=99 200 200 200 200 200 200
GET /output?job=hidden-top&run=1&tail=99 404 404 404 404 404 404
GET /nodes NODES NODES NODES NODES NODES NODES
POST /sign-in 200 200 200 200 200 200
GET /api/v1/daemon 200 200 200 200 200 200
GET /api/v1/jobs 200 200 200 200 200 200
GET /api/v1/jobs/mine 200 200 200 200 200 200
GET /api/v1/jobs/hidden-top 200 200 200 404 404 404
GET /api/v1/jobs/-?job=hidden-top 200 200 200 404 404 404
GET /api/v1/jobs/mine/logs 200 200 200 200 200 200
GET /api/v1/jobs/hidden-top/logs?run=1 404 404 404 404 404 404
GET /api/v1/runs 200 200 200 200 200 200
GET /api/v1/runs?job=hidden-top 200 200 200 404 404 404
GET /api/v1/runs/1 200 200 200 200 200 200
POST /api/v1/jobs/mine/trigger 403 200 200 403 200 200
POST /api/v1/jobs/mine/trigger?due=2020-03-02 403 403 200 403 403 200
POST /api/v1/jobs/hidden-alert/trigger 403 200 200 403 404 404
POST /api/v1/jobs/mine/backfill?from=2020-04-01&until=2020-04-02&dry_run 403 403 200 403 403 200
POST /api/v1/jobs/hidden-top/backfill?from=2020-04-01&until=2020-04-02&dry_run 403 403 200 403 403 404
POST /api/v1/jobs/mine/cancel 403 403 200 403 403 200
POST /api/v1/jobs/hidden-top/cancel 403 403 200 403 403 404
POST /api/v1/jobs/mine/pause 403 403 200 403 403 200
POST /api/v1/jobs/hidden-top/pause 403 403 200 403 403 404
POST /api/v1/jobs/mine/resume 403 403 200 403 403 200
POST /api/v1/jobs/hidden-top/resume 403 403 200 403 403 404
POST /api/v1/reload 403 403 200 403 403 403
END
    [ "$(as starter status_of /api/v1/jobs/mine/trigger -d '{"due": "2020-03-02"}')" = 403 ]
    grep -F 'the token \"starter\" may not use `due`' body

    # A new route needs its line above.
    grep -oP '^ +\{ "(GET|POST)", +"\K[^"]+' "$SRCDIR/core/web/routes.c" | sed 's|:[a-z]*|[^/]+|' >routes
    grep -q backfill routes
    while read -r path; do grep -E "^${path}[? ]" tried; done <routes
}

# bats test_tags=store
@test "a token for some jobs learns nothing of the others, on any route" {
    start_with_tokens
    as mine-reader get '/api/v1/jobs/joined/logs?follow' -N >stream 3>&- &
    rota trigger hidden-top --due 2020-03-02 --wait
    as mine-admin post '/api/v1/jobs/mine/trigger?due=2020-03-02&wait_all' >seen
    jq -se '(map(.job) | unique) == ["below", "joined", "mine"] and last.status == "ok"' seen
    touch unset
    rota trigger hidden-top --due 2020-03-01 --wait
    as mine-admin post '/api/v1/jobs/mine/trigger?due=2020-03-01&wait_all' >>seen
    json_has /api/v1/jobs/joined '.last.message | contains("hidden-top.file was not set")'
    touch broken
    run -1 rota trigger hidden-top --due 2020-03-03 --wait
    as mine-admin post '/api/v1/jobs/mine/trigger?due=2020-03-03&wait_all' >>seen
    wait_until json_has /api/v1/jobs/alert '.last.status == "ok" and .runs == []'
    wait_until json_has /api/v1/jobs/joined '.blocked_by.leader == "hidden-top"'
    wait_until grep -q '"status":"ok"' stream
    echo "hidden-key: x" >>rota.yaml
    run -2 rota reload

    local path paths=(/metrics /api/v1/{daemon,jobs,runs} /api/v1/jobs/{mine,joined,below,alert}{,/logs}
        /failures '/chain?job=joined&columns=9&until=1583300000000' '/overview?rows=1&job=joined&recent=1'
        '/overview?rows=9&recent=9' "/overview?rows=9&from=1&until=$((EPOCHSECONDS + 9))000")
    for path in "${paths[@]}"; do as mine-admin get "$path" --fail; done >>seen
    as mine-admin get "/output?job=alert&tail=999&run=$(rota history alert --json | jq '.[0].id')" --fail >>seen
    for path in joined/trigger{,?due=2020-03-03} 'mine/backfill?from=2020-03-02&until=2020-03-02'; do
        [ "$(as mine-admin status_of "/api/v1/jobs/$path" -X POST)" = 400 ]
        cat body >>seen
    done
    run -1 grep hidden seen stream

    as mine-reader json_has /api/v1/runs?job=joined 'last | .leaders == [] and .params == {}'
    as mine-reader json_has /api/v1/runs?job=below 'last | (.leaders | length) == 1'
    as mine-reader json_has /api/v1/jobs/mine/logs '.output | startswith("own output")'
    as mine-reader json_has '/api/v1/runs?limit=5' 'length == 5'
    as mine-reader json_has /api/v1/daemon '.jobs == 4'
    as mine-reader json_has '/overview?rows=9' '.[0].in_file | .all == 4 and .failing == 1'
    grep -F 'rota_runs_total{job_name="mine",status="ok"} 3' seen
    run -1 grep rota_run_duration_seconds seen

    # Run 1 is hidden-top's.
    for path in /api/v1/runs/ID '/api/v1/jobs/mine/logs?run=ID'; do
        diff <(as mine-reader get "${path/ID/1}" | sed 's/run 1;/run 999;/') <(as mine-reader get "${path/ID/999}")
    done
    diff <(as mine-reader get /api/v1/jobs/hidden-top | sed s/-top/-tip/) <(as mine-reader get /api/v1/jobs/hidden-tip)
    as reader get /api/v1/jobs/alert/logs | grep hidden-output
}

# bats test_tags=store
@test "each token has keys of its own, and its name on its runs" {
    start_with_tokens
    local name
    for name in starter mine-starter; do
        as "$name" post '/api/v1/jobs/mine/trigger?wait' -d "{\"key\": \"k\", \"params\": {\"note\": \"$name\"}}" |
            jq_holds ".outcome == \"started\" and .by == \"$name\""
    done
    rota trigger mine --key k --json | jq_holds '.[0].outcome == "started"'
    as starter post /api/v1/jobs/mine/trigger -d '{"key": "k", "params": {"note": "starter"}}' |
        jq_holds '.outcome == "repeated" and .id == 1'
    [ "$(as starter status_of '/api/v1/jobs/mine/trigger?key=' -X POST)" = 400 ]
}

@test "rota check lists the followers that a token sets off, and explains a bad token" {
    write_tokens_file
    rota check >listed
    grep -E '^mine-starter +trigger +mine, joined, below, alert +hidden-below$' listed
    grep -E '^mine-reader +read .* -$' listed
    cat >bad.yaml <<'END'
jobs: {deploy: {run: x}}
web:
  tokens:
    web: {file: a}
    b: {access: write}
    c: {file: c, jobs: [deplyo]}
    d: {file: d, jobs: }
    e: {file: e, jobs: []}
    f: f.token
END
    run -2 rota check bad.yaml
    output_has 'cannot be called "web"' 'add "file"' 'not one of read, trigger, all' 'did you mean "deploy"' \
        'bad.yaml:7:18: jobs: this names no job' 'bad.yaml:8:18: jobs: this names no job' 'bad.yaml:9:'
    cp reader admin
    run -1 rota run --web 0 --for 1s
    output_has "web.tokens.admin" "the same token as reader"
    output_lacks the-token-of
}

@test "a reload replaces tokens, ends the streams of those that changed, and is refused for a bad one" {
    start_with_tokens
    rota trigger mine --wait
    as reader get '/api/v1/jobs/mine/logs?follow' -N >ended 3>&- &
    local withdrawn=$!
    as starter get '/api/v1/jobs/mine/logs?follow' -N >kept 3>&- &
    wait_until test -s ended -a -s kept

    echo the-token-of-new-reader >reader
    echo short >"./admin"
    run -2 rota reload
    output_has web.tokens.admin "16 to 512"
    [ "$(as reader status_of /api/v1/jobs) $(as new-reader status_of /api/v1/jobs)" = "200 401" ]

    echo the-token-of-new-admin >"./admin"
    echo the-new-token-of-the-daemon >state/web-token
    as admin post /api/v1/reload | jq_holds '.changed == []'
    [ "$(as reader status_of /api/v1/jobs) $(as new-reader status_of /api/v1/jobs)" = "401 200" ]
    [ "$(status_of /api/v1/jobs) $(token=$(rota web --token) status_of /api/v1/jobs)" = "401 200" ]
    wait_until is_gone "$withdrawn"
    rota trigger mine --set note=later
    wait_until grep -q later kept
    run ! logged "waits for a restart"
}

@test "a reload puts a new certificate in place, and open streams go on" {
    local name
    for name in old new; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=rota \
            -addext subjectAltName=IP:127.0.0.1 -keyout "$name.key" -out "$name.pem" 2>/dev/null
    done
    cp old.pem tls.pem && cp old.key tls.key
    write_file 'web: {tls-certificate: tls.pem, tls-key: tls.key}' 'jobs: {a: {run: "true"}}'
    start_signed_in
    rota trigger a --wait
    get '/api/v1/jobs/a/logs?follow' -N --cacert old.pem >followed 3>&- &
    wait_until test -s followed

    cp new.pem tls.pem
    run -2 rota reload
    output_has "belong together"
    cp new.key tls.key
    post /api/v1/reload --cacert old.pem | jq_holds '.changed == []'
    [ "$(get /healthz --cacert new.pem)" = ok ]
    run ! get /healthz --cacert old.pem
    rota trigger a
    wait_until grep -q '"id":2' followed
}
