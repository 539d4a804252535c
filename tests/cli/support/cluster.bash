# Starts and stops the nodes of a cluster. Node a has the log ./a.log and the state folder ./a.

load ../support/common
load ../support/postgres

declare -gA nodes=()

# A command that goes on until ./go exists, and one that notes where it runs.
# shellcheck disable=SC2034,SC2016
HOLD='until [ -e go ]; do sleep 0.02; done' NOTE='echo $ROTA_NODE >>$ROTA_JOB'

setup_file() {
    create_postgres
}

teardown_file() {
    remove_postgres
}

setup() {
    enter_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
    create_database
}

# The logs are shown only if the test has failed.
teardown() {
    local node status=0

    touch go
    ! declare -F before_teardown >/dev/null || before_teardown
    for node in "${!nodes[@]}"; do
        thaw_node "$node" || true
        stop_node "$node" || status=1
    done
    tail -n 40 ./*.log 2>/dev/null || true
    return "$status"
}

# Writes rota.yaml, with each argument as a line. The lease is long, unless $LEASE says otherwise.
write_file() {
    printf '%s\n' "$@" "cluster: {url: 'postgresql://', lease: ${LEASE:-1m}}" >rota.yaml
}

# The rest is for `rota run`.
launch_node() {
    : >"$1.log"
    rota run --node "$1" --state "$1" "${@:2}" >>"$1.log" 2>&1 3>&- &
    nodes[$1]=$!
}

start_node() {
    launch_node "$@"
    await_node "$1"
}

# A request is carried out only once the node has joined, and the cluster has its file.
await_node() {
    wait_until node_logged "$1" "joined the cluster"
    wait_until has_adopted "$1"
}

has_adopted() {
    [ "$(sql "SELECT count(*) > 0 FROM rota_listings WHERE node = '$1'")" = t ] &&
        [ "$(sql "SELECT count(*) FROM rota_jobs WHERE file IS NULL AND scope = '$1'")" = 0 ]
}

start_nodes() {
    local node
    for node; do launch_node "$node"; done
    for node; do await_node "$node"; done
}

# Sends a signal (INT unless one is given), and fails unless the node then exits with status 0.
stop_node() {
    local pid=${nodes[$1]}

    unset "nodes[$1]"
    kill "-${2:-INT}" "$pid"
    wait "$pid"
}

# Only the daemon is frozen. Its supervisor goes on.
freeze_node() {
    freeze "$(daemon_of "${nodes[$1]}")"
}

thaw_node() {
    kill -CONT "$(daemon_of "${nodes[$1]}")"
}

# Kills the supervisor, and with it the daemon.
crash_node() {
    stop_node "$1" KILL || true
}

node_logged() {
    grep -qE -- "$2" "$1.log"
}

# Runs a rota command against a node.
on() {
    rota "${@:2}" --state "$1"
}

# Whether a jq expression is true of what a node answers with --json.
says() {
    on "$1" "${@:3}" --json 2>/dev/null | jq_holds "$2"
}

# Prints a jq expression for each run of a job, oldest first, on one line.
each_run() {
    on "$1" history "$2" --json | jq -r "reverse | map($3 | tostring) | join(\" \")"
}

# Whether a job's runs are these, as a node sees them: each is node:cause:status.
runs_are() {
    [ "$(each_run "$1" "$2" '"\(.node):\(.cause):\(.status)"')" = "$3" ]
}
