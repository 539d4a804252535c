#!/usr/bin/env bats
# What a plugin's author uses: rota plugins, rota new-plugin, the tutorial and the example.

load ../support/bundled

# A user's make knows nothing of the one that runs these tests.
user_make() {
    env -u MAKEFLAGS -u MAKELEVEL -u CFLAGS -u LDFLAGS make "$@"
}

# Usage: build SOURCE [PACKAGE...]
build() {
    # shellcheck disable=SC2046
    cc -shared -fPIC -Wall -Wextra -Werror "$1" -o "$(basename "$1" .c).so" \
        $(PKG_CONFIG_PATH=$BUILDDIR/stage/libdir/pkgconfig pkg-config --cflags --libs rota "${@:2}")
}

# Writes each block of the tutorial whose first line is a comment that holds a file's name.
# Usage: extract_tutorial [HEADING_TO_STOP_AT]
extract_tutorial() {
    awk -v end="## ${1:-}" '$0 == end { exit }
         /^```/ { file = ""; getline; if ($2 ~ /^[a-z]+\.(c|yaml)$/) file = $2 }
         file { print >file }' "$SRCDIR/docs/${TUTORIAL:-plugins}.md"
}

sql() {
    python3 -c 'import sqlite3, sys; sqlite3.connect("app.db").executescript(sys.argv[1])' "$1"
}

@test "rota plugins lists the bundled plugins, and the options of one" {
    run -0 rota plugins
    output_has checksum "Runs a command" prune.so
    run -0 rota plugins prune
    [[ $output =~ dir\ +path\ +\(required\) && $output =~ dry-run\ +boolean\ +false ]]
    rota plugins exec --json | jq_holds '.[0].options[] | select(.name == "shell")
        | .type == "list" and (.default | startswith("[/bin/bash,"))
          and .required == false and .choices == null'
    run -2 rota plugins prnue
    output_has 'did you mean "prune"?'
}

@test "a child's standard output goes to .stdout_fd, and its errors to the run" {
    cat >divert.c <<'END'
#include <fcntl.h>
#include <rota/plugin.h>
#include <unistd.h>

static RotaStep start(RotaRun *run)
{
    const char *argv[] = { "sh", "-c", "echo kept; echo shown >&2", NULL };
    RotaSpawn spawn = { .argv = argv, .stdout_fd = creat("diverted", 0600) };
    RotaChild *child = rota_spawn(run, &spawn);

    close(spawn.stdout_fd);
    return rota_wait_child(run, child, rota_done);
}

ROTA_PLUGIN(.name = "divert", .start = start);
END
    build divert.c
    job ./divert.so ''
    run -0 rota once it
    output_has shown
    output_lacks kept
    [ "$(<diverted)" = kept ]
}

@test "rota plugins finds those of the file, of its plugin-path and of the environment" {
    extract_tutorial
    for name in count await archive; do build $name.c; done
    mkdir listed searched named
    mv count.so listed && mv await.so searched && mv archive.so named
    echo '{plugins: [listed/count.so], plugin-path: [searched], jobs: {a: {run: "true"}}}' >rota.yaml
    ROTA_PLUGIN_PATH=named rota plugins --json | jq_holds '["archive", "await", "count"] - map(.name) == []'
    run -0 rota plugins named/archive.so
    output_has "archive: "
}

@test "neither a broken file nor a broken plugin hides the others" {
    extract_tutorial
    build count.c
    mkdir junk && echo junk >junk/junk.so
    echo '{plugins: [count.so], jobs: {a: {plugin: count, with: {limt: 1}}}}' >rota.yaml
    ROTA_PLUGIN_PATH=junk run -1 rota plugins
    output_has "rota.yaml has errors" junk.so "Adds up numbers" "Runs a command"
}

@test "rota plugins shows choices, and never a secret's default" {
    cat >shy.c <<'END'
#include <rota/plugin.h>
static const char *const sides[] = { "left", "right", 0 };
static const RotaOption options[] = { { .name = "key", .fallback = "s3cret", .secret = true },
                                      { .name = "side", .choices = sides }, { 0 } };
ROTA_PLUGIN(.name = "shy", .options = options, .start = rota_done);
END
    build shy.c
    for flag in --json ""; do
        run -0 rota plugins shy.so $flag
        output_has secret left right
        output_lacks s3cret
    done
}

@test "from an installed rota, a new plugin passes its tests and runs on its schedule" {
    use_installed_rota
    unset PKG_CONFIG_PATH
    rota new-plugin my-job
    cd my-job
    run -0 user_make check
    output_has "ok: rota once my-job" "ok 8 - in process mode"
    output_lacks warning
    start_daemon
    wait_until logged "the sum is 5050"
    stop_daemon
}

@test "a new plugin builds against an uninstalled rota, installs, and has tests that can fail" {
    rota new-plugin null
    cd null
    user_make check install PLUGINDIR="$PWD/installed"
    [ -e installed/null.so ]
    sed -i 's/sum += /sum -= /' null.c
    run -2 user_make -B check
    output_has FAILED
}

@test "a new schedule plugin has tests that can fail, and becomes the one of its tutorial" {
    run -2 rota new-plugin --kind cron payday
    output_has "not one of job|schedule"
    rota new-plugin --kind schedule payday
    cd payday
    run -0 user_make check
    output_lacks warning
    sed -i 's/period + 1/period + 2/' payday.c
    run -2 user_make -B check
    output_has FAILED

    TUTORIAL=schedule-plugins extract_tutorial
    run -0 user_make -B
    output_lacks warning
    rota agenda --from 2027-01-01 --for 90d | diff - <(grep '  salaries$' "$SRCDIR/docs/schedule-plugins.md")
}

@test "the template of a watcher passes its own check, and the manual's watcher ships each order once" {
    rota new-plugin --kind events tail
    cd tail
    run -0 user_make check
    output_lacks warning FAILED

    TUTORIAL=events extract_tutorial
    run -0 user_make -B
    output_lacks warning
    echo 3 >last-order
    rota run --state state >log 2>&1 3>&- &
    wait_until grep -q 'shipping order 3' log || true
    kill $! && wait $!
    [ "$(grep -o 'shipping order .*' log | xargs)" = "shipping order 1 shipping order 2 shipping order 3" ]
}

@test "rota new-plugin never overwrites, and refuses a name that would not build" {
    mkdir taken
    run -1 rota new-plugin taken
    output_has "exists already"
    rmdir taken
    for name in ../up 'a b' 9lives '' 'a"b'; do
        run -2 rota new-plugin "$name"
        output_has "cannot name a plugin"
    done
}

@test "the tutorial's first plugin runs before the rest is read" {
    extract_tutorial "Options and waiting"
    [ ! -e await.c ]
    build count.c
    run -0 rota once count
    output_has "the sum is 499500"
}

@test "a step that forgets to return its continuation gets a warning" {
    extract_tutorial
    sed -i 's/return rota_yield/rota_yield/' count.c
    run ! build count.c
    output_has unused-result
}

@test "every plugin of the tutorial builds, and does what the tutorial says" {
    extract_tutorial
    [ "$(grep -c '^```c$' "$SRCDIR/docs/plugins.md")" = "$(find . -name '*.c' | wc -l)" ]
    for source in *.c; do build "$source" gio-2.0; done
    run -0 rota once count --yield-always
    output_has "the sum is 499500"
    mkdir reports && touch reports/ready
    run -0 rota once await
    output_has "ready is there"
    run -0 rota once archive
    tar -tf reports.tar.gz | grep ready
    run -0 rota once primes --yield-always
    output_has "1229 primes"
    echo 'jobs: {size: {plugin: ./size.so}}' >size.yaml
    run -0 rota once size -f size.yaml
    [[ $output =~ [0-9]+\ bytes ]]
}

