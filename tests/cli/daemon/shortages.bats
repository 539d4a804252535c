#!/usr/bin/env bats
# Running out of descriptors, processes or disk fails the runs concerned with the true cause, and
# the daemon recovers by itself.

load ../support/run

TOO_MANY_FILES="Too many open files"
TOO_MANY_TASKS="too many processes and threads"

as_owner=()

teardown() {
    [ -z "${server-}" ] || kill "$server"
    end_daemon
}

# Starts the daemon by way of the given command.
start_daemon_under() {
    : >log
    "$@" rota run >>log 2>&1 3>&- &
    daemon=$!
    wait_until ready_or_gone
    logged "is ready"
}

# No limit on processes holds for root.
start_daemon_as_a_user() {
    if ((EUID == 0)); then
        as_owner=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
        chmod a+x "$BATS_RUN_TMPDIR"
        chown nobody .
        "${as_owner[@]}" rota --version >/dev/null || skip "nobody cannot reach the build"
    fi
    start_daemon_under "${as_owner[@]}"
}

# Sets the soft limit on a resource for the supervisor and its children: the daemon, and the helpers
# that inherited an earlier one.
limit() {
    local helper
    "${as_owner[@]}" prlimit --pid "$daemon" "--$1=$2:"
    for helper in $(child_of "$daemon"); do
        "${as_owner[@]}" prlimit --pid "$helper" "--$1=$2:" || is_gone "$helper"
    done
}

lift() {
    limit "$1" "$(prlimit "--$1" --noheadings --raw --output SOFT)"
}

# Prints a limit that leaves a descriptor for one client, and few or none for anything else.
tightest_nofile() {
    local fd=0 pid
    pid=$(daemon_pid)
    while [ -L "/proc/$pid/fd/$fd" ]; do fd=$((fd + 1)); done
    echo $((fd + 1))
}

# Prints a limit that leaves room for no further process of the daemon's user.
tightest_nproc() {
    local tasks
    tasks=$(ps -L -U "$(stat -c %u "/proc/$daemon")" --no-headers | wc -l)
    echo $((tasks > 5 ? tasks - 5 : 1))
}

# Raises a limit one by one until a command works, so that each thing that it needs is missing once.
# Every failure must name the cause.
# shellcheck disable=SC2154
fails_truly_until_it_works() {
    local resource=$1 cause=$2 first most
    shift 2

    first=$("tightest_$resource")
    for ((most = first; most < first + 200; most++)); do
        limit "$resource" "$most"
        run timeout 60 "$@"
        lift "$resource"
        ((status != 0)) || break
        echo "$* at $most: $output"
        output_has "$cause"
    done
    ((status == 0))
    failures=$((${failures-0} + most - first))
}

# Raises the limit one by one, with these arguments for `rota run`, until the daemon starts.
fails_truly_until_it_starts() {
    local most

    for ((most = 1; most < 2000; most++)); do
        run "${as_owner[@]}" env LD_LIBRARY_PATH="$BUILDDIR/stage/libdir" \
            ASAN_OPTIONS=detect_leaks=0 prlimit --nproc="$most" \
            "$BUILDDIR/stage/bindir/rota" run --for 1ms "$@"
        ((status != 0)) || break
        echo "at $most: $output"
        ((status <= 2))
        output_has "$TOO_MANY_TASKS"
    done
    ((status == 0 && most > 1))
}

write_commands() {
    write_jobs_in_modes \
        'plain-MODE: {mode: MODE, run: ["true"], stdin: text}' \
        'nice-MODE: {mode: MODE, run: ["true"], nice: 1}'
}

all_commands_fail_truly() {
    for job in {plain,nice}-{loop,thread,process}; do
        fails_truly_until_it_works "$@" rota trigger --wait "$job"
    done
    ((failures > 0))
}

@test "a command that lacks any one of its descriptors says so, in every mode" {
    write_commands
    start_daemon
    all_commands_fail_truly nofile "$TOO_MANY_FILES"
}

@test "a command that lacks any one of its processes or threads says so, in every mode" {
    write_commands
    start_daemon_as_a_user
    all_commands_fail_truly nproc "$TOO_MANY_TASKS"
}

@test "a bundled plugin that lacks a descriptor says so" {
    mkdir data && echo text >data/file
    write_jobs 'sum: {plugin: checksum, with: {dir: data, manifest: sums, skip-unreadable: true}}' \
        'verify: {plugin: checksum, with: {dir: data, manifest: sums, verify: true}}' \
        'prune: {plugin: prune, with: {dir: data, max-count: 9}}'
    start_daemon
    for job in sum verify prune; do
        fails_truly_until_it_works nofile "$TOO_MANY_FILES" rota trigger --wait "$job"
    done
    ((failures > 0))
    grep -q ' file$' sums
}

