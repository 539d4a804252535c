# Starts and stops a real daemon for a test. Its file is ./rota.yaml, its log ./log, its state ./state.

load ../support/common

daemon=

enter_daemon_scratch() {
    enter_scratch
    export ROTA_STATE=$PWD/state
}

# Starts `rota run` with these arguments, and waits until it is ready. The log starts empty.
start_daemon() {
    : >log
    rota run "$@" >>log 2>&1 3>&- &
    daemon=$!
    wait_until ready_or_gone
    logged "is ready"
}

ready_or_gone() {
    logged "is ready" || ! kill -0 "$daemon" 2>/dev/null
}

# Sends a signal (INT unless one is given), and fails unless the daemon then exits with status 0.
stop_daemon() {
    kill "-${1:-INT}" "$daemon"
    await_daemon
}

await_daemon() {
    local pid=$daemon
    daemon=
    wait "$pid"
}

crash_daemon() {
    kill -KILL "$daemon"
    await_daemon || true
}

# For teardown. The log is shown only if the test has failed.
end_daemon() {
    [ -z "$daemon" ] || stop_daemon INT
    local stopped=$?
    [ ! -f log ] || tail -n 60 log
    return "$stopped"
}

# Whether the log has a line that matches this extended regular expression. A thread of its own
# writes the log, so while the daemon lives a line may trail its event: ask through wait_until.
logged() {
    grep -qE -- "$1" log
}
