#!/usr/bin/env bats
# The promise that a plugin or a program built today works with every later librota.

load ../support/common

setup() {
    enter_scratch
    include=$SRCDIR/core/include
    library=$BUILDDIR/.libs/librota.so
    read -ra glib < <(pkg-config --cflags glib-2.0)
}

need() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

exported() {
    nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }'
}

# Usage: compare_abi INCLUDE_FOLDER
compare_abi() {
    "$SRCDIR/tests/abi/describe.sh" "$library" "$1" >now.abi &&
        abidiff --harmless "$SRCDIR/tests/abi/librota.abi" now.abi
}

need_abidiff() {
    need abidiff
    need gcc
    [ "$(getconf LONG_BIT)" = 64 ] || skip "the description is of 64-bit machines"
}

@test "the headers, the version script and the library name the same functions" {
    cc -E -P -I"$include" "${glib[@]}" "$include/rota/rota.h" >headers
    grep -oP '\brota_\w+(?=\()' headers | sort -u >mentioned
    grep -oP '^static inline .*?\K\brota_\w+(?=\()' headers | sort -u >inline
    comm -23 mentioned inline >declared
    grep -qx rota_done declared
    grep -oP '^ +\Krota_\w+(?=;)' "$SRCDIR/core/librota.map" | sort | diff declared -
    exported | grep -oP '^\w+(?=@@ROTA_\d)' | sort | diff declared -
}

@test "every other exported name is marked private" {
    run -1 grep -vP '^rota_\w+@@ROTA_([\d_]+|PRIVATE)$|^__odr_asan' <(exported)
}

@test "a plugin's own function is called, even if the daemon has one of that name" {
    cc -shared -fPIC -x c - -I"$include" -o namesake.so <<'END'
#include <rota/plugin.h>
const char *store_id(void) { return "my store"; }
const char *json_begin(void) { return "my JSON"; }
static RotaStep start(RotaRun *run)
{
    rota_log(run, ROTA_LOG_INFO, "%s, %s", store_id(), json_begin());
    return rota_done(run);
}
ROTA_PLUGIN(.name = "namesake", .start = start);
END
    echo 'jobs: {it: {plugin: ./namesake.so}}' >rota.yaml
    run -0 rota once it
    output_has "my store, my JSON"
}

@test "a plugin whose options end before .hidden, as in the first release, loads and runs" {
    mkdir rota
    sed '/ bool hidden;/d' "$include/rota/plugin.h" >rota/plugin.h
    run ! cmp -s "$include/rota/plugin.h" rota/plugin.h
    cc -shared -fPIC -x c - -I. -o old.so <<'END'
#include <rota/plugin.h>
static const RotaOption options[] = { { .name = "a" }, { .name = "b", .fallback = "two" }, { 0 } };
static RotaStep start(RotaRun *run)
{
    rota_log(run, ROTA_LOG_INFO, "%s, %s", rota_option_string(run, "a"), rota_option_string(run, "b"));
    return rota_done(run);
}
ROTA_PLUGIN(.name = "old", .options = options, .start = start);
END
    echo 'jobs: {it: {plugin: ./old.so, with: {a: one}}}' >rota.yaml
    run -0 rota once it
    output_has "one, two"
    rota plugins ./old.so --json | jq_holds '[.[0].options[].hidden] == [false, false]'
}

@test "a module finds each of the daemon's functions that it calls" {
    mapfile -t modules < <(find "$BUILDDIR/.libs" -name web.so -o -name postgres.so)
    ((${#modules[@]})) || skip "no module is built"
    nm --defined-only --extern-only --format=just-symbols "$BUILDDIR/.libs/libdaemon.a" >daemon
    grep -qx store_open daemon
    nm -D --undefined-only --format=just-symbols "${modules[@]}" >called
    echo "any name below was not given its alias by core/Makefile-core.am"
    run -1 grep -Fxf <(grep '^[a-z]' daemon) called
}

@test "a bundled plugin exports its declaration alone, and uses nothing private" {
    for plugin in "$BUILDDIR"/plugins/.libs/*.so; do
        [ "$(nm -D --defined-only "$plugin" | awk '$3 !~ /^_/ { print $3 }')" = rota_plugin ]
        run -0 nm -D --undefined-only "$plugin"
        output_has @ROTA_1
        output_lacks ROTA_PRIVATE
    done
}

@test "the ABI is as described; after an addition, run make update-abi" {
    need_abidiff
    compare_abi "$include"
}

@test "the comparison notices a change to a struct, a signature or a constant" {
    need_abidiff
    notices() {
        rm -rf changed && cp -r --no-preserve=mode "$include" changed
        sed -i "$1" changed/rota/plugin.h
        run ! compare_abi changed
        output_has "Variables changes summary" "$2"
    }
    notices 's/RotaStepFunc check;/RotaStepFunc stop;/; t; s/RotaStepFunc stop; /RotaStepFunc check;/' RotaPlugin
    notices 's/bool required;/int required;/' RotaOption
    notices 's/int nice; /long nice;/' RotaSpawn
    notices 's/^int64_t rota_option_int/int rota_option_int/' rota_option_int
    notices 's/ROTA_LOG_DEBUG,/ROTA_LOG_TRACE, &/' RotaLogLevel
    notices 's/BLOCKS = 1 << 0/BLOCKS = 1 << 2/' ROTA_PLUGIN_BLOCKS
}

@test "each header compiles alone as C99, and plugin.h without GLib" {
    strict=(-std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only -I"$include" -x c -)
    cc "${strict[@]}" <<<'#include <rota/plugin.h>'
    cc "${glib[@]/#-I/-isystem}" "${strict[@]}" <<<'#include <rota/rota.h>'
}

@test "each header compiles alone as C++20" {
    need c++
    strict=(-std=c++20 -pedantic -Wall -Wextra -Werror -fsyntax-only -I"$include" -x c++ -)
    c++ "${strict[@]}" <<<'#include <rota/plugin.h>'
    c++ "${glib[@]/#-I/-isystem}" "${strict[@]}" <<<'#include <rota/rota.h>'
}

@test "a plugin in C++ runs" {
    need c++
    c++ -std=c++20 -pedantic -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden -I"$include" \
        "$SRCDIR/tests/abi/greeter.cc" -o greeter.so "$library"
    echo 'jobs: {it: {plugin: ./greeter.so, mode: process}}' >rota.yaml
    run -0 rota once it
    output_has "hello, C++"
}
