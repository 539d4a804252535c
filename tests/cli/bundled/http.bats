#!/usr/bin/env bats
# The http plugin, against servers on loopback.

load ../support/bundled

declare -g port # set by serve

# Usage: redirected STATUS LOCATION OPTIONS. Writes a job that follows that redirect of ${base}.
redirected() {
    local location
    location=$(jq -rn --arg location "$2" '$location | @uri')
    job http "url: '${base:-http://127.0.0.1:$port}/redirect?status=$1&to=$location', follow: true, $3"
}

# Like `serve web`, beside a plain server at $other_port. Both keep one record.
serve_two() {
    serve web
    # shellcheck disable=SC2034
    other_port=$port other_server=$server server=
    serve web "$@"
}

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

@test "after a 301, 302, 307 or 308 the same request is sent again, body and all" {
    serve web
    for code in 301 302 307 308; do
        for method in POST PUT DELETE; do
            redirected "$code" /201 "method: $method, body: hello, headers: {X-Key: k}, user: ada"
            run -0 rota once it
            received ".path == \"/201\" and .method == \"$method\" and .body == \"hello\""
            received '.headers | .["X-Key"] == "k" and has("Authorization")'
        done
    done
}

@test "after a 303 the result is fetched with a GET, and only that answer is shown" {
    serve web
    for options in 'method: DELETE' 'method: PUT, body: hello' 'form: {a: b}'; do
        redirected 303 /200 "$options, show-response: true"
        run -0 rota once it --yield-always
        output_has "you asked for /200"
        output_lacks "it has moved"
        received '.method == "GET" and .body == "" and .headers["Content-Type"] == null'
    done
    redirected 303 /200 'method: HEAD'
    run -0 rota once it
    received '.path == "/200" and .method == "HEAD"'
}

@test "another host or port gets the body and its type, but no headers and no login" {
    serve_two
    options='body: "<a/>", headers: {X-Key: s3cret, Cookie: s3cret, content-type: text/xml}'
    anonymous='.headers | keys == ["Accept", "Content-Length", "Host", "User-Agent", "content-type"]'
    back="http://127.0.0.1:$other_port/redirect?status=307&to=http://127.0.0.1:$port/200"
    for location in "http://localhost:$port/200" "//127.0.0.1:$other_port/200" "$back"; do
        redirected 307 "$location" "$options, user: ada, password: s3cret"
        run -0 rota once it
        received "(.path == \"/200\" and .body == \"<a/>\") and ($anonymous)"
        base=http://ada:s3cret@127.0.0.1:$port redirected 301 "$location" "$options"
        run -0 rota once it
        received "(.path == \"/200\" and .body == \"<a/>\") and ($anonymous)"
    done
    redirected 302 "http://127.0.0.1:$other_port/401" "$options"
    run -1 rota once it
    output_has "127.0.0.1:$other_port: unexpected status 401" "no headers or login were sent"
}

@test "a login in the URL follows a redirect within its server, and a Location may have spaces" {
    serve web
    for location in '/200/a b?c=%26' "http://127.0.0.1:$port/200/a%20b?c=%26"; do
        base=http://ada:p%40w@127.0.0.1:$port redirected 302 "$location"
        run -0 rota once it
        received '.path == "/200/a%20b" and .query == {c: "&"}'
        received '.headers.Authorization == "Basic " + ("ada:p@w" | @base64)'
    done
}

@test "a redirect takes no body out of TLS, and leads to no other protocol" {
    make_certificate
    serve_two tls
    base=https://127.0.0.1:$port
    redirected 307 "http://127.0.0.1:$other_port/200" 'ca-file: cert.pem, body: s3cret'
    run -1 rota once it
    output_has "the body would go in the clear"
    received '.path == "/redirect"'
    redirected 302 "file://$PWD/key.pem" 'ca-file: cert.pem, show-response: true'
    run -1 rota once it
    output_has "redirects to no http:// or https:// URL"
}

@test "one timeout covers all redirects" {
    serve web
    job http "url: 'http://127.0.0.1:$port/slow-circle', follow: true, timeout: 500ms"
    run -1 rota once it
    output_has "timed out after 0.5s"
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

@test "status hides the values of headers, form and body, and output is not masked for them" {
    serve web
    url="url: 'http://127.0.0.1:$port/200', show-response: true"
    cat >rota.yaml <<END
jobs:
  text: {plugin: http, with: {$url, headers: {X-Key: s3cret, X-Word: asked}, body: s3cret}}
  form: {plugin: http, with: {$url, form: {key: s3cret}}, mode: process}
  mail: {plugin: mail, with: {url: 'smtp://127.0.0.1:$port', to: root, body: s3cret}}
END
    start_daemon
    for job in text form mail; do
        run -0 rota status "$job"
        output_lacks s3cret
    done
    rota status text --json | jq_holds '.[0].options | .body == "***" and .headers["X-Key"] == "***"'
    rota status form --json | jq_holds '.[0].options.form == {key: "***"}'
    rota trigger text --wait
    rota logs text | grep "you asked for"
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

@test "a param stays text in a URL, a header and a body" {
    serve web
    value='a b&c/../"{{job}} {{nothing}}'
    job http "url: 'http://127.0.0.1:$port/200?q={{param.p1}}&on={{date}}', headers: {X-P: {param: p1}},
        body: {param: p1}" 'params: {p1: {pattern: "(?s).*"}}'
    rota once it --set "p1=$value" --due 2027-01-05
    received ".headers[\"X-P\"] == .body and .body == $(jq -n --arg value "$value" '$value')"
    received '.path == "/200" and .query == {q: .body, on: "2027-01-05"}'
    rm received.json
    run -1 rota once it --set $'p1=a\r\nX-Forged: b'
    output_has "the header X-P has more than one line"
    [ ! -e received.json ]
    refused http "url: 'http://127.0.0.1:$port/{{param.typo}}'" 'has no param "typo"'
}

@test "http passes rota test" {
    serve web
    job http "url: 'http://127.0.0.1:$port/201'"
    run -0 rota test it
    output_lacks 'no result' 'not compared'
}

@test "the status is a result, even if it fails the run" {
    serve web
    job http "url: 'http://127.0.0.1:$port/404'"
    run -1 rota once it
    output_has 'result status=404'
}
