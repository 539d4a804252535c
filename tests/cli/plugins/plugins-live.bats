#!/usr/bin/env bats
# Plugins under a live daemon: what one does wrong stays its own, and runs leave nothing behind.
# ROTA_TEST_RUNS=10000 gives the long form.
# shellcheck disable=SC2154

load ../support/daemon

setup() {
    enter_daemon_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
}

teardown() {
    end_daemon
}

# Usage: has_run JOB COUNT
has_run() {
    (($(grep -cE "$1.* ok in" log) >= $2))
}

# The daemon, its helpers and their children, dead ones included.
family() {
    local child
    echo "$1"
    # shellcheck disable=SC2013
    for child in $(cat /proc/"$1"/task/*/children 2>/dev/null); do family "$child"; done
}

count_descriptors() {
    family "$daemon" | xargs -I PID find /proc/PID/fd -type l 2>/dev/null | wc -l
}

# In the long form it shows the private memory of the daemon, and then of each of its helpers.
show_memory() {
    [ -n "${ROTA_TEST_RUNS:-}" ] || return 0
    echo "# $1: $(family "$daemon" | xargs -I PID grep -sh RssAnon /proc/PID/status | xargs)" >&3
}

# What one run has open comes and goes, so the bounds allow for that much.
soak() {
    local runs=${ROTA_TEST_RUNS:-100} before goal
    echo "jobs: {soak: {every: 2ms, overlap: queue, mode: $1, run: [echo, hi]}}" >rota.yaml
    start_daemon
    wait_until has_run soak 10
    before=$(count_descriptors)
    show_memory "after 10 runs"
    for ((goal = 100; goal <= runs; goal += 100)); do
        wait_until has_run soak $((10 + goal))
    done
    show_memory "after $runs more"
    (($(count_descriptors) < before + 30))
    (($(family "$daemon" | wc -l) < 10))
    run ! logged failed
}

@test "many runs on the loop leave no descriptor or process" {
    soak loop
}

@test "many runs on threads leave no descriptor or process" {
    soak thread
}

@test "many runs in helpers leave no descriptor or process" {
    soak process
}

# Usage: helpers_after JOB... Runs each in turn, and prints how many helpers there are then.
helpers_after() {
    for job; do rota trigger "$job" --wait >/dev/null || return; done
    pgrep -c -P "$daemon" -x rota-helper
}

@test "a plugin's jobs take turns in a helper, unless one may have left something there" {
    cat >rota.yaml <<'END'
defaults: {plugin: probe, mode: process}
jobs:
  a: {with: {do: nothing, password: ""}}
  b: {with: {do: nothing, password: ""}}
  warm: {with: {do: warm, password: ""}}
  cold: {with: {do: warm, password: ""}}
  secret: {with: {do: nothing, password: sesame}}
  parent: {with: {do: spawn, text: "true", password: ""}}
  other: {plugin: actor}
END
    start_daemon
    [ "$(helpers_after a b a)" = 1 ]
    [ "$(helpers_after other)" = 2 ]
    [ "$(helpers_after secret)" = 3 ]
    [ "$(helpers_after warm cold a warm)" = 5 ]
    [ "$(helpers_after parent b)" = 6 ]
    rota logs warm | grep -q runs=2
    rota logs cold | grep -q runs=1
}

@test "in a crowd of runs in helpers, long ones and crashes hold up no other" {
    echo 'defaults: {mode: process, at: startup}
jobs:' >rota.yaml
    for n in $(seq 40); do
        echo "  long$n: {plugin: probe, with: {do: sleep, duration: 1h, password: ''}}"
        echo "  short$n: {plugin: probe, with: {do: nothing, password: ''}}"
        echo "  crash$n: {plugin: rogue, with: {do: exit}}"
        echo "  hurried$n: {plugin: probe, timeout: 1ms, with: {do: sleep, duration: 1h, password: ''}}"
    done >>rota.yaml
    start_daemon
    count_is_40() { (($(grep -cE "$1" log) == 40)); }
    wait_until count_is_40 'long.* asleep'
    wait_until count_is_40 'short.* ok in'
    wait_until count_is_40 'crash.* failed after'
    wait_until count_is_40 'hurried.* timeout after'
}

@test "a crash or a hang in process mode ends that run alone, and the daemon never loads the plugin" {
    cat >rota.yaml <<'END'
defaults: {plugin: rogue, mode: process, at: startup}
jobs:
  segfault: {with: {do: segfault}}
  abort: {with: {do: abort}}
  exit: {with: {do: exit}}
  hang: {with: {do: block}, timeout: 200ms, grace: 100ms}
  witness: {run: "test -e over && touch alive", mode: loop, every: 50ms}
END
    start_daemon
    wait_until logged "segfault.*failed.*SIGSEGV"
    wait_until logged "abort.*failed.*SIGABRT"
    wait_until logged "exit.*failed.*exited with status 0"
    wait_until logged "hang.*timeout"
    touch over
    wait_until test -e alive
    grep -q exec "/proc/$(daemon_pid)/maps"
    run ! grep rogue "/proc/$(daemon_pid)/maps"
    run ! grep -E 'rogue|plugins/' "/proc/$daemon/maps"
}

@test "a step that holds the loop is logged while it is stuck" {
    echo 'jobs: {hog: {plugin: rogue, with: {do: block}, at: startup, delay: 100ms}}' >rota.yaml
    rota run 2>log 3>&- &
    daemon=$!
    wait_until logged "hog.*yield.*mode"
    touch go
    wait_until has_run hog 1
}

@test "a last step that overruns its timeout ends as a timeout in every mode" {
    cat >rota.yaml <<'END'
defaults: {plugin: rogue, with: {do: take-a-second}, timeout: 100ms}
jobs: {loop: {mode: loop}, thread: {mode: thread}, process: {mode: process}}
END
    start_daemon
    for mode in loop thread process; do
        run -1 rota trigger "$mode" --wait
        output_has "timed out after 100ms"
        run -1 rota once "$mode"
        output_has "$mode: timeout after"
    done
}

@test "a command's output can neither forge a line of the log nor reach the terminal" {
    printf 'a\rforged\n\033[2J\233\302\233\000end' >awkward
    echo 'jobs: {noisy: {at: startup, run: [cat, awkward]}}' >rota.yaml
    start_daemon
    wait_until has_run noisy 1
    logged "noisy.*forged"
    logged "noisy.*end$"
    LC_ALL=C run -1 grep -a '[^[:print:]]' log
}
