#!/usr/bin/env bats
# That the watchers of several nodes give each event one run.
# shellcheck disable=SC2016

load ../support/cluster

FILES='events: {plugin: files, with: {dir: in, settle: 10ms}}'
SEEN='echo "$ROTA_NODE ${ROTA_PARAM_PATH##*/}" >>$ROTA_JOB'

@test "nodes that see the same files run each once, in order, and go on when one is lost" {
    write_file jobs: "  one: {$FILES, run: '$SEEN'}" "  next: {after: one, params: {path: }, run: '$SEEN'}"
    mkdir in
    start_nodes a b
    touch in/{1..9} in/$'\xff'
    wait_until has_lines next 10
    crash_node a
    touch in/x
    wait_until has_lines next 11
    start_node c
    touch in/y
    wait_until has_lines next 12
    [ "$(cut -d ' ' -f 2 one | tr -d '\n')" = $'123456789\xffxy' ]
    cmp <(cut -d ' ' -f 2 one) <(cut -d ' ' -f 2 next)
}

@test "only a node with the job's label watches, and under nodes: all each runs its own events" {
    write_file jobs: "  labelled: {$FILES, nodes: [disk], run: '$SEEN'}" "  each: {$FILES, nodes: all, run: '$SEEN'}"
    mkdir in
    start_node a --label disk
    start_node b
    touch in/1
    wait_until has_lines each 2
    wait_until has_lines labelled 1
    [ "$(sort each | xargs)" = "a 1 b 1" ]
    says a '.[0].watcher == "watching"' status
    says b '.[0].watcher == "off"' status
}
