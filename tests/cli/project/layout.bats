#!/usr/bin/env bats
# Holds the source tree to what docs/architecture.md says of it.
# shellcheck disable=SC2016 # the backticks are Markdown's

load ../support/common

# The folders of core/, from the top down.
folders() {
    sed -n '/^## The folders/,/^## The way/s/^| `\([a-z]*\)` |.*/\1/p' "$SRCDIR/docs/architecture.md"
}

# Prints each include below a tree's core/ of a folder that is not its own or above it.
includes_from_below() {
    local folder allowed=

    for folder in $(folders); do
        allowed+=${allowed:+|}$folder
        grep -rE --include '*.[ch]' '^#include "[^"]*/' "$1/core/$folder" |
            grep -vE "#include \"($allowed)/" || true
    done
}

@test "the architecture names every folder of core" {
    diff <(folders | sort) <(find "$SRCDIR/core" -mindepth 1 -maxdepth 1 -type d -printf '%f\n' | sort)
}

@test "a folder includes only from those above it" {
    [ -z "$(includes_from_below "$SRCDIR")" ]

    cd "$BATS_TEST_TMPDIR"
    folders | xargs -I{} mkdir -p core/{}
    echo '#include "jobs/jobs.h"' | tee core/store/bad.c >core/web/good.c
    [ "$(includes_from_below .)" = './core/store/bad.c:#include "jobs/jobs.h"' ]
}

@test "every source file opens with a comment that says its job" {
    run -0 find "$SRCDIR/core" "$SRCDIR/plugins" -name '*.[ch]' \
        -exec awk 'FNR == 1 && !/^\/\* ./ { print FILENAME }' {} +
    [ -z "$output" ]
}

# Prints each type that the C files below these folders define more than once.
types_defined_twice() {
    grep -rhoP --include '*.[ch]' '^(typedef .*)?\} \K[A-Z]\w+(?=;$)|^struct \K[A-Z]\w+(?= \{)' "$@" |
        sort | uniq -d
}

@test "no two types have one name" {
    cd "$BATS_TEST_TMPDIR"
    printf '} Twin;\n} Single;\n' >a.c
    printf 'struct Twin {\n' >b.h
    [ "$(types_defined_twice .)" = Twin ]

    run -0 types_defined_twice "$SRCDIR/core" "$SRCDIR/plugins"
    [ -z "$output" ]
}
