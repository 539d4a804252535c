#!/usr/bin/env bats
# Secrets stay out of what runs print, whoever prints them and however.
# shellcheck disable=SC2016 # the variables in a job are for its own shell

load ../support/control

@test "a secret is masked when it is trimmed, and so is each line of one with several" {
    printf '  LEAK-padded \n' >padded
    printf '{\r\n  "key":   "LEAK-1",\r\nLEAK-2\n}\n' >lines
    cat >rota.yaml <<'END'
jobs:
  it:
    run: echo $A; echo "$B" | sed -n 3p; echo $(echo "$B" | sed -n 2p | tr -d '\r'); echo "$B"; echo '{}'
    env: {A: {file: padded}, B: {file: lines}}
END
    run -0 --separate-stderr rota once it
    [ "$output" = $'***\n***\n***\n***\n{}' ]
}

# Starts a daemon whose jobs "brief" and "patient" need a secret from a disk that hangs.
start_with_stuck_secret() {
    echo LEAK-remote >remote-secret
    echo LEAK-local >local-secret
    cat >rota.yaml <<'END'
jobs:
  brief: {run: 'echo $A', env: {A: {file: remote-secret}}, timeout: 100ms}
  patient: {run: 'test $A = LEAK-remote', env: {A: {file: remote-secret}}}
  other: {run: 'test $A = LEAK-local', env: {A: {file: local-secret}}}
END
    preload stuck-disk
    start_daemon
    unset LD_PRELOAD
    touch hang-secret
    start_run patient
    wait_until test -e stalled
}

@test "while a secret's disk hangs, other jobs run, and its own time out or go on afterwards" {
    start_with_stuck_secret
    rota trigger other --wait
    for _ in 1 2 3; do
        run -1 rota trigger brief --wait
    done
    says 'length == 3 and all(.status == "timeout" and (.message | test("its files were still being read")))' \
        history brief
    # shellcheck disable=SC2154 # start_daemon sets it
    [ "$(cat "/proc/$(daemon_pid)"/task/*/comm | grep -c rota-secrets)" = 1 ]
    rm hang-secret
    wait_until says 'map(.status) == ["ok"]' history patient
}

@test "a run whose secret's disk hangs can be cancelled, and the daemon stopped" {
    start_with_stuck_secret
    rota cancel patient
    wait_until says 'map(.status) == ["cancelled"]' history patient
    stop_daemon
}

@test "a secret that is a named pipe fails the run at once" {
    mkfifo pipe
    echo 'jobs: {it: {run: "true", env: {A: {file: pipe}}}}' >rota.yaml
    run -1 rota once it
    output_has 'pipe is not a regular file'
}

@test "each line of a large secret is masked" {
    seq -f 'LEAK-%g' 5000 >key
    echo 'jobs: {it: {run: "sort -r; echo LEAK-0", stdin: {file: key}}}' >rota.yaml
    run -0 --separate-stderr rota once it
    [ "$(uniq <<<"$output")" = $'***\nLEAK-0' ]
}

@test "an {env:} secret is masked in every job's output and message, even after a reload drops it" {
    export TOKEN=LEAK-env
    others=('jobs:' '  prints: {run: "echo [$TOKEN]"}' '  fails: {run: [LEAK-env]}')
    printf '%s\n' "${others[@]}" '  owner: {run: "true", env: {A: {env: TOKEN}}}' >rota.yaml
    run -0 --separate-stderr rota once prints
    [ "$output" = '[***]' ]

    start_daemon
    printf '%s\n' "${others[@]}" >rota.yaml
    rota reload
    rota trigger prints --wait
    run -1 rota trigger fails --wait
    says '.[0].output | startswith("[***]")' logs prints
    says '.[0].message | contains("\"***\"")' history fails
    stop_daemon
    run ! logged LEAK
}

@test "the database's password is masked in every job's output" {
    export PGPASSWORD=LEAK-3
    cat >rota.yaml <<'END'
cluster: {url: "postgresql://me:LEAK%2F1@/rota?host=/nowhere&sslpassword=LEAK-2"}
jobs: {it: {run: "echo LEAK%2F1 LEAK/1 LEAK-2 $PGPASSWORD me"}}
END
    run -0 --separate-stderr rota once it
    [ "$output" = '*** *** *** *** me' ]
}

