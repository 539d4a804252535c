# What the tests of a store share. With STORE=postgres it is a cluster's, and otherwise SQLite.

load ../support/daemon
load ../support/postgres

is_on_postgres() {
    [ "${STORE:-}" = postgres ]
}

setup_file() {
    ! is_on_postgres || create_postgres
}

teardown_file() {
    ! is_on_postgres || remove_postgres
}

enter_store_scratch() {
    enter_daemon_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
    ! is_on_postgres || create_database
}

# Writes rota.yaml, with each argument as a line.
write_file() {
    printf '%s\n' "$@" >rota.yaml
    ! is_on_postgres || echo 'cluster: {url: "postgresql://"}' >>rota.yaml
}

# Usage: update_jobs ASSIGNMENTS. Changes the stored state of every job, in SQL.
update_jobs() {
    if is_on_postgres; then
        sql "UPDATE rota_jobs SET $1"
    else
        sqlite3 state/state.db "UPDATE jobs SET $1"
    fi
}

# Makes it as if the stopped daemon's intervals had last ticked, and its pauses begun, so many
# minutes earlier.
add_downtime() {
    local time=$(($1 * 60 * 10 ** 9))

    update_jobs "last_tick = last_tick - $time, held_since = held_since - $time"
}

restart_daemon() {
    stop_daemon
    start_daemon
}

# Prints a jq expression for each run of a job, oldest first, on one line.
each_run() {
    rota history "$1" --json --limit 100000 | jq -r "reverse | map($2 | tostring) | join(\" \")"
}

# Whether a job's runs, oldest first, are these: each is cause:status.
runs_are() {
    [ "$(each_run "$1" '.cause + ":" + .status')" = "$2" ]
}

# Prints a jq expression of a job's status.
status_of() {
    rota status --json | jq -r ".[] | select(.job == \"$1\") | $2"
}

no_run_is_unreported() {
    [ "$(sql 'SELECT count(*) FROM rota_queue WHERE member IS NOT NULL AND output IS NULL')" = 0 ]
}

# Waits until the store has what the running runs have printed, and saved before that. Reading the
# history has a daemon on SQLite write all that it holds.
await_disk() {
    rota history --limit 1 >/dev/null
    ! is_on_postgres || wait_until no_run_is_unreported
}
