# Starts and stops a real daemon for a test. Its file is ./rota.yaml, its log ./log, its state ./state.
# $daemon is the pid of `rota run`, and so of the supervisor.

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

daemon_pid() {
    daemon_of "$daemon"
}

# Kills the supervisor, and with it the daemon.
crash_daemon() {
    local pid
    pid=$(daemon_pid) || true
    kill -KILL "$daemon"
    await_daemon || true
    [ -z "$pid" ] || wait_until has_let_go "$pid"
}

# A process keeps its locks until its last thread has ended.
has_let_go() {
    ! grep -qs '^State:.[^ZX]' "/proc/$1/task/"*/status
}

count_starts() {
    grep -c "is ready" log
}

has_started_times() {
    (($(count_starts) >= $1))
}

# Kills the daemon alone, and waits for the next.
kill_daemon() {
    local starts
    starts=$(count_starts)
    kill -KILL "$(daemon_pid)"
    wait_until has_started_times $((starts + 1))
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
