# What the tests of live control and of reloading share.

load ../support/daemon

# A command that goes on until ./go exists.
# shellcheck disable=SC2034
HOLD='until [ -e go ]; do sleep 0.02; done'

client=

setup() {
    enter_daemon_scratch
}

teardown() {
    [ -z "$client" ] || kill "$client" 2>/dev/null || true
    end_daemon
}

# Whether a jq expression is true of what a rota command prints with --json.
says() {
    rota "${@:2}" --json 2>/dev/null | jq_holds "$1"
}

# Triggers a job, and waits until that run has started.
start_run() {
    local id
    id=$(rota trigger "$1" --json | jq '.[0].id')
    wait_until says "any(.[0].runs[]; .id == $id and .started)" status "$1"
}

# Starts a command beside the test, with its output in ./out and ./err.
start_client() {
    "$@" >out 2>err 3>&- &
    client=$!
}

# Fails unless that command exits with this status.
await_client() {
    local code=0
    wait "$client" || code=$?
    client=
    [ "$code" = "$1" ]
}

build_edition() {
    # shellcheck disable=SC2086
    $CC $CFLAGS -shared -fPIC -DEDITION="$1" -I"$SRCDIR/core/include" \
        "$SRCDIR/tests/plugins/edition.c" -o edition.so
}
