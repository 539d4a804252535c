# What the tests of a store share. Only write_file and add_downtime know which kind it is.

load daemon

enter_store_scratch() {
    enter_daemon_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
}

# Writes rota.yaml, with each argument as a line.
write_file() {
    printf '%s\n' "$@" >rota.yaml
}

# Makes it as if the stopped daemon's intervals had last ticked so many minutes earlier.
add_downtime() {
    sqlite3 state/state.db "UPDATE jobs SET last_tick = last_tick - $1 * 60000000000"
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

# Reading the history has a live daemon write all that it holds.
await_disk() {
    rota history --limit 1 >/dev/null
}
