#!/usr/bin/env bats
# Backfills, keys and runs' own checkpoints, across the nodes of a cluster.
# shellcheck disable=SC2154,SC2016

load ../support/cluster

DAILY='schedule: "0 0 2 * * * 2020"'

before_teardown() {
    [ -z "${waiter:-}" ] || kill "$waiter"
}

@test "a backfill whose asking node dies goes on on another" {
    LEASE=3s write_file jobs: \
        "  top: {$DAILY," \
        "    run: '[ \$ROTA_DATE\$ROTA_NODE != 2020-03-04a ] || { touch held; $HOLD; exit 1; }'}" \
        '  below: {after: [top], run: "echo $ROTA_DATE >>days"}'
    start_node a
    on a backfill top --from 2020-03-02 --until 2020-03-08
    wait_until test -e held
    start_node b
    crash_node a
    wait_until says b '.[0].backfill | .phase == "finished" and .failures == 0' status top
    printf '%s\n' 2020-03-0{2..8} | diff - days
}

@test "a backfill's run goes on from its own checkpoint after the loss of its node" {
    LEASE=3s write_file jobs: "  work: {$DAILY, plugin: cursor}"
    start_node a
    on a backfill work --from 2020-03-02 --until 2020-03-02
    has_stored() { [ "$(sql 'SELECT count(checkpoint) FROM rota_queue')" = 1 ]; }
    wait_until has_stored
    start_node b
    crash_node a
    wait_until node_logged b "reached 2"
    touch succeed
    wait_until runs_are b work "a:backfill:interrupted b:resume:ok"
    says b '.[0].checkpoint == null' checkpoint work
}

@test "requests with one key on two nodes at once get one run" {
    write_file jobs: '  once: {overlap: allow, run: "true"}'
    start_nodes a b
    for key in {1..5}; do
        on a trigger once --key "$key" --json >a.json &
        on b trigger once --key "$key" --json >b.json
        wait $!
        jq -se 'add | .[0].id == .[1].id and (map(.outcome) | sort) == ["repeated", "started"]' ./?.json
    done
}

@test "a job on all nodes is not backfilled, but its follower runs once for a slot that is triggered" {
    write_file jobs: "  each: {$DAILY, nodes: all, run: 'echo \$ROTA_NODE >>each'}" \
        "  one: {after: each, run: 'echo \$ROTA_DATE >>one'}"
    start_nodes a b
    run -2 on a backfill each --from 2020-03-02 --until 2020-03-03
    output_has "runs on all nodes" "rota trigger --due"
    on a trigger each --due 2020-03-02 --wait-all
    [ "$(sort each | xargs) $(<one)" = "a b 2020-03-02" ]
}
