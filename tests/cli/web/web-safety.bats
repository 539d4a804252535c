#!/usr/bin/env bats
# Who may ask the web server for what, and how much a client can take.
# shellcheck disable=SC2154,SC2030,SC2031

load ../support/web

one_job() {
    printf '%s\n' 'jobs: {hello: {run: touch ran}}' "$@" >rota.yaml
}

# Opens so many connections that each send this request, with | for a line's end, and read nothing.
gather_crowd() {
    python3 "$SRCDIR/tests/cli/support/crowd.py" "${url##*:}" "$1" "$2" >crowd 3>&- &
    crowd=$!
    wait_until grep -q ready crowd
}

dismiss_crowd() {
    touch enough
    wait "$crowd"
}

has_status() {
    [ "$(status_of "$2")" = "$1" ]
}

@test "everything but the two probes needs the token" {
    one_job
    start_signed_in
    local path
    for path in / /page/app.js /overview /metrics /api/v1/{daemon,jobs,jobs/hello,runs} /nothing; do
        [ "$(strangers_status_of "$path")" = 401 ]
        [ "$(strangers_status_of "$path?token=$token")" = 401 ]
        [ "$(strangers_status_of "$path" -H "Authorization: Bearer ${token%?}x")" = 401 ]
    done
    [ "$(strangers_status_of /api/v1/jobs/hello/trigger -X POST)" = 401 ]
    [ "$(strangers_status_of /healthz)$(strangers_status_of /readyz)" = 200200 ]
    json_has /api/v1/jobs/hello '.last == null and .runs == []'
}

@test "the cookie opens the page's files alone, and holds no token" {
    one_job
    start_signed_in
    post /sign-in -c jar
    run -1 grep "$token" jar
    [ "$(strangers_status_of /page/app.js -b jar)" = 200 ]
    [ "$(strangers_status_of /api/v1/jobs -b jar)" = 401 ]
    [ "$(strangers_status_of /metrics -b jar)" = 401 ]
}

@test "the token is private, outlives a restart and never reaches the log" {
    one_job
    start_signed_in --log-level debug
    [ "$(rota web)" = "$url/#token=$token" ]
    [ "$(stat -c %a state/web-token)" = 600 ]
    get "/nothing?token=$token"
    stop_daemon
    run -1 grep "$token" log
    start_web
    has_status 200 /api/v1/jobs
}

@test "the file may name the token, and open the metrics alone" {
    one_job 'web: {token-file: secret, public-metrics: true}'
    echo short-one >secret
    run -1 rota run --web 0 --for 1s
    output_has "web.token-file" "16 to 512"
    output_lacks short-one
    printf '\xef\xbb\xbfa+token/of=my&own-choice\r\n' >secret
    start_signed_in
    [ "$token" = 'a+token/of=my&own-choice' ]
    has_status 200 /api/v1/jobs
    [ "$(strangers_status_of /metrics)$(strangers_status_of /api/v1/jobs)" = 200401 ]
    wait_until logged "any user may read the token"
}

@test "with --state none the token is in a private file that goes with the daemon" {
    one_job
    TMPDIR=$PWD start_web --state none
    logged "its token is in $PWD/rota-token-"
    [ "$(stat -c %a rota-token-*)" = 600 ]
    token=$(cat rota-token-*)
    has_status 200 /api/v1/jobs
    has_status 503 /api/v1/runs
    [ "$(strangers_status_of /readyz)" = 200 ]
    stop_daemon
    run ! ls rota-token-*
}

