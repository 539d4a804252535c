# Starts a daemon with its web server on a free port, and asks it with curl.

load ../support/daemon

setup() {
    enter_daemon_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs no_proxy='*'
}

teardown() {
    touch enough
    end_daemon
}

# Starts the daemon with these arguments, and sets $url, which has no final slash.
start_web() {
    start_daemon --web 0 "$@"
    url=$(grep -oE 'https?://[^ ]+:[0-9]+' log)
}

# The same, and sets $token.
start_signed_in() {
    start_web "$@"
    token=$(rota web --token)
}

# Prints the body of a path, which is asked for with the token and any further arguments of curl's.
get() {
    curl -sS --max-time 60 -H "Authorization: Bearer $token" "${@:2}" "$url$1"
}

post() {
    get "$@" -X POST
}

# Prints the status instead, and leaves the body in ./body.
status_of() {
    get "$@" -o body -w '%{http_code}'
}

# The same without the token.
strangers_status_of() {
    curl -sS --max-time 60 -o body -w '%{http_code}' "${@:2}" "$url$1"
}

probe_says() {
    [ "$(strangers_status_of "$1")" = "$2" ]
}

# Whether a path's JSON makes a jq expression true.
json_has() {
    get "$1" | jq_holds "$2"
}

many_jobs() {
    echo "jobs:"
    seq -f '  job-%g: {run: "true", schedule: "0 0 1 1 *"}' "$1"
}
