#!/usr/bin/env bats
# rota logs.
# shellcheck disable=SC2016,SC2154

load ../support/control

@test "logs prints the last run or the one that is named, with or without a daemon" {
    echo 'jobs: {a: {run: "echo run $ROTA_RUN"}}' >rota.yaml
    start_daemon
    says '. == []' logs a
    rota trigger a --wait
    rota trigger a --wait
    for _ in live down; do
        [ "$(rota logs a | head -n 1)" = "run 2" ]
        says '.[0] | .id == 1 and (.output | startswith("run 1\n"))' logs a --run 1
        run -2 rota logs a --run 9
        output_has "a has no run 9"
        [ -z "$daemon" ] || stop_daemon
    done
    rota logs a --follow
}

@test "following one run gives each byte once, even of a character cut in two, and ends with it" {
    cat >job.sh <<EOF
seq 3; $HOLD; printf '\303'; sleep 0.1; printf '\251\n'; seq 20000
EOF
    echo 'jobs: {a: {run: sh job.sh}}' >rota.yaml
    start_daemon
    start_run a
    wait_until says '.[0].output == "1\n2\n3\n"' logs a
    start_client rota logs a --run 1 --follow --json
    wait_until has_lines out 1
    touch go
    await_client 0
    jq -j .output out | head -n 20004 | cmp - <(sh job.sh)
    jq -se 'last.status == "ok"' out
}

@test "following a job goes on through its later runs until the daemon stops" {
    echo 'jobs: {a: {run: "echo is $ROTA_RUN"}, b: {run: echo is other}}' >rota.yaml
    start_daemon
    rota trigger a --wait
    start_client rota logs a --follow
    wait_until has_lines out 1
    for job in a b a; do rota trigger "$job" --wait; done
    stop_daemon
    await_client 1
    [ "$(grep ^is out | xargs)" = "is 1 is 2 is 4" ]
    grep "a: run 4 ok after" err
}

@test "output reaches a pipe byte for byte, and neither it nor a name steers a terminal" {
    cat >rota.yaml <<'EOF'
jobs:
  a: {run: 'printf "\033[2J\302\233\377\000\n"', description: "\e[2J"}
EOF
    start_daemon
    rota trigger a --wait
    rota logs a | head -n 1 | cmp - <(printf '\033[2J\302\233\377\000\n')
    script -qec 'rota logs a && rota logs a --json && rota status a' /dev/null </dev/null >screen
    grep -F '\x1b[2J\xc2\x9b\xff\x00' screen
    run -1 env LC_ALL=C grep -c $'[\033\233]' screen
}

@test "a job that has left the file keeps its history and its output" {
    echo 'jobs: {a: {run: echo kept}}' >rota.yaml
    start_daemon
    rota trigger a --wait
    echo 'jobs: {b: {run: "true"}}' >rota.yaml
    rota reload
    says 'length == 1' history a
    rota logs a | grep kept
}
