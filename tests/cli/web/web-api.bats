#!/usr/bin/env bats
# The JSON API, and how the web server is switched on.
# shellcheck disable=SC2016,SC2154

load ../support/web

two_jobs() {
    cat >rota.yaml <<'END'
jobs:
  hello: {run: echo hello, schedule: "0 0 1 1 *", env: {PASSWORD: hunter2}}
  slow: {run: 'echo begun; until [ -e enough ]; do sleep 0.02; done; echo ended'}
END
}

@test "without web in the file or --web, nothing listens and libmicrohttpd is not loaded" {
    two_jobs
    start_daemon
    run -1 rota web
    output_has "serves no dashboard" "--web 8080"
    run -1 grep -c microhttpd "/proc/$(daemon_pid)/maps"
}

@test "an installed rota serves what the file asks for, on loopback" {
    use_installed_rota
    echo "web: {listen: 0}" >rota.yaml
    start_daemon
    logged 'the dashboard is at http://127\.0\.0\.1:[0-9]+/'
    grep -q "stage/.*/rota/web.so" "/proc/$(daemon_pid)/maps"
    [ "$(curl -sS "$(rota web | cut -d '#' -f 1)healthz")" = ok ]
}

@test "a bad address, half a TLS pair and a port that is taken are each explained" {
    printf 'web:\n  listen: example:80\n  tls-key: k\n  hosts: [https://a]\n' >bad.yaml
    run -2 rota check bad.yaml
    output_has 'bad.yaml:2:11: listen: "example:80" has no IP address' "add tls-certificate" \
        "is not a host's name"
    two_jobs
    run -2 rota run --web 70000
    output_has "--web:" "0 to 65535"
    start_web
    run -1 rota run --state other --web "${url##*:}" --for 1s
    output_has "needs another address or port" "${url##*:}"
}

@test "jobs and runs are the JSON that the command line prints" {
    two_jobs
    start_signed_in
    rota trigger hello --wait
    diff <(get /api/v1/jobs | jq .) <(rota status --json | jq .)
    diff <(get '/api/v1/runs?job=hello&status=ok' | jq .) <(rota history hello --json | jq .)
    json_has /api/v1/runs/1 '.job == "hello" and .status == "ok"'
    json_has /api/v1/jobs/hello/logs '.id == 1 and (.output | startswith("hello\n"))'
    json_has /api/v1/jobs/hello '.options.env == {PASSWORD: "***"}'
    json_has /api/v1/daemon ".pid == $daemon and .daemon_pid == $(daemon_pid)"
    [ "$(get '/api/v1/runs?status=failed')" = "[]" ]
}

@test "the API, and so the page, hides the values of an option that its plugin declares hidden" {
    rota plugins http >/dev/null || skip "the http plugin is not built"
    echo 'jobs: {a: {plugin: http, with: {url: "http://a.invalid", headers: {K: v}, body: b}}}' >rota.yaml
    start_signed_in
    json_has /api/v1/jobs/a '.options == {url: "***", headers: {K: "***"}, body: "***"}'
}

@test "each action does what its command does" {
    two_jobs
    start_signed_in
    post /api/v1/jobs/hello/pause | jq_holds .paused
    json_has /api/v1/jobs/hello '.state == "paused"'
    post /api/v1/jobs/hello/resume | jq_holds '.changed and (.paused | not)'
    post /api/v1/jobs/hello/trigger -d '{"wait": true}' | jq_holds '.status == "ok"'
    post /api/v1/jobs/slow/trigger | jq_holds '.outcome == "started"'
    post /api/v1/jobs/slow/cancel | jq_holds '.cancelled == 1'
    wait_until json_has /api/v1/jobs/slow '.last.status == "cancelled"'
    echo "  new: {run: x}" >>rota.yaml
    post /api/v1/reload | jq_holds '.added == ["new"]'
    echo "  broken" >>rota.yaml
    [ "$(status_of /api/v1/reload -X POST)" = 400 ]
    grep -q 'rota.yaml:' body
}

@test "a followed run's output arrives while it runs" {
    two_jobs
    start_signed_in
    rota trigger slow
    get '/api/v1/jobs/slow/logs?run=1&follow' -N -D headers >lines 3>&- &
    local follower=$!
    wait_until grep -q begun lines
    touch enough
    wait "$follower"
    [[ $(jq -j .output lines) == $'begun\nended'* ]]
    grep -qi 'content-type: application/x-ndjson' headers
}

@test "a daemon that stops sends its followers the last lines, and then says that it has stopped" {
    two_jobs
    start_signed_in
    post '/api/v1/jobs/slow/trigger?wait' >outcome 3>&- &
    local waiter=$!
    wait_until json_has /api/v1/jobs/slow '.state == "running"'
    get '/api/v1/jobs/slow/logs?follow' -N >lines 3>&- &
    local follower=$!
    wait_until grep -q begun lines
    kill -TERM "$daemon"
    wait_until probe_says /readyz 503
    touch enough
    wait "$waiter"
    wait "$follower"
    jq_holds '.status == "ok"' outcome
    jq -se '.[-2].status == "ok" and .[-1].message == "the daemon has stopped"' lines
    grep -q ended lines
}

