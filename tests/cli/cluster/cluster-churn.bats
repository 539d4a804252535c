#!/usr/bin/env bats
# Restarts and kills nodes' daemons at random moments under load. `make churn` runs the long form.
# shellcheck disable=SC2154 # cluster.bash sets nodes

load ../support/cluster

before_teardown() {
    thaw_postgres
}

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

@test "a restart leaves to the next daemon an end that a frozen database has yet to record" {
    write_file 'jobs:' "  it: {run: 'touch began; $HOLD; echo last; exit 7'}"
    start_node a
    on a trigger it
    wait_until test -e began
    freeze_postgres
    touch go
    wait_until node_logged a '\| last'
    local old
    old=$(pgrep -P "${nodes[a]}" -x rota)
    on a restart 3>&- &
    wait_until is_gone "$old"
    thaw_postgres
    wait $!
    wait_until says a 'map(.message) == ["exit status 7"]' history it
    run -1 node_logged a 'the last daemon (exited|was killed)'
}
