#!/usr/bin/env bats
# Restarts and kills the daemon at random moments under load. `make churn` runs the long form.

load ../support/daemon

setup() {
    enter_daemon_scratch
}

teardown() {
    touch go
    end_daemon >/dev/null
}

has_printed_all() {
    rota logs it 2>/dev/null | grep -q '03000$'
}

has_logged_all() {
    [ "$(grep -oE 'line-[0-9]+$' log | awk 'length == 505' | sort -u | wc -l)" -eq 3000 ]
}

# A command prints far more than the log's pipe holds, and then runs $1. Nothing reads before ./go.
print_to_stalled_log() {
    cat >rota.yaml <<EOF
jobs:
  it: {at: startup, run: "[ -e go ] || { seq -f line-%0500.0f 3000; $1; }"}
  outlast-confirmation: {run: sleep 3.5}
EOF
    mkfifo pipe
    { wait_until test -e go && cat; } <pipe >log 3>&- &
    rota run >pipe 2>&1 3>&- &
    daemon=$!
    wait_until has_printed_all
}

kill_and_read_log() {
    kill -KILL "$(pgrep -P "$daemon" -x rota)"
    touch go
    wait_until has_logged_all
}

@test "on SQLite, no command can tell that its daemon is restarted and killed" {
    run -0 python3 -B "$SRCDIR/tests/churn/churn.py" 3>&-
    echo "# $output" >&3
}

@test "a kill loses no line of a running command that the log's reader has yet to take" {
    print_to_stalled_log 'sleep 1000'
    kill_and_read_log
}

@test "a kill loses no line of a finished command that the log's reader has yet to take" {
    print_to_stalled_log true
    rota trigger outlast-confirmation --wait
    kill_and_read_log
}