@test "the example keeps its connection between runs, and its cursor across a restart" {
    build "$SRCDIR/contrib/examples/outbox.c" sqlite3
    sed 's/every: 1s/every: 50ms/' "$SRCDIR/contrib/examples/outbox.yaml" >rota.yaml
    sql "CREATE TABLE outbox (id INTEGER PRIMARY KEY, message); INSERT INTO outbox VALUES (1, 'row-1')"
    start_daemon
    wait_until logged row-1
    sql "INSERT INTO outbox VALUES (2, 'row-2')"
    wait_until logged row-2
    stop_daemon
    [ "$(grep -o 'connected\|row-.' log | xargs)" = "connected row-1 row-2" ]
    sql "INSERT INTO outbox VALUES (3, 'row-3')"
    start_daemon
    wait_until logged row-3
    stop_daemon
    [ "$(grep -o 'row-.' log)" = row-3 ]
}

@test "the man page has every name of plugin.h" {
    header=$SRCDIR/core/include/rota/plugin.h
    tr -d '\134' <"$SRCDIR/docs/rota-plugin.3.scd" >page
    grep -owE '(rota_|ROTA_|Rota)\w+' "$header" | grep -vx ROTA_PLUGIN_H >names
    sed 's|/[*].*||' "$header" | grep -oP '^    \S[^=(]*?\K\w+(?=;)|^    \S.*?\(\*\K\w+' |
        grep -vx next | sed 's/^/./' >>names
    grep -qx .stdout_fd names
    while read -r name; do
        grep -qwF -- "$name" page || { echo "the page lacks $name" && false; }
    done <names
}

@test "the manual has a row for every option of every bundled plugin" {
    rota plugins --json | jq -r '.[] | "\(.name) \(.options[].name)"' >options
    grep -qx "exec ok-exit" options
    while read -r plugin option; do
        sed -n "/^## $plugin\$/,/^## /p" "$SRCDIR"/docs/{bundled-plugins,events}.md |
            grep -q "^| \`$option\` " ||
            { echo "the manual lacks $option of $plugin" && false; }
    done <options
}
