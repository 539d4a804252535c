#!/usr/bin/env bats
# Restarts and kills nodes' daemons at random moments under load. `make churn` runs the long form.

load ../support/cluster

churn_nodes() {
    run -0 python3 -B "$SRCDIR/tests/churn/churn.py" "$1" 3>&-
    echo "# $output" >&3
}

@test "on one node, no command can tell that its daemon is restarted and killed" {
    churn_nodes 1
}

@test "on two nodes, no command can tell that its daemon is restarted and killed" {
    churn_nodes 2
}
