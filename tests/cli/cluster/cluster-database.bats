#!/usr/bin/env bats
# How a node finds its database and its tables, and what it says of them.
# shellcheck disable=SC2016,SC2154 # the variables in a job are for its own shell

load ../support/cluster

write_url() {
    printf '%s\n' 'jobs: {one: {run: "true"}}' 'cluster:' "  url: '$1'" >rota.yaml
}

# Its socket is beside the primary's, under port 5433. remove_postgres removes its folder.
start_standby() {
    STANDBY=$PGHOST/standby$BATS_TEST_NUMBER
    as_owner pg_basebackup --pgdata "$STANDBY" --write-recovery-conf --checkpoint fast --no-sync
    PGDATA=$STANDBY PGPORT=5433 start_postgres
}

before_teardown() {
    thaw_postgres
    [ -z "${STANDBY:-}" ] || PGDATA=$STANDBY stop_postgres immediate
}

@test "a URL that libpq refuses or misreads is an error at its line, which repeats none of it" {
    while read -r url message; do
        write_url "$url"
        for command in check 'run --state none'; do
            # shellcheck disable=SC2086
            run -2 rota $command
            output_has "rota.yaml:3:8:" "$message"
            output_lacks hunter 4711
        done
    done <<'END'
mysql://rota:hunter2@/x no PostgreSQL URL
postgresql://rota:hunter2%@/x libpq cannot read it
postgresql://rota@/x?hunter=2 libpq cannot read it
postgresql://rota:hunter/2@/x write / as %2F
postgresql://rota:4711/hunter@/x write / as %2F
postgresql://rota:2@hunter@/x @ as %40
postgresql://rota:hunter/2?application_name=@/x a port is no number
postgresql:///x?port=471100 a port is no number
postgresql:///x?host=/hunter&port=4711,4712 its ports do not match its hosts
postgresql:///x?connect_timeout=hunter its connect_timeout is no whole number
postgresql:///x?sslmode=hunter refuses the value of its sslmode
postgresql:///x?target_session_attrs=hunter refuses the value of its target_session_attrs
END
}

@test "the pieces of a URL that YAML has split at a comma are not repeated" {
    for url in postgresql://rota:2,hunter@/x postgresql://rota:2,hunter,3@/x; do
        echo "cluster: {url: $url}" >rota.yaml
        run -2 rota check
        output_has "put the URL in quotes"
        output_lacks hunter
    done
}

@test "check takes a sound URL without connecting" {
    for url in "postgresql://rota:a%2Fb%40c@/$PGDATABASE?sslmode=disable&connect_timeout=3" \
        "postgresql:///$PGDATABASE?user=me@there&host=$PGHOST,$PGHOST&port=5432,5433" \
        "postgresql://%2Fnowhere:5432/x?user=me@there&service=elsewhere"; do
        write_url "$url"
        rota check
    done
    run ! grep me@there "$PGHOST/log"
}

@test "no part of the URL is in what the log and status say of a database that cannot be used" {
    long=hunter$(printf 'x%.0s' {1..70})
    while read -r url message; do
        write_url "$url"
        launch_node a
        wait_until node_logged a "$message"
        wait_until on a status
        run -0 on a status
        output_has "$message"
        output_lacks hunter 4711
        stop_node a
        run ! grep -E 'hunter|4711' a.log
    done <<END
postgresql://rota:hunter2@/hunter database "
postgresql:///$long database "
postgresql://hunter@/ role "
postgresql://%2Fhunter%2Fx:4711/ No such file
postgresql://?options=-c%20work_mem%3Dhunter invalid value
postgresql://?service=hunter definition of service
END
}

@test "a URL with several hosts passes over a standby, and follows when it is promoted" {
    start_standby
    write_url "postgresql://?host=$PGHOST,$PGHOST&port=5433,5432"
    start_node a
    on a trigger one --wait

    stop_postgres
    wait_until node_logged a "so nothing starts"
    PGDATA=$STANDBY as_owner pg_ctl promote --silent
    wait_until node_logged a "the database is back"
    on a trigger one --wait
    runs_are a one "a:trigger:ok a:trigger:ok"
}

@test "when no host will do, the error of each is shown" {
    start_standby
    write_url "postgresql://?host=$PGHOST,$PGHOST&port=5434,5433"
    launch_node a
    wait_until node_logged a "No such file or directory; .*(read-only|writable)"
}

@test "a schema that is created later, ahead on the search path, makes no second cluster" {
    write_url postgresql://
    start_node a
    on a pause one
    sql 'CREATE SCHEMA rota'
    start_node b
    says b '.[0].paused' status
    says b 'length == 2' nodes
    [ "$(sql "SELECT count(*) FROM pg_tables WHERE schemaname = 'rota'")" = 0 ]
}

@test "tables that have left the search path are an error, unless the URL asks for a second cluster" {
    write_url postgresql://
    rota run --for 1ms --state none
    sql "CREATE SCHEMA other; ALTER DATABASE $PGDATABASE SET search_path = other"
    run -1 rota run --state none
    output_has "in a schema that is not on the search path"

    write_url 'postgresql://?options=-csearch_path%3Dother'
    start_node a
    on a trigger one --wait
}

has_renewed() {
    [ "$(sql 'SELECT seen > joined + lease / 12 FROM rota_nodes')" = t ]
}

@test "with the database frozen, status answers with what the node knows, and says so" {
    LEASE=14s write_file "jobs: {work: {run: 'touch began; $HOLD'}, idle: {run: 'true'}}"
    start_node a
    on a pause idle
    says a '.[1].paused' status
    on a trigger work
    wait_until test -e began
    wait_until has_renewed
    freeze_postgres

    run -0 on a status
    output_has running paused "has not answered for" "this is what the node last saw"
    wait_until node_logged a "so nothing starts: it has not answered for [0-9.]+s$"
    run -1 on a history
    thaw_postgres
    wait_until node_logged a "the database is back"
    touch go
    wait_until says a '.[0].last.status == "ok"' status
    run -0 on a status
    output_lacks "last saw"
}
