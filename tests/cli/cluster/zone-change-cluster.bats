#!/usr/bin/env bats
# The machines of a cluster are given another zone, one after the other.

load ../support/cluster

ZONES=/usr/share/zoneinfo

is_next_at() {
    says "$1" ".[0].next | startswith(\"$(date -u -d "@$2" +%FT%R)\")" status daily
}

@test "a time of day that each node's clock jumps over runs once" {
    slot=$(($(date +%s) / 60 * 60 + 1800))
    write_file "jobs: {daily: {schedule: '$(date -u -d "@$slot" '+%M %H') * * *', run: 'true'}}"
    mkdir etc
    for node in a b; do
        ln -s "$ZONES/Etc/UTC" "etc/$node"
        TZ=:$PWD/etc/$node start_node "$node"
    done

    ln -sf "$ZONES/Etc/GMT-1" etc/a
    wait_until says b 'map(.status) == ["ok"]' history daily
    wait_until is_next_at a $((slot + 23 * 3600))
    says a 'map(.file_differs) == [false, true]' nodes

    ln -sf "$ZONES/Etc/GMT-1" etc/b
    wait_until says a 'all(.file_differs | not)' nodes
    wait_until is_next_at b $((slot + 23 * 3600))

    ln -sf "$ZONES/Etc/GMT+8" etc/b
    wait_until is_next_at b $((slot + 32 * 3600))
    says b 'map(.status) == ["ok"]' history daily
}
