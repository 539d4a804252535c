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

@test "on SQLite, no command can tell that its daemon is restarted and killed" {
    run -0 python3 -B "$SRCDIR/tests/churn/churn.py" 3>&-
    echo "# $output" >&3
}

# The log's pipe is full long before the command has printed everything.
@test "a kill loses no line that the log's reader has yet to take" {
    echo 'jobs: {it: {at: startup, run: "seq -f line-%0500.0f 3000; sleep 1000"}}' >rota.yaml
    mkfifo pipe
    { wait_until test -e go && cat; } <pipe >log 3>&- &
    rota run >pipe 2>&1 3>&- &
    daemon=$!
    wait_until has_printed_all
    kill -KILL "$(pgrep -P "$daemon" -x rota)"
    touch go
    wait_until logged 'taken over'
    rota cancel it
    wait_until logged 'cancelled'
    [ "$(grep -oE 'line-[0-9]{500}$' log | sort -u | wc -l)" -eq 3000 ]
}
