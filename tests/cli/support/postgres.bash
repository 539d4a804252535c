# A private PostgreSQL for one file of tests, on a socket of its own, and a database for each test.

# The server refuses to run as root.
as_owner() {
    if ((EUID == 0)); then
        (cd / && setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@")
    else
        "$@"
    fi
}

# For setup_file.
create_postgres() {
    local folder
    for folder in /usr/lib/postgresql/*/bin; do PATH=$folder:$PATH; done
    command -v initdb >/dev/null || skip "PostgreSQL is not installed"

    # The path of a socket has to be short.
    PGHOST=$(mktemp -d /tmp/rota-pg.XXXXXX)
    unset PGPORT PGDATABASE PGSERVICE PGPASSWORD PGHOSTADDR
    export PATH PGHOST PGDATA=$PGHOST/data PGUSER=rota
    ((EUID != 0)) || chown nobody "$PGHOST"
    as_owner initdb --no-sync --auth trust --username rota --encoding UTF8 --no-locale >/dev/null
    start_postgres
}

start_postgres() {
    as_owner pg_ctl start --silent --log "$PGHOST/log" \
        --options "-c listen_addresses= -c fsync=off -k $PGHOST" 3>&-
}

stop_postgres() {
    as_owner pg_ctl stop --silent --mode "${1:-fast}"
}

# The first line of the file is the pid of the server, whose children serve the connections.
signal_postgres() {
    local server children

    read -r server <"$PGDATA/postmaster.pid" || return 0
    kill "-$1" "$server"
    read -ra children <"/proc/$server/task/$server/children" || true
    kill "-$1" "${children[@]}" 2>/dev/null || true
}

freeze_postgres() {
    signal_postgres STOP
}

thaw_postgres() {
    signal_postgres CONT
}

# For teardown_file.
remove_postgres() {
    [ -n "${PGDATA:-}" ] || return 0
    stop_postgres immediate || true
    rm -rf "$PGHOST"
}

# For setup. The rest is for createdb.
create_database() {
    as_owner pg_ctl status >/dev/null || start_postgres
    export PGDATABASE=test$BATS_TEST_NUMBER
    createdb "$@"
}

sql() {
    psql --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 --command "$1"
}
