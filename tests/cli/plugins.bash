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
