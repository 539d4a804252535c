#!/usr/bin/env bats
# Which cgroups rota takes for its own, and which it leaves alone.
# shellcheck disable=SC2016

load guest

BOX=/sys/fs/cgroup/box

setup_file() {
    useradd --create-home --uid 1000 ann
    systemctl start user@1000
}

teardown_file() {
    systemctl stop user@1000
}

write_jobs() {
    cat >rota.yaml <<'END'
jobs:
  big: {run: [dd, if=/dev/zero, of=/dev/null, bs=100M, count=1], limits: {memory: 32MiB}}
  where: {run: [cat, /proc/self/cgroup]}
END
}

as_ann() {
    setpriv --reuid ann --regid ann --init-groups env HOME=/home/ann XDG_RUNTIME_DIR=/run/user/1000 "$@"
}

# These take the command by which `rota once` is started.
has_limits() {
    run -1 "$@" rota once big
    output_has 'memory limit of 32MiB'
}

has_none() {
    run -2 "${@:2}" rota once big
    output_has 'job "big" has "limits"' "$1" 'Delegate=yes'
    run -0 "${@:2}" rota once where
    output_has 0::/
    [[ ! $output =~ /run-[0-9a-f]{16} ]]
}

# An empty cgroup that systemd knows nothing of.
make_box() {
    if [ -d "$BOX" ]; then
        echo 1 >"$BOX/cgroup.kill"
        wait_until find "$BOX" -depth -type d -delete
    fi
    mkdir "$BOX"
}

# Starts ann's daemon in a cgroup, as $supervisor.
start_in() {
    : >log
    sh -c 'echo 0 >"$0/cgroup.procs"; exec setpriv --reuid ann rota run' "$1" 2>log 3>&- &
    supervisor=$!
    wait_until grep -q 'is ready' log
}

@test "a unit without Delegate= is left alone, though root could write to it" {
    override_unit Delegate=no
    write_jobs
    run ! systemctl start rota
    [ "$(property ExecMainStatus)" = 2 ]

    start_service <<<'jobs: {where: {run: [cat, /proc/self/cgroup]}}'
    rota trigger where --wait
    [ "$(output_of where)" = 0::/system.slice/rota.service ]
    [ -z "$(find "$SERVICE" -mindepth 1 -type d)" ]
    write_jobs
    run ! systemctl reload rota
    run -2 rota restart
    output_has "rota's cgroup $SERVICE is not delegated to it"
}

@test "a limit whose controller is not delegated is refused by name" {
    override_unit Delegate= Delegate=memory
    start_service <<<'jobs: {job: {run: "true", limits: {memory: 1GiB}}}'
    echo 'jobs: {job: {run: "true", limits: {cpu: 50%}}}' >rota.yaml
    run -2 rota reload
    output_has 'lacks the controller "cpu"'
}

@test "once has limits in a scope that delegates, and only there" {
    write_jobs
    has_limits systemd-run --quiet --scope -p Delegate=yes
    has_none 'is not delegated' systemd-run --quiet --scope

    echo 'jobs: {big: {plugin: ./hog.so, mode: process, limits: {memory: 32MiB}}}' >rota.yaml
    echo 100 0 free >plan
    has_limits systemd-run --quiet --scope -p Delegate=yes
}

@test "so it is under a user's own systemd" {
    write_jobs
    has_limits as_ann systemd-run --user --quiet --scope -p Delegate=yes
    has_none 'is not delegated' as_ann systemd-run --user --quiet --scope
}

@test "the unit's limits hold for a User= too" {
    override_unit User=ann StateDirectory=rota Environment=ROTA_STATE=/var/lib/rota
    write_jobs
    systemctl start rota
    run -1 rota trigger big --wait
    last_run big '.message | contains("memory limit of 32MiB")'
}

@test "a delegated cgroup that has another program in it is left alone" {
    write_jobs
    has_none 'is shared with other programs' systemd-run --quiet --scope -p Delegate=yes \
        sh -c 'sleep 600 & "$@"; status=$?; kill $!; exit $status' -
}

@test "as a container's PID 1 it uses the container's cgroup, unless that is read-only" {
    write_jobs
    cat >container <<END
echo 0 >$BOX/cgroup.procs
exec unshare --cgroup sh -ec 'umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup
    mount -o remount,bind,\$0 /sys/fs/cgroup; exec "\$@"' "\$@"
END
    make_box
    has_none 'is not delegated' unshare --pid --fork --mount-proc sh container ro
    has_limits unshare --pid --fork --mount-proc sh container rw
}

@test "the next supervisor removes the cgroups that a killed one has left, once they are empty" {
    make_box
    chown -R ann "$BOX" .
    cat >rota.yaml <<END
jobs:
  held: {run: '$HOLD', limits: {processes: 30}}
  leaves: {run: 'sleep 600 >/dev/null 2>&1 & echo \$! >left'}
END
    export ROTA_STATE=$PWD/state
    start_in "$BOX"
    rota trigger leaves --wait
    start_run held
    kill -KILL "$supervisor"
    wait "$supervisor" || true
    has_run_cgroups 2 "$BOX"

    start_in "$BOX/rota"
    wait_until has_run_cgroups 1 "$BOX"
    kill "$(cat left)"
    wait_until has_run_cgroups 0 "$BOX"
    kill "$supervisor"
    wait "$supervisor"
}