# Writes rota.yaml, with a job of the printer plugin for each argument. ./secret is there to print.
write_printers() {
    # shellcheck disable=SC2086
    $CC $CFLAGS -shared -fPIC -pthread -D_GNU_SOURCE -I"$SRCDIR/core/include" \
        "$SRCDIR/tests/plugins/printer.c" -o printer.so
    echo LEAK-file >secret
    printf '%s\n' 'plugin-path: [.]' 'defaults: {plugin: printer}' 'jobs:' "${@/#/  }" >rota.yaml
}

@test "what a plugin prints is masked, and is its run's output, in every mode" {
    for mode in loop thread process; do
        write_printers "it: {mode: $mode, with: {text: {file: secret}}}"
        run -0 --separate-stderr rota once it
        [ "$output" = 'out ***' ]
        # shellcheck disable=SC2154
        [[ $stderr == '*** err'* ]]

        write_printers "it: {mode: $mode, with: {text: {file: secret}, in-check: true}}"
        start_daemon
        rota trigger it --wait
        says '.[0].output | endswith("out ***\n*** err\n")' logs it
        stop_daemon
        logged 'it #[0-9]+ +\| \*\*\* err$'
        run ! logged LEAK
    done
}

@test "plugins that print side by side each get their own lines" {
    write_printers 'a: {at: startup, mode: loop, with: {text: a, times: 200}}' \
        'b: {at: startup, mode: thread, with: {text: b, times: 200}}' \
        'c: {at: startup, mode: thread, with: {text: c, times: 200}}'
    start_daemon
    wait_until says 'map(.status) == ["ok", "ok", "ok"]' history
    for job in a b c; do
        says ".[0].output == \"out $job\n$job err\n\" * 200" logs "$job"
    done
}

@test "a step may write more than a pipe holds to the descriptor, or print from another thread" {
    write_printers 'flood: {with: {text: {file: secret}, by: descriptor, times: 50000}}' \
        'helped: {with: {text: {file: secret}, by: own-thread}}'
    rota once flood >out
    [ "$(uniq -c out | xargs -d '\n' printf %s | tr -s ' ')" = ' 50000 out ***' ]

    start_daemon --log-format json
    rota trigger helped --wait
    stop_daemon
    jq -se 'any(.job == "helped" and .output and .message == "out ***")' log
}

is_ready_again() {
    (($(cat out err | grep -c 'is ready') >= 2))
}

@test "what a plugin writes just before it crashes the daemon is shown, and masked" {
    write_printers 'it: {at: startup, with: {text: {file: secret}, by: last-words}}'
    ulimit -c 0
    start_client rota run --for 1m
    wait_until is_ready_again
    kill $!
    await_client 1
    run -0 cat out err
    output_has 'out ***'
    output_lacks LEAK
}

@test "a secret is masked in what a plugin prints after its run" {
    for mode in loop thread; do
        write_printers "it: {mode: $mode, with: {text: {file: secret}, by: afterwards}}"
        rm -f go
        run -0 rota once it
        output_has 'closing *'
        output_lacks LEAK

        start_daemon
        rota trigger it --wait
        touch go
        wait_until logged 'thread \*+$'
        wait_until logged 'child \*+$'
        stop_daemon
        logged 'closing \*+$'
        run ! logged LEAK
    done
}

@test "a fetched secret that its plugin refuses fails that job's runs, and leaves the file good" {
    : >empty
    export HOOK=LEAK-no-url
    printf '%s\n' 'jobs:' '  other: {run: "true"}' '  a: {plugin: http, with: {url: {file: empty}}}' \
        '  b: {plugin: http, mode: process, with: {url: {env: HOOK}}}' >rota.yaml
    run -0 rota check
    output_has 'warning' 'must begin with http://'
    start_daemon
    rota trigger other --wait
    for job in a b; do
        run -1 rota trigger "$job" --wait
        output_has 'must begin with http://'
    done
}
