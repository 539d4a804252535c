# What the tests of the bundled plugins share: one-job files and servers on loopback.

load ../support/daemon

setup() {
    enter_daemon_scratch
    unset {http,https,smtp,smtps,all}_proxy {HTTPS,SMTP,SMTPS,ALL}_PROXY
    export PYTHONDONTWRITEBYTECODE=1
}

teardown() {
    [ -z "${server:-}" ] || kill "$server"
    [ -z "${other_server:-}" ] || kill "$other_server"
    end_daemon
}

# Usage: job PLUGIN OPTIONS [KEY...]. Writes a file whose one job is called "it".
job() {
    printf 'jobs:\n  it:\n    plugin: %s\n    with: {%s}\n' "$1" "$2" >rota.yaml
    shift 2
    printf '    %s\n' "$@" >>rota.yaml
}

# Usage: refused PLUGIN OPTIONS TEXT. The file is refused, with the place and that text.
refused() {
    job "$1" "$2"
    run -2 rota once it
    output_has "rota.yaml:" "$3"
}

# Adds a job "backup" that fails at startup with awkward output, and has "it" as its handler.
add_failing_job() {
    printf 'a "quote" \\ & <b>=c\r\nBcc: x@example.org\n.\n\033[1m \377 é\n' >awkward
    printf '  backup: {at: startup, run: "cat awkward; exit 3", on-failure: [it]}\n' >>rota.yaml
}

# Usage: serve web|smtp [ARGUMENT...]. Sets $port.
serve() {
    rm -f port stalled received.json
    [ -z "${server:-}" ] || kill "$server"
    python3 "$SRCDIR/tests/servers/$1.py" "${@:2}" >server.log 2>&1 3>&- &
    server=$!
    wait_until test -e port
    # shellcheck disable=SC2034
    port=$(<port)
}

# Usage: received FILTER. The server's record of the last request satisfies a jq filter.
received() {
    jq_holds "$1" received.json || { cat received.json && false; }
}

make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null
}

# Adds a job that shows that the loop is alive, by making the file "alive" once $1 exists.
add_witness() {
    printf '  witness: {every: 50ms, run: "test ! -e %s || touch alive"}\n' "$1" >>rota.yaml
}
