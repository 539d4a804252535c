#!/usr/bin/env bats
# rota once, and plugins as their authors build them.
# shellcheck disable=SC2154,SC2016

load ../support/daemon
load ../support/plugins

setup() {
    enter_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
}

# Runs a command on a terminal of its own.
on_terminal() {
    TERM=xterm script -qec "$1" /dev/null </dev/null
}

@test "the count plugin builds with one cc line and runs in every mode of an installed rota" {
    build_count
    for mode in loop thread process; do
        job "plugin: ./count.so, mode: $mode, with: {limit: 100}"
        run -0 rota once job --yield-always
        output_has "job: the sum is 4950"
    done
}

@test "the job's streams and outcome are the command's own" {
    job 'run: "printf \"a\\\\033b\"; echo err >&2; exit 3"'
    run -1 --separate-stderr rota once job
    [ "$output" = $'a\033b' ]
    [[ $stderr == $'err\njob: failed after '*3* ]]
}

@test "an unknown job is bad usage" {
    job 'run: "true"'
    run -2 rota once jbo
    output_has 'did you mean "job"?'
}

@test "a timeout stops the run" {
    job 'run: "sleep 300", timeout: 50ms'
    run -1 rota once job
    output_has "job: timeout after"
}

@test "INT and TERM stop the run and its children" {
    job 'run: "echo $$ >pid; sleep 300"'
    for signal in INT TERM; do
        rm -f pid
        rota once job 2>log 3>&- &
        wait_until test -s pid
        kill -"$signal" $!
        wait $! || echo "status $?" >>log
        [[ $(<log) == *"cancelled after"*"status 1" ]]
        is_gone "$(<pid)"
    done
}

@test "a step that never returns does not keep the command from ending" {
    job 'plugin: rogue, mode: thread, timeout: 500ms, grace: 0, with: {do: block}'
    run -1 rota once job
    output_has "rota ends without it"
}

@test "a helper and its children die with a rota that is killed" {
    job 'plugin: rogue, mode: process, with: {do: block, child: "echo $$ >pid; sleep 300"}'
    rota once job 2>log 3>&- &
    wait_until grep -q "blocking in" log
    wait_until test -s pid
    kill -KILL $!
    wait_until is_gone "$(grep -o '[0-9]*$' log)"
    wait_until is_gone "$(<pid)"
}

@test "a reader that goes away stops the run" {
    job 'run: [yes]'
    run -0 bash -c 'rota once job | head -1'
    output_has "cannot write the output: Broken pipe"
}

@test "a terminal gets a progress bar, and no escape codes from the job" {
    job 'plugin: probe, with: {do: count, int: 5}'
    run -0 on_terminal "rota once job"
    output_has "100%  5 of 5"
    run -0 rota once job
    output_lacks "5 of 5"

    job 'run: [printf, "é\\033[2J"]'
    run -0 on_terminal "rota once job"
    output_has 'é\x1b[2J'
}

@test "a file that is no plugin is refused with its place and the cause" {
    job 'plugin: ./p.so'
    run -2 rota once job
    output_has "rota.yaml:1:" "p.so"

    echo "int main(void) { return 0; }" >p.c
    cp p.c p.so
    run -2 rota once job
    output_has "rota.yaml:1:" "p.so is not a shared object"
    cc p.c -o p.so
    run -2 rota once job
    output_has "p.so is not a shared object"
    cc -shared -fPIC p.c -o p.so
    run -2 rota once job
    output_has "p.so is no rota plugin"
    truncate -s 2000 p.so
    run -2 rota once job
    output_has "p.so cannot be loaded"
}

@test "a plugin that was linked against a later librota is refused in plain words" {
    echo "void rota_later(void) {}" >later.c
    echo "ROTA_99 { global: rota_later; };" >later.map
    cc -shared -fPIC later.c -o librota.so -Wl,-soname,librota.so.0,--version-script=later.map
    echo "void rota_later(void); void step(void) { rota_later(); }" >p.c
    cc -shared -fPIC p.c -o p.so -L. -lrota
    job 'plugin: ./p.so'
    run -2 rota once job
    output_has "p.so needs a newer rota" "ROTA_99"
}
