#!/usr/bin/env bats
# The promise that a plugin or a program built today works with every later librota.

load common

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

@test "a bundled plugin exports its declaration alone, and uses nothing private" {
    for plugin in "$BUILDDIR"/plugins/.libs/*.so; do
        [ "$(nm -D --defined-only "$plugin" | awk '$3 !~ /^_/ { print $3 }')" = rota_plugin ]
        run -0 nm -D --undefined-only "$plugin"
        output_has rota_done@ROTA_1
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
    c++ -std=c++20 -pedantic -Wall -Werror -shared -fPIC -fvisibility=hidden -I"$include" \
        "$SRCDIR/tests/abi/greeter.cc" -o greeter.so "$library"
    echo 'jobs: {it: {plugin: ./greeter.so, mode: process}}' >rota.yaml
    run -0 rota once it
    output_has "hello, C++"
}
