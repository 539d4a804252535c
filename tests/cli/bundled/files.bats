#!/usr/bin/env bats
# That the files plugin starts a job once for each whole file, whatever happens to its folder.
# shellcheck disable=SC2016,SC2154

load ../support/store

setup() {
    enter_store_scratch
    mkdir in
    touch seen
}

teardown() {
    end_daemon
}

# Usage: watch_for OPTIONS [LINE]... The job notes each file's name and contents.
watch_for() {
    write_file "${@:2}" jobs: '  a:' "    events: {plugin: files, with: {dir: in, settle: 50ms, $1}}" \
        '    run: [sh, -c, '\''echo "${0##*/}:$(cat "$0")" >>seen'\'', {param: path}]'
}

seen_is() {
    [ "$(xargs <seen)" = "$*" ]
}

# Usage: mark NAME. A file that comes after it has had its run, so the watcher has seen all before.
mark() {
    echo >"in/$1"
    wait_until grep -q "^$1:" seen
}

@test "only regular files that match count, oldest first, and a replaced one counts again" {
    watch_for 'match: ["*.csv", "m?"]'
    echo 1 >in/b.csv
    echo 2 >in/a.csv
    touch -d yesterday in/b.csv
    start_daemon
    wait_until has_lines seen 2
    echo 3 | tee in/c.txt in/.hidden.csv outside
    ln -s ../outside in/link.csv
    mkdir in/folder.csv
    mkfifo in/pipe.csv
    mv outside in/moved.csv
    chmod 600 in/a.csv
    mark m1
    echo 4 >in/a.csv
    mark m2
    cp -p in/b.csv copy
    mv copy in/b.csv
    mark m3
    seen_is b.csv:1 a.csv:2 moved.csv:3 m1: a.csv:4 m2: b.csv:1 m3:
}

@test "a file that is open for writing is not started, even if it was so before the daemon" {
    watch_for 'rescan: 100ms'
    exec 7>in/early
    echo -n half >&7
    start_daemon 7>&-
    exec 8>in/late
    echo -n half >&8
    : >>in/late
    mark m1
    mark m2
    echo 'done' >&7
    exec 7>&-
    mark m3
    exec 8>&-
    wait_until seen_is m1: m2: early:halfdone m3: late:half
}

@test "a run is skipped if its file has changed while it waited, and started if that is missing" {
    watch_for ''
    start_daemon
    rota pause a
    echo old | tee in/gone in/replaced in/reopened in/same
    touch -d @1000000000.000000005 in/same
    waiting_are() { [ "$(status_of a '.runs | length')" -ge "$1" ]; }
    wait_until waiting_are 4
    rm in/gone
    echo new >other
    mv other in/replaced
    exec 7>in/reopened
    echo -n half >&7
    rota resume a
    mark m1
    echo "done" >&7
    exec 7>&-
    wait_until seen_is gone: same:old replaced:new m1: reopened:halfdone
    [ "$(rota history a --json | grep -c 'its file has changed since')" = 2 ]
}

@test "a retry whose file has changed ends as a failure, of which the handler hears" {
    write_file jobs: '  page: {run: touch paged}' '  a:' '    on-failure: page' \
        '    events: {plugin: files, with: {dir: in, settle: 50ms}}' '    retry: {attempts: 3, delay: 1ms}' \
        '    run: [sh, -c, '\''test -s "$0" && exit; echo mark >>"$0"; echo ran >>seen; false'\'', {param: path}]'
    start_daemon
    touch in/file
    wait_until test -e paged
    wait_until logged ' a .* ok in'
    logged 'it failed, and its file has changed since'
    seen_is ran
}

@test "a follower leaves a version alone that came while its leader ran" {
    mkdir done/
    write_file jobs: '  move: {after: a, run: [mv, {param: path}, done/]}' '  a:' \
        '    events: {plugin: files, with: {dir: in, settle: 50ms}}' \
        '    run: cat "$ROTA_PARAM_PATH" >>seen; until test -e go; do sleep 0.01; done'
    start_daemon
    echo 1 >in/file
    wait_until seen_is 1
    echo 2 >new
    touch -r in/file new
    mv new in/file
    touch go
    wait_until test -e done/file
    seen_is 1 2
}

