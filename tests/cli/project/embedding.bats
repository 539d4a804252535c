#!/usr/bin/env bats
# librota as another program sees it: the installed header, the examples and the manual.

load ../support/common

setup() {
    enter_scratch
    use_installed_rota
}

# Builds ./program from a source file, as the manual says to.
build() {
    local command flags
    read -ra command <<<"${CC:-cc} ${CFLAGS:-}"
    read -ra flags < <(pkg-config --cflags --libs rota)
    "${command[@]}" -Wall -Wextra -Wno-unused-parameter -Werror "$1" -o program "${flags[@]}"
}

@test "the example runs a task, a timer and a calendar in its own main loop" {
    build "$SRCDIR/contrib/examples/embed.c"
    run -0 ./program
    output_has "timer: the search is at"
    [[ $(grep -c '^calendar: a new second' <<<"$output") == 2 ]]
    [[ ${lines[-1]} =~ ^the\ search\ has\ ended\ with\ [1-9][0-9]*\ primes$ ]]
}

@test "each program in the guide builds and prints what the guide says" {
    awk '/^```c$/ { file = ++n ".c"; next } /^```text$/ { file = n ".out"; next }
         /^```/ { file = "" } file { print > file }' "$SRCDIR/docs/embedding.md"
    for source in *.c; do
        build "$source"
        ./program | diff "${source%.c}.out" -
    done
}

@test "the man page describes every function of the header" {
    run -0 grep -oP '\brota_\w+(?=\()' "$SRCDIR/core/include/rota/rota.h"
    ((${#lines[@]} > 50))
    for name in "${lines[@]}"; do
        grep -qF "*$name*(" "$SRCDIR/docs/librota.3.scd" || { echo "missing: $name" && false; }
    done
}
