#!/usr/bin/env bash
# Builds the fuzz targets with clang and the sanitizers, and runs them one after another.
# Usage: run.sh BUILD_FOLDER SECONDS_EACH [TARGET...]
# $FUZZ_FLAGS is handed to libFuzzer.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
folder=$1 seconds=$2
shift 2
if (($#)); then targets=("$@"); else mapfile -t targets < <(ls "$here/inputs"); fi
read -ra flags <<<"${FUZZ_FLAGS-}"

build() {
    [[ -f Makefile ]] || "$here/../../configure" --quiet CC=clang CFLAGS="-O1 -g -w \
-fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
    make --silent -j"$(nproc)" V=0 LIB_FUZZING_ENGINE=-fsanitize=fuzzer \
        rota-helper rota-supervisor tests/plugins/typed.la "${targets[@]/#/tests/fuzz/}"
} >build.log

# What a run finds stays in corpus/, where the next one goes on from it.
fuzz() {
    local TIMEFORMAT="%0R s, of which %0U+%0S s on a CPU"

    mkdir -p "corpus/$1"
    time "tests/fuzz/$1" -max_total_time="$seconds" -timeout=60 -max_len=10000 \
        -dict="$here/words" -artifact_prefix="$PWD/$1-" -print_final_stats=1 "${flags[@]}" \
        "corpus/$1" "$here/inputs/$1" &>"$1.log"
}

export G_SLICE=always-malloc G_DEBUG=gc-friendly UBSAN_OPTIONS=print_stacktrace=1
mkdir -p "$folder"
cd "$folder"
build

status=0
for target in "${targets[@]}"; do
    if took=$(fuzz "$target" 2>&1); then
        echo "$target: $(awk '/executed_units/ { print $2 }' "$target.log") inputs in $took"
    else
        tail -n 80 "$target.log"
        echo "$target: FAILED after $took; see $PWD/$target.log"
        status=1
    fi
done
exit "$status"
