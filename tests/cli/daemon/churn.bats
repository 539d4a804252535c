#!/usr/bin/env bats
# Restarts and kills the daemon at random moments under load. `make churn` runs the long form.

load ../support/common

@test "on SQLite, no command can tell that its daemon is restarted and killed" {
    enter_scratch
    run -0 python3 -B "$SRCDIR/tests/churn/churn.py" 3>&-
    echo "# $output" >&3
}