@test "a strange Host or Origin is refused even with the token, but not by the probes" {
    one_job 'web: {hosts: rota.example}'
    start_signed_in
    local header
    for header in Host:{other.example,localhost.example,rota.example@other.example} \
        Origin:{null,http://other.example,http://127.0.0.1:1}; do
        [ "$(status_of /api/v1/jobs/hello/pause -X POST -H "$header") $header" = "403 $header" ]
        [ "$(strangers_status_of /healthz -H "$header")" = 200 ]
        [ "$(strangers_status_of /readyz -H "$header")" = 200 ]
    done
    # Only HTTP/1.0 may leave the header out.
    [ "$(status_of /api/v1/jobs/hello/pause -X POST --http1.0 -H Host:)" = 403 ]
    [ "$(strangers_status_of /healthz --http1.0 -H Host:)" = 200 ]
    [ "$(strangers_status_of /readyz --http1.0 -H Host:)" = 200 ]
    for header in Host:{LocalHost:1,'[::1]:1',rota.example} Origin:{"$url",https://rota.example}; do
        [ "$(status_of /api/v1/jobs -H "$header") $header" = "200 $header" ]
    done
    json_has /api/v1/jobs/hello '.paused == false'
}

@test "a GET changes nothing, and no request defines a job or a command" {
    one_job
    start_signed_in
    local path
    for path in /api/v1/jobs/hello/{trigger,cancel,pause,resume} /api/v1/reload; do
        has_status 405 "$path"
    done
    [ "$(status_of /api/v1/jobs -d '{"job": "new", "run": "touch ran"}')" = 405 ]
    [ "$(status_of /api/v1/jobs/hello/trigger -d '{"run": "touch ran"}')" = 400 ]
    json_has /api/v1/jobs 'length == 1 and .[0].state == "idle" and .[0].last == null'
}

@test "every answer has a strict content security policy" {
    one_job
    start_signed_in
    {
        get / -I
        get /api/v1/jobs -I
        get /nothing -I
        curl -sSI "$url/"
    } >headers
    [ "$(grep -c "^Content-Security-Policy: default-src 'none';.*frame-ancestors 'none'" headers)" = 4 ]
    [ "$(grep -c "^X-Content-Type-Options: nosniff" headers)" = 4 ]
    run -1 grep unsafe- headers
}

@test "with a certificate and its key it speaks TLS alone" {
    local name
    for name in own other; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=rota \
            -addext subjectAltName=IP:127.0.0.1 -keyout "$name.key" -out "$name.pem" 2>/dev/null
    done
    one_job 'web: {tls-certificate: own.pem, tls-key: other.key}'
    run -1 rota run --web 0 --for 1s
    output_has "cannot set up TLS"
    many_jobs 1000 >rota.yaml
    echo 'web: {tls-certificate: own.pem, tls-key: own.key}' >>rota.yaml
    start_signed_in
    [[ $url == https://* ]]
    [ "$(get /api/v1/jobs --cacert own.pem | jq length)" = 1000 ]
    run ! curl -fsS --max-time 60 "http${url#https}/healthz"
}

@test "with TLS the link has the first listed host, which the certificate is for" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=rota \
        -addext subjectAltName=DNS:localhost -keyout own.key -out own.pem 2>/dev/null
    one_job 'web: {tls-certificate: own.pem, tls-key: own.key, hosts: [localhost, rota.example]}'
    start_signed_in
    [[ $(rota web) == https://localhost:* ]]
    [ "$(get /healthz --cacert own.pem)" = ok ]
}

@test "a request that is too large is refused" {
    one_job
    start_signed_in
    local large
    large=$(printf '%40000s' '' | tr ' ' x)
    printf '%410000s' '' >huge
    # The refusal comes before the body is read, so curl must not be in the middle of sending it.
    local waits=(-H 'Expect: 100-continue' --expect100-timeout 60)
    [ "$(strangers_status_of /healthz -X GET -d "$large" "${waits[@]}")" = 413 ]
    [ "$(status_of /api/v1/reload -d @huge "${waits[@]}")" = 413 ]
    [ "$(status_of /api/v1/reload -d @huge -H 'Transfer-Encoding: chunked')" = 413 ]
    [ "$(status_of /api/v1/jobs -H "X-Large: $large")" = 431 ]
}

@test "a request that trickles in is cut off" {
    one_job
    start_web
    python3 - "${url##*:}" <<'END'
import select, socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
    connection.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
    for _ in range(120):
        if select.select([connection], [], [], 0.5)[0]:
            sys.exit(0)
        connection.sendall(b"x")
sys.exit("it is still open")
END
}

@test "hundreds of silent connections take few descriptors, and lock nobody out" {
    one_job
    start_signed_in
    gather_crowd 300 'GET /healthz HTTP/1.1|'
    [ "$(status_of /api/v1/jobs/hello/trigger?wait -X POST --max-time 8)" = 200 ]
    (($(find "/proc/$(daemon_pid)/fd" -lname 'socket:*' | wc -l) < 70))
    dismiss_crowd
}

@test "silent connections do not push out a probe that waits for its answer" {
    echo 'jobs: {hog: {plugin: busy, with: {manner: hold}, at: startup}}' >rota.yaml
    start_web
    wait_until logged "getting busy|has held the main loop"
    python3 - "${url##*:}" <<'END'
import socket, sys
address = ("127.0.0.1", int(sys.argv[1]))
with socket.create_connection(address, 60) as probe:
    probe.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    crowd = [socket.create_connection(address, 60) for _ in range(100)]
    assert probe.recv(100).startswith(b"HTTP/1.1 503")
END
}

@test "followers are bounded, leave the probes room, and give their places back" {
    one_job
    start_signed_in
    gather_crowd 44 "GET /api/v1/jobs/hello/logs?follow HTTP/1.1|Host: localhost|Authorization: Bearer $token||"
    wait_until has_status 429 /api/v1/jobs
    [ "$(strangers_status_of /healthz)" = 200 ]
    dismiss_crowd
    wait_until has_status 200 /api/v1/jobs
}

@test "clients that take nothing of a long answer hold up no job, no other client and no stop" {
    many_jobs 5000 >rota.yaml
    start_signed_in
    gather_crowd 8 "GET /metrics HTTP/1.1|Host: localhost|Authorization: Bearer $token||"
    rota trigger job-1 --wait
    json_has /api/v1/jobs 'length == 5000'
    stop_daemon
    dismiss_crowd
}

@test "a named token's streams leave room for the daemon's own token" {
    one_job 'web: {tokens: {reader: {file: reader}}}'
    echo the-token-of-a-reader >reader
    start_signed_in
    gather_crowd 40 "GET /api/v1/jobs/hello/logs?follow HTTP/1.1|Host: localhost|Authorization: Bearer $(<reader)||"
    token=$(<reader) wait_until has_status 429 /api/v1/jobs
    has_status 200 /api/v1/jobs
    dismiss_crowd
}
