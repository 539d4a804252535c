#!/usr/bin/env bats
# What a cgroup does for a run, under the shipped unit.
# shellcheck disable=SC2016

load guest

MIB=1048576

# Starts a process that nothing but its cgroup ties to the run, and writes its id to ./escaped.
ESCAPE="(env -i setsid sh -c 'echo \$\$ >pid; mv pid escaped; exec sleep 600' >/dev/null 2>&1 &); until [ -e escaped ]; do sleep 0.1; done"

# Usage: hog MIB MILLISECONDS free|keep
hog() {
    echo "$*" >plan
    rota trigger hog --wait
}

helper_of_last_run() {
    rota logs "$1" | grep -oP 'process \K\d+'
}

@test "each run is born in a cgroup of its own, which goes with it" {
    start_service <<'END'
jobs: {where: {run: [cat, /proc/self/cgroup]}}
END
    grep -x 0::/system.slice/rota.service/rota "/proc/$(property MainPID)/cgroup"
    for _ in 1 2; do
        rota trigger where --wait
        rota logs where | grep -E '^0::/system.slice/rota.service/run-[0-9a-f]+$' >>seen
    done
    [ "$(sort -u seen | wc -l)" = 2 ]
    has_run_cgroups 0
}

@test "a command in a cgroup starts as any other does" {
    printf 'no program\n' >text
    chmod +x text
    start_service <<'END'
jobs:
  files: {run: [ls, -m, /proc/self/fd]}
  signals: {run: [grep, -E, '^Sig(Blk|Ign)', /proc/self/status]}
  place: {run: 'echo $PWD $(($(ps -o sid= $$) - $$)) $(cat)', dir: /usr, stdin: given}
  other: {run: 'id -un; nice; cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/cpu.weight.nice', user: nobody, dir: /, nice: 10}
  bad: {run: [./text]}
END
    for job in files signals place other; do
        rota trigger "$job" --wait
    done
    [ "$(output_of files)" = '0, 1, 2, 3' ]
    [ "$(output_of signals | cut -f 2 | uniq)" = 0000000000000000 ]
    [ "$(output_of place)" = '/usr 0 given' ]
    [ "$(output_of other | xargs)" = 'nobody 10 10' ]
    run -1 rota trigger bad --wait
    last_run bad '.message | contains("it is no program for this machine")'
    has_run_cgroups 0
}

@test "a run whose processes together go over its memory is killed whole, swap or not, and says so" {
    grep -q vdc /proc/swaps
    cat >two <<'END'
hold() {
    dd if=/dev/zero bs=40M count=1 status=none | {
        head -c 1 >/dev/null
        touch "$1"
        until [ -e a ] && [ -e b ]; do sleep 0.1; done
    }
}
hold a &
hold b
wait
touch went-on
END
    start_service <<'END'
jobs:
  tight: {run: [bash, two], limits: {memory: 64MiB}, timeout: 1m}
  ample: {run: [bash, two], limits: {memory: 128MiB}}
END
    run -1 rota trigger tight --wait
    last_run tight '.status == "failed" and .message == "killed for going over its memory limit of 64MiB"'
    [ ! -e went-on ]
    rm -f a b
    rota trigger ample --wait
    last_run ample ".peak_memory > 80 * $MIB and .peak_memory < 128 * $MIB"
    [ "$(property NRestarts)" = 0 ]
    has_run_cgroups 0
}

@test "a run that is killed for the service's memory does not blame its own limit" {
    override_unit MemoryMax=100M MemorySwapMax=0
    start_service <<'END'
jobs: {big: {run: [dd, if=/dev/zero, of=/dev/null, bs=200M, count=1], limits: {memory: 1GiB}}}
END
    run -1 rota trigger big --wait
    last_run big '.message | contains("the service ran out of memory") and (contains("1GiB") | not)'
}

@test "cpu slows a run's processes together, and their time is counted though none is waited for" {
    start_service <<'END'
jobs:
  spin:
    run: for _ in 1 2; do (sh -c 'while :; do :; done' &); done; sleep 60
    timeout: 5s
    limits: {cpu: 20%}
END
    run -1 rota trigger spin --wait
    last_run spin '.status == "timeout" and .cpu_seconds > 0.5 and .cpu_seconds < 1.5'
}

@test "processes bounds how many a run has at once" {
    start_service <<'END'
jobs: {many: {run: 'for n in 1 2 3 4 5 6 7 8; do sleep 60 & echo $n >count; done', shell: /bin/sh, limits: {processes: 5}}}
END
    run -1 rota trigger many --wait
    [ "$(cat count)" = 4 ]
    has_run_cgroups 0
}