# Usage: spares_the_server web|smtp JOB. The job's URL has PORT for the server's port.
spares_the_server() {
    [ -e "$BUILDDIR/plugins/.libs/http.so" ] || skip "this build has no libcurl"
    unset {http,all}_proxy ALL_PROXY
    python3 -B "$SRCDIR/tests/servers/$1.py" >server.log 2>&1 3>&- &
    server=$!
    wait_until test -e port
    write_jobs "it: {${2/PORT/$(<port)}}"
    start_daemon
    fails_truly_until_it_works nofile "$TOO_MANY_FILES" rota trigger --wait it
    ((failures > 0))
}

@test "a request that lacks a descriptor says so, and does not blame the server" {
    spares_the_server web "plugin: http, with: {url: 'http://127.0.0.1:PORT/200'}"
}

@test "a mail that lacks a descriptor says so, and does not blame the server" {
    spares_the_server smtp "plugin: mail, with: {url: 'smtp://127.0.0.1:PORT', starttls: false,
        from: a@example.org, to: [b@example.org]}"
}

@test "a reload or a query that lacks a descriptor says so, and leaves the other jobs alone" {
    mkdir jobs.d
    echo 'include: [jobs.d/*.yaml]' >rota.yaml
    echo 'jobs: {old: {run: "true"}}' >jobs.d/old.yaml
    start_daemon
    echo 'jobs: {new: {plugin: probe, with: {do: nothing}, timezone: Asia/Tokyo}}' >jobs.d/new.yaml
    fails_truly_until_it_works nofile "$TOO_MANY_FILES" rota reload
    wait_until logged "reloaded: added new$"
    not_logged "check the path|reinstall|let this user"
    fails_truly_until_it_works nofile "$TOO_MANY_FILES" rota history
    ((failures > 0))
}

@test "a reload or a query that lacks a thread says so" {
    write_commands
    start_daemon_as_a_user
    limit nproc 1
    run -1 timeout 60 rota history
    output_has "$TOO_MANY_TASKS"
    run -1 timeout 60 rota reload
    output_has "$TOO_MANY_TASKS"
    lift nproc
    rota history
    echo '  new: {plugin: probe, with: {do: nothing}}' >>rota.yaml
    fails_truly_until_it_works nproc "$TOO_MANY_TASKS" rota reload
    wait_until logged "reloaded: added new$"
}

@test "with no descriptor left, scheduled runs fail and a client waits, until there are some" {
    write_jobs_in_modes 'MODE: {mode: MODE, every: 100ms, run: ["true"]}'
    start_daemon
    limit nofile 8
    wait_until logged_in_modes "MODE .*$TOO_MANY_FILES"
    rota status >answer 3>&- &
    lift nofile
    wait $!
    : >log
    wait_until logged_in_modes "MODE .* ok"
}

@test "a daemon that cannot have one of its threads says so, and exits" {
    write_commands
    start_daemon_as_a_user
    stop_daemon
    fails_truly_until_it_starts
    if [ -e "$BUILDDIR/stage/libdir/rota/web.so" ]; then
        fails_truly_until_it_starts --web 0
    fi
    if [ -e "$BUILDDIR/stage/libdir/rota/postgres.so" ]; then
        echo "cluster: {url: 'postgresql:///?host=$PWD'}" >>rota.yaml
        fails_truly_until_it_starts
    fi
}

@test "a run that finds its disk full says so, and the next one that finds room succeeds" {
    mkdir data disk && echo text >data/file
    write_jobs_in_modes 'copy-MODE: {mode: MODE, run: [cp, data/file, disk/MODE]}' \
        'sum-MODE: {mode: MODE, plugin: checksum, with: {dir: data, manifest: disk/MODE.sums}}'
    unshare -rm mount -t tmpfs none disk || skip "a small disk cannot be mounted here"
    start_daemon_under unshare -rm sh -c 'mount -t tmpfs -o size=64k none disk && exec "$@"' sh

    run ! cp /dev/zero "/proc/$daemon/root$PWD/disk/ballast"
    for job in {copy,sum}-{loop,thread,process}; do
        run -1 rota trigger --wait "$job"
        run rota logs "$job" --json
        output_has "No space left on device"
    done
    rm "/proc/$daemon/root$PWD/disk/ballast"
    for job in {copy,sum}-{loop,thread,process}; do
        rota trigger --wait "$job"
    done
}

@test "a daemon that is not root's knows the name of who asks, from its first request on" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    start_daemon_as_a_user
    [ "$("${as_owner[@]}" rota trigger a --wait --json | jq -r '.[0].by')" = "$("${as_owner[@]}" id -un)" ]
    [ "$(rota trigger a --wait --json | jq -r '.[0].by')" = "$(id -un)" ]
}
