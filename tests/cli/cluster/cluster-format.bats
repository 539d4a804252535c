#!/usr/bin/env bats
# That what a release has stored in PostgreSQL opens, whole, in this one.
# shellcheck disable=SC2154

load ../support/cluster

write_sample_file() {
    write_file 'history: {age: none}' 'jobs:' '  said: {run: "echo hello"}' \
        '  paused: {run: "true", every: 36500d}' '  work: {plugin: resume}' \
        '  retried: {run: "exit 3", retry: {attempts: 2, delay: 36500d, max-delay: 36500d}}'
}

# Leaves something in every table. A fixture is the dump of what this leaves.
write_sample() {
    write_sample_file
    start_node old
    on old trigger said --wait
    on old pause paused
    on old trigger retried
    on old trigger work
    wait_until runs_are old retried old:trigger:failed
    wait_until node_logged old "reached 1"
    stop_node old
}

check_sample() {
    write_sample_file
    start_node new
    runs_are new said old:trigger:ok
    says new '.[0].output | startswith("hello\n")' logs said
    says new '.[0].paused' status paused
    says new '.[0].runs | map([.attempt, .phase]) == [[2, "delayed"]]' status retried
    wait_until node_logged new "reached 2"
    runs_are new work "old:trigger:interrupted new:resume:running"
    [ "$(sql 'SELECT sum(kept), sum(kept_failures) FROM rota_jobs')" = "1|2" ]
}

dump() {
    pg_dump --no-owner --no-privileges --inserts "$@" | grep -vE '^(--|\\|SET |$)'
}

fixture() {
    echo "$SRCDIR/tests/data/cluster-$1.sql"
}

restore() {
    dropdb "$PGDATABASE"
    createdb
    psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --file "$(fixture "$1")" >/dev/null
}

# To make the fixture of a new format, set ROTA_TEST_DUMP to its path.
@test "a fixture of each earlier format opens whole, and ends with the tables of a new database" {
    write_sample
    [ -z "${ROTA_TEST_DUMP:-}" ] || dump >"$ROTA_TEST_DUMP"
    dump --schema-only >new.sql
    check_sample
    stop_node new

    for version in $(seq "$(sql 'SELECT version - 1 FROM rota_cluster')"); do
        restore "$version"
        check_sample
        stop_node new
        dump --schema-only | diff new.sql -
    done
}

@test "a handler's run that waits in format 1 is still told of its failure" {
    restore 1
    sql "UPDATE rota_queue SET failed_job = 'said', failed_run = 1, failed_status = 3,
        failed_message = 'a \"why\"', failed_output = '', not_before = 0 WHERE job = 'retried'"
    write_file 'jobs:' \
        "  retried: {run: 'echo \$ROTA_FAILED_JOB \$ROTA_FAILED_STATUS \$ROTA_FAILED_MESSAGE >told'}"
    start_node new
    wait_until test -s told
    [ "$(<told)" = 'said timeout a "why"' ]
}

@test "a backfill needs --again for what format 1 may have pruned, unless the job never succeeded" {
    restore 1
    write_file 'history: {age: none}' 'defaults: {run: "true", schedule: "0 0 2 * * * 2020"}' \
        'jobs: {said: {}, work: {}}'
    start_node new
    run -2 on new backfill said --from 2020-03-02 --until 2020-03-08 --dry-run
    output_has "from before an upgrade"
    on new backfill work --from 2020-03-02 --until 2020-03-08 --dry-run
}

@test "a run with an unknown status or cause is refused, and the node lives on" {
    write_file 'jobs: {one: {run: "true"}}'
    start_node a
    on a trigger one --wait
    sql 'UPDATE rota_runs SET cause = 99'
    run -1 on a history
    output_has "a run's cause cannot be read"
    sql 'UPDATE rota_runs SET cause = 5, status = -1'
    run -1 on a history
    output_has "a run's status cannot be read"
    sql 'UPDATE rota_runs SET status = 1'
    runs_are a one a:trigger:ok
}

@test "a newer format and a database that is not UTF-8 are refused" {
    write_file 'jobs: {one: {run: "true"}}'
    rota run --for 1ms --state none
    sql 'UPDATE rota_cluster SET version = 99'
    run -1 rota run --state none
    output_has "a newer rota has written it (format 99"

    createdb --encoding SQL_ASCII --template template0 ascii
    PGDATABASE=ascii run -1 rota run --state none
    output_has "its encoding is SQL_ASCII"
}

@test "a node that is running writes nothing more once a newer one has migrated the tables" {
    write_file 'jobs: {one: {run: "true"}}'
    start_node a
    sql 'UPDATE rota_cluster SET version = 99'
    run -1 on a trigger one
    output_has "a newer rota has written it (format 99"
    [ "$(sql 'SELECT count(*) FROM rota_runs')" = 0 ]
}

has_waiting_lock() {
    [ "$(sql 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted')" = t ]
}

@test "the tables are not converted while an older node has a run going, or is just taking one" {
    restore 1
    write_sample_file
    sql "UPDATE rota_nodes SET state = 'up', seen = rota_now(), lease = 3600e9"
    psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 \
        --command "BEGIN; SELECT FROM rota_jobs WHERE name = 'work' FOR UPDATE" \
        --command "UPDATE rota_queue SET member = (SELECT member FROM rota_nodes) WHERE job = 'work'" \
        --command "\\! touch taking; $HOLD" --command COMMIT >/dev/null 3>&- &
    wait_until test -e taking
    launch_node new
    wait_until has_waiting_lock
    touch go
    wait_until node_logged new "an older rota has runs going on node old"
    [ "$(sql 'SELECT version FROM rota_cluster')" = 1 ]

    sql 'UPDATE rota_nodes SET lease = 0'
    await_node new
    [ "$(sql 'SELECT version FROM rota_cluster')" = 2 ]
}
