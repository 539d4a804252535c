#!/usr/bin/env bats
# Processor time, peak memory and limits where rota has no cgroup. The rest is in tests/guest.

load ../support/control

MIB=1048576

start_with_hog() {
    # shellcheck disable=SC2086
    $CC $CFLAGS -D_GNU_SOURCE -shared -fPIC -I"$SRCDIR/core/include" "$SRCDIR/tests/plugins/hog.c" -o hog.so
    echo 'jobs: {hog: {plugin: ./hog.so, mode: process}}' >rota.yaml
    start_daemon
}

# Usage: hog MIB MILLISECONDS free|exit
hog() {
    echo "$*" >plan
    rota trigger hog --wait
}

# Usage: last_run JOB JQ_EXPRESSION
last_run() {
    rota history "$1" -n 1 --json | tee /dev/stderr | jq_holds ".[0] | $2"
}

@test "a command's run has the processor time and the peak memory of its children" {
    cat >work.py <<'END'
import time
held = b"x" * (200 << 20)
while time.process_time() < 0.5:
    pass
END
    echo 'jobs: {work: {run: "python3 work.py; python3 work.py; :"}, rest: {run: [sleep, "0.5"]}}' >rota.yaml
    start_daemon
    rota trigger work --wait
    last_run work ".cpu_seconds >= 1 and .peak_memory > 200 * $MIB and .peak_memory < 300 * $MIB"
    rota trigger rest --wait
    last_run rest '.cpu_seconds > 0 and .cpu_seconds < 0.25'
}

@test "a small command is not given the supervisor's peak memory" {
    echo 'jobs: {small: {run: [/bin/true]}}' >rota.yaml
    start_daemon
    rota trigger small --wait
    last_run small '.cpu_seconds > 0 and .peak_memory == null'
}

@test "a run that is stopped has its usage too" {
    echo 'jobs: {spin: {run: "while :; do :; done", timeout: 1s}}' >rota.yaml
    start_daemon
    run -1 rota trigger spin --wait
    last_run spin '.status == "timeout" and .cpu_seconds > 0.02'
}

@test "a run in a reused helper is not given the usage of the run before it" {
    start_with_hog
    hog 200 500 free
    last_run hog ".cpu_seconds >= 0.5 and .peak_memory > 200 * $MIB"
    hog 0 50 free
    last_run hog ".cpu_seconds >= 0.05 and .cpu_seconds < 0.4 and .peak_memory > 0 and .peak_memory < 150 * $MIB"
    [ "$(rota logs hog --run 1 | grep -o 'process [0-9]*')" = "$(rota logs hog | grep -o 'process [0-9]*')" ]
}

@test "a helper that dies has the usage of its last run" {
    start_with_hog
    run -1 hog 200 100 exit
    last_run hog ".cpu_seconds >= 0.1 and .peak_memory > 200 * $MIB"
    hog 0 500 free
    run -1 hog 0 50 exit
    last_run hog '.cpu_seconds >= 0.05 and .cpu_seconds < 0.4'
}

write_limited() {
    echo 'jobs: {free: {run: "true"}, held: {run: touch ran, at: startup, limits: {memory: 1GiB}}}' >rota.yaml
}

says_how_to_get_a_cgroup() {
    output_has 'rota.yaml: job "held" has "limits", but' cgroup 'Delegate=yes'
    [ ! -e ran ]
}

@test "without a cgroup, run refuses a file with limits, and once a job with them" {
    write_limited
    run -2 rota run
    says_how_to_get_a_cgroup
    run -2 rota once held
    says_how_to_get_a_cgroup
    rota once free
}

@test "without a cgroup, a reload and a restart refuse limits, and the daemon goes on" {
    echo 'jobs: {free: {run: "true"}}' >rota.yaml
    start_daemon
    write_limited
    for command in reload restart; do
        run -2 rota "$command"
        says_how_to_get_a_cgroup
    done
    says 'map(.job) == ["free"]' status
}