@test "a stop ends a process that changed session and cleared its environment" {
    start_service <<END
defaults: {grace: 5m}
jobs:
  command: {run: "$ESCAPE; touch began; sleep 600"}
  child: {plugin: exec, mode: process, with: {command: "$ESCAPE; touch began; sleep 600"}}
  plugin: {plugin: ./hog.so, mode: process, with: {system: "cd $PWD; $ESCAPE; touch began"}}
END
    echo 0 0 wait >plan
    for job in command child plugin; do
        rm -f began escaped
        start_run "$job"
        is_alive "$(cat escaped)"
        rota cancel "$job"
        wait_until last_run "$job" '.status == "cancelled"'
        is_gone "$(cat escaped)"
    done
}

@test "such a process gets one TERM, and KILL after the grace" {
    echo 'trap "echo TERM >>signals" TERM; echo $$ >escaped; touch began; while :; do sleep 0.1; done' >stubborn
    start_service <<'END'
jobs: {job: {run: '(env -i setsid sh stubborn >/dev/null 2>&1 &); sleep 600', grace: 3s}}
END
    start_run job
    rota cancel job
    wait_until last_run job '.status == "cancelled" and (.message | contains("grace"))'
    is_gone "$(cat escaped)"
    [ "$(cat signals)" = TERM ]
    has_run_cgroups 0
}

@test "a failed run takes such a process with it" {
    start_service <<<"jobs: {job: {run: \"$ESCAPE; false\"}}"
    run -1 rota trigger job --wait
    is_gone "$(cat escaped)"
}

@test "what a successful run leaves lives on within its limits, and the cgroup goes when that ends" {
    start_service <<<"jobs: {job: {run: \"$ESCAPE\", limits: {processes: 30}}}"
    rota trigger job --wait
    rota restart
    grep -x "$(cat escaped)" "$SERVICE"/run-*/cgroup.procs
    grep -x 30 "$SERVICE"/run-*/pids.max
    mkdir "$(echo "$SERVICE"/run-*)/made-by-the-command"
    kill "$(cat escaped)"
    wait_until has_run_cgroups 0
}

@test "a helper's limit covers the memory that it keeps from run to run" {
    start_service <<<'jobs: {hog: {plugin: ./hog.so, mode: process, limits: {memory: 64MiB}}}'
    hog 40 0 keep
    run -1 hog 40 0 keep
    last_run hog '.message == "killed for going over its memory limit of 64MiB"'
    hog 40 0 keep
    has_run_cgroups 1
}

@test "a run in a reused helper has its own usage" {
    start_service <<<'jobs: {hog: {plugin: ./hog.so, mode: process}}'
    hog 100 2000 free
    last_run hog ".cpu_seconds > 2 and .peak_memory > 100 * $MIB"
    first=$(helper_of_last_run hog)
    hog 0 200 free
    last_run hog ".cpu_seconds > 0.2 and .cpu_seconds < 1 and .peak_memory > 0 and .peak_memory < 50 * $MIB"
    [ "$(helper_of_last_run hog)" = "$first" ]
}

@test "stopping a helper's run spares what its earlier run has left" {
    start_service <<END
jobs:
  hog:
    plugin: ./hog.so
    mode: process
    with: {system: "cd $PWD; $ESCAPE; touch began"}
    limits: {processes: 30}
END
    hog 0 0 free
    first=$(helper_of_last_run hog)
    mv escaped earlier
    rm began
    echo 0 0 wait >plan
    start_run hog
    grep -x 30 "/sys/fs/cgroup$(cut -d : -f 3 "/proc/$first/cgroup")/pids.max"
    rota cancel hog
    wait_until last_run hog '.status == "cancelled"'
    [ "$(helper_of_last_run hog)" = "$first" ]
    is_gone "$(cat escaped)"
    is_alive "$(cat earlier)"
}

@test "limits hold where clone3 is forbidden, as in a container" {
    override_unit 'SystemCallFilter=~clone3' SystemCallErrorNumber=ENOSYS
    start_service <<'END'
jobs: {big: {run: [dd, if=/dev/zero, of=/dev/null, bs=100M, count=1], limits: {memory: 32MiB}}}
END
    run -1 rota trigger big --wait
    last_run big '.message | contains("memory limit of 32MiB")'
}
