#!/usr/bin/env bats
# The control socket: who may use it, and what clients cannot do to the daemon.
# shellcheck disable=SC2154

load ../support/control

RAW=(/usr/bin/python3 "$SRCDIR/tests/cli/support/raw-client.py")

@test "only the daemon's user may use the socket, whatever the umask and the folder allow" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    mkdir -m 755 state
    umask 0
    start_daemon
    [ "$(stat -c %a state/control.sock)" = 600 ]
    [ "$(id -u)" = 0 ] || return 0
    chmod 666 state/control.sock
    chmod 755 .
    run -0 setpriv --reuid 65534 /usr/bin/python3 - read 1 $'{"operation":"status"}\n' <"${RAW[1]}"
    output_has "only the daemon's user and root may control it"
    output_lacks '"job"'
}

@test "a state folder with a long path works" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    ROTA_STATE=$PWD/$(printf '%0200d' 1)/$(printf '%0200d' 2)
    start_daemon
    [ -S "$ROTA_STATE/control.sock" ]
    rota trigger a --wait
}

@test "a bad request gets an error, and the daemon goes on" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    start_daemon
    while IFS='|' read -r request complaint; do
        run -0 "${RAW[@]}" read 1 - <<<"$request"
        output_has "$complaint"
    done <<EOF
hello|a JSON object was expected
{"operation":5}|names no operation
{"operation":"explode"}|has no operation
{"operation":"trigger"}|job: this argument is required
{"operation":"trigger","arguments":{"job":["a"]}}|job: it takes a single value
{"operation":"history","arguments":{"limt":1}}|did you mean
{"operation":"history","arguments":{"limit":-1}}|not a whole number above zero
$(printf '%0409600d' 0)|at most 409600 bytes
EOF
    rota trigger a --wait
}

@test "more silent clients than there is room for lock nobody out" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    start_daemon
    start_client "${RAW[@]}" stall 150 '{"oper'
    wait_until test -e stalled
    rota trigger a --wait
}

@test "a client beyond the limit is told so, and is served once there is room" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    start_daemon
    start_client "${RAW[@]}" stall 101 $'{"operation":"logs","arguments":{"job":"a","follow":true}}\n'
    wait_until test -e stalled
    run -1 rota status
    output_has "too many clients"
    kill "$client"
    wait_until rota status
}

@test "a follower that does not read holds up no run, and later gets both ends of the output" {
    echo "jobs: {a: {run: 'echo first; $HOLD; seq -f %0999.0f 8000; echo final'}}" >rota.yaml
    start_daemon
    start_run a
    start_client "${RAW[@]}" stall 1 \
        $'{"operation":"logs","arguments":{"job":"a","run":1,"follow":true}}\n'
    wait_until test -e stalled
    wait_until says '.[0].output == "first\n"' logs a
    touch go
    wait_until says '.[0].last.status == "ok"' status
    touch unstall
    await_client 0
    for text in first "bytes left out" final; do grep -q "$text" out; done
    (($(stat -c %s out) < 4000000))
}

@test "a long answer that is not read holds up no reload, and is whole in spite of it" {
    { echo 'defaults: {run: "true"}' && echo jobs: && seq -f '  j%g: {}' 5000; } >rota.yaml
    start_daemon
    start_client "${RAW[@]}" stall 1 $'{"operation":"status"}\n'
    wait_until test -e stalled
    sed -i '/ j1:/d' rota.yaml
    rota reload
    touch unstall
    await_client 0
    diff <(grep -o '"job":"j[0-9]*"' out | tr -dc '0-9\n' | grep -vx 1) <(seq 2 5000)
}

@test "a follower that falls behind by many runs is ended with an error" {
    echo 'jobs: {a: {run: "printf %01000000d 0"}}' >rota.yaml
    start_daemon
    start_client "${RAW[@]}" stall 1 $'{"operation":"logs","arguments":{"job":"a","follow":true}}\n'
    wait_until test -e stalled
    for _ in {1..12}; do rota trigger a --wait; done
    touch unstall
    await_client 0
    grep -q "the output came faster than it was read" out
}
