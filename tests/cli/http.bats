#!/usr/bin/env bats
# The http plugin, against servers on loopback.

load bundled

declare -g port # set by serve

@test "method, headers, body and login arrive, in every mode" {
    serve web
    for mode in loop thread process; do
        rm -f received.json
        job http "url: 'http://127.0.0.1:$port/201', method: put, headers: {X-Job: '{{ job }}'},
            body: '{{{{job}} é', user: ada, password: 'p:w'" "mode: $mode"
        run -0 rota once it --yield-always
        output_has "PUT http://127.0.0.1:$port: status 201"
        received '.method == "PUT" and .body == "{{job}} é" and .headers["X-Job"] == "it"'
        received '.headers.Authorization == "Basic " + ("ada:p:w" | @base64)'
    done
}

@test "the method and the content type follow from what is sent" {
    serve web
    sends() {
        job http "url: 'http://127.0.0.1:$port/200', $1"
        rota once it
        received "$2"
    }
    sends '' '.method == "GET" and .headers["Content-Type"] == null'
    sends 'method: HEAD' '.method == "HEAD"'
    sends 'method: POST' '.method == "POST" and .body == ""'
    sends "body: '{\"a\": 1}'" '.method == "POST" and .headers["Content-Type"] == "application/json"'
    sends "body: '[rota] hello'" '.headers["Content-Type"] | startswith("text/plain")'
    sends "form: {a b: 'c&d=e', job: '{{job}}'}" '.form == {"a b": "c&d=e", job: "it"}'
}

@test "only an expected status is a success, and a redirect is followed only when asked for" {
    serve web
    job http "url: 'http://127.0.0.1:$port/503'"
    run -1 rota once it
    output_has "unexpected status 503"
    job http "url: 'http://127.0.0.1:$port/404', expect: [200, 4xx], show-response: true"
    run -0 rota once it
    output_has "you asked for"
    job http "url: 'http://127.0.0.1:$port/moved'"
    run -1 rota once it
    output_has "unexpected status 302" "follow: true"
    job http "url: 'http://127.0.0.1:$port/moved', follow: true"
    run -0 rota once it
    job http "url: 'http://127.0.0.1:$port/circle', follow: true"
    run -1 rota once it
    output_has "(10) redirects"
}

@test "a slow or broken server fails the run, and no failure shows a secret" {
    serve web
    fails() {
        job http "url: 'http://ada:s3cret@127.0.0.1:$port/$1/s3cret?k=s3cret', timeout: ${3:-1m},
            headers: {X-Key: s3cret}"
        run -1 rota once it
        output_has "http://127.0.0.1:$port: " "$2"
        output_lacks s3cret
    }
    fails silent "timed out after 0.2s" 200ms
    fails drip "timed out after 0.2s" 200ms
    fails cut "96 bytes"
    fails garbage "HTTP/0.9"
    fails hang-up "Empty reply"
    fails 500 "unexpected status 500"
}

@test "TLS is verified, unless the job says otherwise" {
    make_certificate
    serve web tls
    job http "url: 'https://127.0.0.1:$port/200'"
    run -1 rota once it
    output_has certificate ca-file
    [ ! -e received.json ]
    job http "url: 'https://127.0.0.1:$port/200', ca-file: cert.pem"
    run -0 rota once it
    job http "url: 'https://127.0.0.1:$port/200', verify-tls: false"
    run -0 rota once it
}

@test "a lookup that hangs holds up neither a timeout nor a stop" {
    preload stuck-lookup
    job http "url: 'http://stuck.invalid/', timeout: 300ms"
    run -1 timeout -s KILL 60 rota once it
    output_has "timed out after 0.3s"
    wait_until test -e stalled
    job http "url: 'http://stuck.invalid/', timeout: 1h" "timeout: 300ms"
    run -1 timeout -s KILL 60 rota once it
}

@test "other jobs run while a server is silent" {
    serve web
    job http "url: 'http://127.0.0.1:$port/silent', timeout: 1h" "at: startup"
    add_witness received.json
    start_daemon
    wait_until test -e alive
    stop_daemon
}

@test "what failed is escaped for the URL, the header and the JSON that it lands in" {
    serve web
    job http "url: 'http://127.0.0.1:$port/200?out={{failed.output}}&job={{failed.job}}',
        headers: {X-Out: '{{failed.output}}'},
        body: '{\"in\": \"<{{failed.output}}>\", \"bare\": {{failed.output}}}'"
    add_failing_job
    start_daemon
    wait_until test -e received.json
    stop_daemon
    received '.query | keys == ["job", "out"] and (.out | startswith("a \"quote\" \\ & <b>=c"))'
    received '.headers.Bcc == null and (.headers["X-Out"] | contains("Bcc: x@example.org"))'
    received '(.body | fromjson) == {bare: .query.out, in: "<\(.query.out)>"}'
}

@test "what failed is escaped for XML" {
    serve web
    job http "url: 'http://127.0.0.1:$port/200', headers: {content-type: text/xml},
        body: '<a>{{failed.output}}</a>'"
    add_failing_job
    start_daemon
    wait_until test -e received.json
    stop_daemon
    received '.body | startswith("<a>a &quot;quote&quot; \\ &amp; &lt;b&gt;") and (contains("\u001b") | not)'
}

@test "a handler that posts with no body sends a report as JSON" {
    serve web
    job http "url: 'http://127.0.0.1:$port/200', method: POST"
    add_failing_job
    start_daemon
    wait_until test -e received.json
    stop_daemon
    received '.body | fromjson | .job == "backup" and .status == "failed"
        and .message == "exit status 3" and (.output | contains("é"))'
}

@test "options that cannot work are errors in the file" {
    serve web
    url="url: 'http://127.0.0.1:$port/200'"
    refused http "url: 'file://$PWD/s3cret'" "must begin with http:// or https://"
    output_lacks s3cret
    refused http "url: '127.0.0.1:$port'" "must begin with http://"
    refused http "url: 'http://127.0.0.1:$port/a b'" '"url" is malformed'
    refused http "$url, body: '{{failed.jobb}}'" "unknown placeholder {{failed.jobb}}"
    refused http "$url, headers: {A: \"b\\r\\nC: d\"}" "more than one line"
    refused http "$url, method: 'GET /x'" "must be one word"
    refused http "$url, expect: ok" "204 or 2xx"
    refused http "$url, body: a, form: {b: c}" "leave out one"
}
