#!/usr/bin/env bats
# The API's streams behind a real nginx, whose proxy settings are the defaults.
# shellcheck disable=SC2154

load ../support/web

teardown() {
    touch enough
    [ -z "${nginx:-}" ] || kill "$nginx"
    end_daemon
}

# Starts the daemon, with a job that prints a line and goes quiet, and nginx on the socket ./proxy.
start_behind_nginx() {
    command -v nginx >/dev/null || skip "nginx is not installed"
    echo 'jobs: {quiet: {run: "echo begun; until [ -e enough ]; do sleep 0.05; done; echo ended"}}' >rota.yaml
    start_signed_in
    cat >nginx.conf <<END
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    server {
        listen unix:proxy;
        location / { proxy_pass $url; }
    }
}
END
    nginx -p "$PWD" -c nginx.conf 2>nginx.log 3>&- &
    nginx=$!
    wait_until test -S proxy
}

# Usage: stream FILE PATH [CURL_ARGUMENT...]. Asks through nginx, in the background.
stream() {
    url=http://localhost get "${@:2}" --unix-socket proxy --no-buffer --fail >"$1" 3>&- &
}

ends_with_heartbeat() {
    [ "$(tail -c 1 "$1")" = " " ]
}

# As a client does that parses line by line.
each_line_is_json() {
    python3 -c 'import json, sys; [json.loads(line) for line in sys.stdin]' <"$1"
}

@test "a followed run's line passes nginx at once" {
    start_behind_nginx
    rota trigger quiet
    stream lines '/api/v1/jobs/quiet/logs?run=1&follow'
    wait_until grep -q begun lines
}

@test "a silent stream has a heartbeat, and each of its lines is still JSON" {
    start_behind_nginx
    stream outcome '/api/v1/jobs/quiet/trigger?wait' -X POST
    local waiter=$!
    wait_until json_has /api/v1/jobs/quiet '.state == "running"'
    stream lines '/api/v1/jobs/quiet/logs?run=1&follow'
    local follower=$!
    wait_until ends_with_heartbeat outcome
    wait_until ends_with_heartbeat lines
    touch enough
    wait "$waiter"
    wait "$follower"
    each_line_is_json outcome
    each_line_is_json lines
    jq_holds '.status == "ok"' outcome
    [[ $(jq -j '.output // empty' lines) == $'begun\nended'* ]]
}

@test "an error that follows nothing but heartbeats is the stream's last line" {
    start_behind_nginx
    stream lines '/api/v1/jobs/quiet/logs?follow'
    local follower=$!
    wait_until ends_with_heartbeat lines
    stop_daemon
    wait "$follower"
    jq_holds '.message == "the daemon has stopped"' lines
}
