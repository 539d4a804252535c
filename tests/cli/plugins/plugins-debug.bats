#!/usr/bin/env bats
# Plugins under gdb and valgrind, in rota once and in the daemon.
# shellcheck disable=SC2154,SC2016
# shellcheck disable=SC2034 # daemon.bash reads $daemon

load ../support/control
load ../support/plugins

# Neither a debugger nor valgrind gets on with a sanitizer's runtime.
need_tool() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
    [[ $CFLAGS != *-fsanitize* ]] || skip "rota is built with a sanitizer"
}

# Usage: attach COMMAND. Has gdb attach to the daemon, do that, and leave.
attach() {
    DEBUGINFOD_URLS='' run timeout -s KILL 60 gdb -nx -batch -p "$(daemon_pid)" -ex "$1"
    [[ $output != *"ptrace: Operation not permitted"* ]] || skip "gdb may not attach here"
    ((status == 0))
}

@test "gdb stops in a step, and shows its source and variables" {
    need_tool gdb
    build_count -g
    for mode in loop thread; do
        job "plugin: ./count.so, mode: $mode, with: {limit: 100}"
        DEBUGINFOD_URLS='' run -0 gdb -nx -batch -ex 'set breakpoint pending on' -ex 'tbreak count' \
            -ex run -ex 'next 2' -ex 'print limit' -ex continue --args rota once job
        output_has "at count.c:" '$1 = 100' "the sum is 4950" "exited normally"
    done
}

@test "valgrind finds a plugin's leak by its line, and none of rota's" {
    need_tool valgrind
    valgrind=(valgrind -q --leak-check=full --show-leak-kinds=definite
        --errors-for-leak-kinds=definite --error-exitcode=9)
    job "plugin: ./count.so"
    build_count -g
    run -0 "${valgrind[@]}" rota once job
    sed -i 's/return rota_done/if (malloc(77)) &/' count.c
    build_count -g -include stdlib.h
    run -9 "${valgrind[@]}" rota once job
    output_has "77 bytes in 1 blocks are definitely lost" "count (count.c:"
}

@test "gdb attaches to a daemon, and has its plugins' symbols" {
    need_tool gdb
    build_count -g
    job "plugin: ./count.so"
    start_daemon
    attach 'info line count'
    output_has 'of "count.c" starts at address'
}

@test "gdb is not sent to a descriptor that a replaced plugin once had" {
    need_tool gdb
    build_count -g
    job "plugin: ./count.so"
    start_daemon
    for level in 1 2 3; do
        build_count -g "-O$level" -frecord-gcc-switches
        rota reload
    done
    attach 'info sharedlibrary /proc/'
    grep -oE '/proc/[0-9]+/fd/[./]*[0-9]+$' <<<"$output" | xargs readlink >opened
    [ "$(cat opened)" = "/memfd:count.so (deleted)" ]
}

@test "valgrind finds a plugin's leak by its line in the daemon, which leaves no file behind" {
    need_tool valgrind
    sed 's/return rota_done/if (malloc(77)) &/' "$SRCDIR/tests/plugins/count.c" >count.c
    build_count -g -include stdlib.h
    job "plugin: ./count.so, at: startup"
    mkdir tmp
    TMPDIR=$PWD/tmp valgrind -q --leak-check=full --trace-children=yes \
        --trace-children-skip='*/rota-helper' rota run >log 2>&1 3>&- &
    daemon=$!
    wait_until logged "job.* ok in"
    stop_daemon
    logged "77 bytes in 1 blocks are definitely lost"
    logged "count \(count.c:"
    rmdir tmp
}
