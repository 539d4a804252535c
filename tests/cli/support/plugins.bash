# What the tests that build plugins share.

job() {
    echo "jobs: {job: {$1}}" >rota.yaml
}

build_count() {
    use_installed_rota
    [ -e count.c ] || cp "$SRCDIR/tests/plugins/count.c" .
    # shellcheck disable=SC2046
    cc -shared -fPIC "$@" count.c -o count.so $(pkg-config --cflags --libs rota)
}

# Usage: build_crasher EDITION. Its crashes then leave no core, and no sanitizer reports them.
build_crasher() {
    ulimit -c 0
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:handle_segv=0 TSAN_OPTIONS=${TSAN_OPTIONS:-}:handle_segv=0
    cc -shared -fPIC -DEDITION="$1" -I"$SRCDIR/core/include" "$SRCDIR/tests/plugins/crasher.c" \
        -o crasher.so
}