@test "a HEAD gets no body, however long that would be" {
    many_jobs 1000 >rota.yaml
    start_signed_in
    python3 - "${url##*:}" "$token" <<'END'
import socket, sys
for path in "/metrics", "/api/v1/jobs", "/api/v1/daemon":
    with socket.create_connection(("127.0.0.1", int(sys.argv[1])), 60) as connection:
        connection.sendall(f"HEAD {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                           f"Authorization: Bearer {sys.argv[2]}\r\n\r\n".encode())
        head, body = connection.makefile("rb").read().split(b"\r\n\r\n", 1)
        assert b" 200 " in head and not body, (head, body)
END
}

@test "a lane tells where the history that is kept begins, whatever its span" {
    printf 'history: {runs: 3, age: none}\njobs: {a: {run: "true"}, b: {run: "true"}}\n' >rota.yaml
    start_signed_in
    local job began=$((EPOCHSECONDS - 1))000
    for job in a a a a b; do rota trigger "$job" --wait; done
    json_has "/overview?rows=2&from=1&until=$((began + 600000))" \
        ".[1].known_from > $began and ([.[1].bars[].count] | add) == 3 and .[2].known_from == 0"
    json_has "/overview?rows=1&from=1&until=$began" ".[1].known_from > $began and .[1].bars == []"
}

@test "an output of many turns arrives whole" {
    printf 'history: {output: 2MiB}\njobs: {a: {run: seq 100000}}\n' >rota.yaml
    start_signed_in
    rota trigger a --wait
    get /api/v1/jobs/a/logs | jq -r .output | grep -E '^[0-9]+$' | cmp - <(seq 100000)
}

@test "a mistake gets its status and an error in JSON" {
    two_jobs
    start_signed_in
    local status path
    while read -r status path; do
        [ "$(status_of "$path") $path" = "$status $path" ]
        jq_holds '.error and .message' body
    done <<'END'
404 /api/v1/jobs/helo
404 /api/v1/runs/99
404 /api/v2/jobs
404 /page/nothing.js
400 /api/v1/runs?limit=many
400 /api/v1/runs?colour=red
400 /api/v1/runs?job=a&job=b
400 /api/v1/jobs/%ff
400 /api/v1/jobs/a%00b
400 /overview?rows=1&from=9&until=1
END
    [ "$(status_of /api/v1/jobs/hello/trigger -d '[1')" = 400 ]
}

@test "any job's name can be asked for" {
    echo 'jobs: {"a/b ü?+%": {run: x}, "..": {run: x}, "-": {run: x}}' >rota.yaml
    start_signed_in
    json_has /api/v1/jobs/a%2Fb%20%C3%BC%3F+%25 '.job == "a/b ü?+%"'
    json_has '/api/v1/jobs/-?job=..' '.job == ".."'
    json_has /api/v1/jobs/- '.job == "-"'
}

@test "a reload leaves the server as it is, and says so" {
    two_jobs
    start_signed_in
    echo "web: {public-metrics: true}" >>rota.yaml
    rota reload
    wait_until logged 'the change to `web` waits for a restart'
    [ "$(strangers_status_of /metrics)" = 401 ]
}

@test "a trigger takes params, a slot and a key, in a body with room for 64 KiB of escapes" {
    echo 'jobs: {a: {schedule: "0 2 * 6 *", params: {text: {default: x, pattern: "(?s).*"}}, run: "true"},
                 b: {after: a, run: "true"}}' >rota.yaml
    start_signed_in
    jq -n '{params: {text: ("\u0001" * 65532)}, due: "2020-06-02T02:00:00Z", key: "k", wait_all: true}' >request
    post /api/v1/jobs/a/trigger -d @request >answer
    [ "$(jq -r '.job + ":" + .outcome' answer | xargs)" = "a:started b:followed a:finished" ]
    json_has '/api/v1/runs?job=a&due=2020-06-02' '.[0] | .by == "web" and (.params.text | length) == 65532'
    json_has '/api/v1/runs?from=2020-06-03' 'length == 0'
    jq 'del(.wait_all)' request >again
    [ "$(post /api/v1/jobs/a/trigger -d @again | jq -c '[.id, .outcome]')" = '[1,"repeated"]' ]
    [ "$(status_of '/api/v1/jobs/a/trigger?key=k' -X POST)" = 400 ]

    for body in '{"params": "text=1"}' '{"params": {"text": []}}' '{"params": {"text": "\u0000"}}' \
        '{"params": {"txet": "1"}}' '{"due": "2020-07-01"}'; do
        [ "$(status_of /api/v1/jobs/a/trigger -d "$body")" = 400 ]
    done
    [ "$(status_of '/api/v1/jobs/a/cancel?run=1' -X POST)" = 404 ]
    json_has /api/v1/runs 'length == 2'
}

@test "a run for an old slot is not late, and is on the timeline when it was asked for" {
    echo 'jobs: {a: {schedule: "0 2 * 6 *", run: "true"}, b: {after: a, run: "true"}}' >rota.yaml
    start_signed_in
    rota pause b
    run -1 rota trigger a --due 2020-06-02 --wait-all
    local now=$((EPOCHSECONDS * 1000))
    json_has "/overview?rows=9&from=$((now - 3600000))&until=$((now + 3600000))" \
        "[.[].bars[]? | select(.from > $now - 3600000)] | length == 2"
    get /metrics | grep -x 'rota_run_lateness_seconds_count 0'
}

@test "a trigger waits for its followers even where no history is kept" {
    echo 'a-token-that-is-long-enough' >token
    echo '{web: {token-file: token}, jobs: {a: {run: "true"}, b: {after: a, run: "exit 3"}}}' >rota.yaml
    start_web --state none
    token=$(cat token)
    [ "$(post '/api/v1/jobs/a/trigger?wait_all' | jq -r .status | xargs)" = "ok failed failed" ]
}
