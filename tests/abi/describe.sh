#!/bin/sh
# Prints a description of what librota promises, for abidiff.
# Usage: describe.sh LIBRARY INCLUDE_FOLDER
#
# The library's own debug information would not do. It shows what is behind the opaque handles, and
# lacks the structs that only plugins fill. So this builds a probe from the public headers alone,
# with a variable for each versioned function, each type and each constant.
set -eu

library=$1
include=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

names() {
    sed '/^ *#/d' "$include"/rota/*.h | grep -ow "$1" | sort -u
}

{
    printf '%s\n' '#include <glib.h>' '#define gpointer void *' '#include <rota/rota.h>'
    nm -D --defined-only "$library" |
        sed -n 's/.* \(rota_[a-z0-9_]*\)@@*\(ROTA_[0-9][0-9_]*\)$/__typeof__(\1) *\2_\1;/p'
    names 'Rota[A-Z][A-Za-z]*' | sed 's/.*/& *type_&;/'
    names 'ROTA_PLUGIN_[A-Z_]*' | sed 's/.*/char flag_&[&];/'
} >"$scratch/probe.c"

# Some versions of abidw mix up the typedefs of one type, so the probe has the type itself.
cd "$scratch"
mkdir rota
for header in "$include"/rota/*.h; do
    sed -E 's/^typedef (u?int64_t) (Rota\w+);/#define \2 \1/' "$header" >"rota/${header##*/}"
done

# shellcheck disable=SC2046
gcc -g -shared -fPIC -I. $(pkg-config --cflags glib-2.0) probe.c -o probe.so
abidw --no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed \
    --type-id-style hash probe.so
