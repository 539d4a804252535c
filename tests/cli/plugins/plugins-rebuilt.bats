#!/usr/bin/env bats
# A rebuilt plugin gives new runs wholly new code, whatever it has left in the daemon.
# shellcheck disable=SC2154,SC2046

load ../support/control
load ../support/plugins

# Usage: build COMPILER SOURCE OUTPUT [FLAG...]
build() {
    "$1" -shared -fPIC -I"$SRCDIR/core/include" "$SRCDIR/tests/plugins/$2" -o "$3" "${@:4}"
}

# Usage: runs_edition NUMBER MODE [JOB]
runs_edition() {
    rota trigger "${3:-job}" --wait
    [ "$(rota logs "${3:-job}")" = "edition $1" ]
    says ".[0].settings.mode == \"$2\"" status "${3:-job}"
}

# Usage: build_linked FOLDER EDITION
build_linked() {
    mkdir -p "$1"
    build cc linked.c "$1/libprivate.so" -DEDITION="$2"
    build cc linked.c "$1/linked.so" -L"$1" -lprivate -Wl,-rpath,"$PWD/$1"
}

@test "a rebuilt plugin with a GObject type runs in a helper until the daemon restarts" {
    job "plugin: ./p.so"
    build cc gtype.c p.so -DEDITION=1 $(pkg-config --cflags --libs gobject-2.0)
    start_daemon
    runs_edition 1 loop
    build cc gtype.c p.so -DEDITION=2 $(pkg-config --cflags --libs gobject-2.0)
    rota reload
    runs_edition 2 process
    wait_until logged 'plugin "gtype" runs in process mode until the daemon restarts.*libgobject'

    stop_daemon
    start_daemon
    runs_edition 2 loop
}

@test "a rebuilt C++ plugin has its own inline statics" {
    command -v g++ >/dev/null || skip "g++ is not installed"
    job "plugin: ./p.so, mode: thread"
    build g++ statics.cc p.so -DEDITION=1 -std=c++20 -Wl,--as-needed
    start_daemon
    runs_edition 1 thread
    for edition in 2 3; do
        build g++ statics.cc p.so -DEDITION=$edition -std=c++20 -Wl,--as-needed
        rota reload
        runs_edition $edition process
    done
}

@test "a rebuilt private library changes the job, though the plugin's file is the same" {
    job "plugin: lib/linked.so"
    build_linked lib 1
    start_daemon
    runs_edition 1 loop
    for edition in 2 3; do
        build cc linked.c lib/libprivate.so -DEDITION=$edition
        run -0 rota reload
        [ "$output" = "changed: job" ]
        runs_edition $edition process
    done
    says '.[0].changed == []' reload
}

@test "--watch sees a private library being rebuilt" {
    job "plugin: lib/linked.so"
    build_linked lib 1
    start_daemon --watch
    build cc linked.c next.so -DEDITION=2
    mv next.so lib/libprivate.so
    wait_until logged "reloaded: changed job"
    runs_edition 2 process
}

@test "two plugins each get their own library of one name" {
    build_linked a 1
    build_linked b 2
    echo 'jobs: {a: {plugin: a/linked.so}, b: {plugin: b/linked.so}}' >rota.yaml
    start_daemon
    runs_edition 1 loop a
    runs_edition 2 process b
}

@test "a rebuilt plugin that shares nothing with its earlier build keeps its mode" {
    job "plugin: ./p.so"
    touch go
    build cc edition.c p.so -DEDITION=1
    start_daemon
    build cc edition.c p.so -DEDITION=2
    rota reload
    runs_edition 2 loop
}
