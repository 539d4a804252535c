#!/usr/bin/env bats
# A daemon follows the machine's zone, for which $TZ names a file here.
# shellcheck disable=SC2154

load ../support/control

ZONES=/usr/share/zoneinfo

# Writes a job that is due each day at what is half an hour from now in UTC, and starts in UTC.
start_in_utc() {
    slot=$(($(date +%s) / 60 * 60 + 1800))
    echo "jobs: {daily: {schedule: '$(date -u -d "@$slot" '+%M %H') * * *', run: echo >>runs}}" >rota.yaml
    mkdir etc
    "$@" "$ZONES/Etc/UTC" etc/localtime
    export TZ=:$PWD/etc/localtime
    start_daemon
}

is_next_at() {
    says ".[0].next | startswith(\"$(date -u -d "@$1" +%FT%R)\")" status daily
}

@test "a new zone is followed with no reload, and no time of day is lost or run twice" {
    start_in_utc ln -s
    cp rota.yaml sound.yaml
    echo "jobs: {unfinished" >rota.yaml

    ln -sf "$ZONES/Etc/GMT-1" etc/localtime
    wait_until is_next_at $((slot + 23 * 3600))
    wait_until has_lines runs 1
    says '.[0].schedule | contains("Etc/GMT-1")' status daily
    wait_until logged "time zone is now Etc/GMT-1"

    ln -sf "$ZONES/Etc/GMT+8" etc/localtime
    wait_until is_next_at $((slot + 32 * 3600))
    stop_daemon
    mv sound.yaml rota.yaml
    start_daemon
    is_next_at $((slot + 32 * 3600))
    says 'map(.status) == ["ok"]' history daily
}

@test "a zone that is copied into place is followed too, and one that is missing or damaged is not" {
    start_in_utc cp
    rm etc/localtime
    wait_until logged "the time zone stays local time: there is no"
    echo damaged >etc/localtime
    wait_until logged "the time zone stays local time: .*cannot use"
    is_next_at "$slot"

    cp "$ZONES/Etc/GMT-1" etc/localtime
    wait_until is_next_at $((slot + 23 * 3600))
    wait_until says 'map(.status) == ["ok"]' history daily
}

@test "a reload that is the first to see a new zone loses no slot either" {
    start_in_utc ln -s
    kill -STOP "$(daemon_pid)"
    ln -sf "$ZONES/Etc/GMT-1" etc/localtime
    kill -HUP "$(daemon_pid)"
    kill -CONT "$(daemon_pid)"
    wait_until logged reloaded
    wait_until is_next_at $((slot + 23 * 3600))
    wait_until says 'map(.status) == ["ok"]' history daily
}