@test "a deferred run does not go on with a file that was rewritten" {
    write_file jobs: '  a:' '    overlap: allow' '    events: {plugin: files, with: {dir: in, settle: 50ms}}' \
        '    run: |' '      test "$ROTA_ATTEMPT" = 1 || exec cat "$ROTA_PARAM_PATH" >>seen' \
        '      grep -q more "$ROTA_PARAM_PATH" && exit' '      echo more >>"$ROTA_PARAM_PATH"' \
        '      case $ROTA_PARAM_PATH in *saves) echo checkpoint half >>"$ROTA_REPORT"; esac' \
        '      echo defer 1ms >>"$ROTA_REPORT"'
    start_daemon
    echo 1 | tee in/plain in/saves
    wait_until logged 'skipped .*its file has changed since'
    wait_until logged 'failed .*its file was rewritten before it was done'
    [ ! -s seen ]
}

@test "a trigger for another file is not taken for the event that has failed" {
    write_file jobs: '  a:' '    events: {plugin: files, with: {dir: in, settle: 50ms}}' \
        '    run: [grep, good, {param: path}]'
    start_daemon
    echo bad >in/file
    wait_until logged 'a .* failed'
    echo good >other
    rota trigger a --set path=other --wait
    [ "$(each_run a '.params | keys | join(",")')" = 'file_version,path path' ]
    run ! rota trigger a --wait
}

@test "a file that is written again with its old size and time counts again" {
    watch_for ''
    start_daemon
    for text in 1 2; do
        echo "$text" >source
        touch -d 2020-01-01 source
        cp -p source in/file
        wait_until has_lines seen "$text"
    done
    chmod 600 in/file
    : >>in/file
    mark m1
    seen_is file:1 file:2 m1:
}

@test "a file that is still there is not repeated, after its key has expired" {
    watch_for '' 'history: {age: 1s}'
    start_daemon
    mark m1
    stop_daemon
    sqlite3 state/state.db 'DELETE FROM keys'
    echo down >in/meanwhile
    start_daemon
    wait_until has_lines seen 2
    mark m2
    seen_is m1: meanwhile:down m2:
}

@test "a folder that is removed, moved away or swapped is followed at its path" {
    watch_for ''
    start_daemon
    mark m1
    rm -r in
    mkdir in
    mark m2
    mv in away
    mv away in
    mark m3
    mkdir other
    echo 1 >other/old
    mv in away
    mv other in
    wait_until seen_is m1: m2: m3: old:1
    [ "$(status_of a .watcher)" = watching ]
}

@test "a name of any bytes reaches the job whole, through the store" {
    names=($'new\nline' $'caf\xe9' $'\xff\xfe' $'\xf4\x8f\xbc\xa9' $'-rf $(x) "q" \\' 'ünï')
    write_file jobs: '  a: {events: {plugin: files, with: {dir: in, settle: 1ms}}, run: "true"}' \
        '  b: {after: a, run: [rm, {param: path}]}'
    start_daemon
    rota pause a
    touch "${names[@]/#/in/}"
    has_six() { [ "$(status_of a '.runs | length')" = 6 ]; }
    wait_until has_six
    restart_daemon
    rota resume a
    wait_until rmdir in
}

@test "more files at once than inotify or the job's queue holds each get one run" {
    count=${ROTA_TEST_FILES:-1100}
    write_file "history: {runs: $((2 * count))}" jobs: \
        '  a: {events: {plugin: files, with: {dir: in, match: "*.csv", settle: 1ms}}, plugin: sayer}'
    start_daemon
    rota pause a
    freeze "$(daemon_pid)"
    touch in/x in/y
    python3 -c 'import os, sys
files = [os.open("in/" + name, os.O_WRONLY) for name in "xy"]
for i in range(int(open("/proc/sys/fs/inotify/max_queued_events").read())):
    os.write(files[i % 2], b".")'
    seq -f 'in/%g.csv' "$count" | xargs touch
    kill -CONT "$(daemon_pid)"
    is_full() { [ "$(status_of a '"\(.watcher) \(.runs | length)"')" = 'full 1000' ]; }
    wait_until is_full
    rota resume a
    has_all() { (($(grep -c ' ok in ' log) >= count)); }
    wait_until has_all
    [ "$(each_run a .params.path | xargs basename -a | sort -n)" = "$(seq -f %g.csv "$count")" ]
}

@test "a folder that was never there fails the job, and rota check refuses a pattern with a path" {
    watch_for ''
    rmdir in
    start_daemon
    wait_until runs_are a event:failed
    [[ $(status_of a .watcher_error) == *"cannot watch $PWD/in: No such file or directory" ]]
    watch_for 'match: sub/*.csv'
    run -2 rota check
    output_has 'rota.yaml:3:' 'match: a pattern is for one name'
}
