#!/usr/bin/env bats
# contrib/quickstart, in a copy of the tree, with stand-ins for the build and for apt.

load ../support/daemon

# Usage: stand_in PROGRAM. Its script is on standard input.
stand_in() {
    { echo '#!/bin/bash' && cat; } >"bin/$1"
    chmod +x "bin/$1"
}

setup() {
    enter_scratch
    mkdir -p bin build/tests conf contrib tests
    cp "$SRCDIR/contrib/quickstart" contrib
    cp "$SRCDIR/conf/example.yaml" conf
    ln -s "$BUILDDIR/rota" build
    install /dev/null configure
    touch build/Makefile
    for program in make npm apt-get chown; do stand_in "$program" </dev/null; done
    stand_in sudo <<<'"$@"'
    export PATH=$PWD/bin:$PATH ROTA_TEST_SERVERS=$PWD/servers
}

teardown() {
    touch hurry
    [ -z "${quickstart:-}" ] || kill "$quickstart"
    [ ! -f log ] || tail -n 60 log
}

# Usage: make_package NAME PROGRAM
make_package() {
    install -D /dev/null "packages/$1/$2"
    mkdir "packages/$1/DEBIAN"
    printf '%s\n' "Package: $1" 'Version: 1' 'Architecture: all' 'Maintainer: a' 'Description: a' \
        >"packages/$1/DEBIAN/control"
    dpkg-deb --build "packages/$1" >/dev/null 2>&1
}

has_beaten() {
    (($(grep -cE 'heartbeat #[0-9]+ +\| tick' log) >= $1))
}

@test "the example ends green after a checksum that outlasts its ten seconds, and shows the yielding" {
    preload slow-hash
    contrib/quickstart run >log 2>&1 3>&- &
    quickstart=$!
    wait_until has_beaten 12
    touch hurry
    wait "$quickstart"
    quickstart=
    sed -nE '/checksum #[0-9]+ +started/,/checksum #[0-9]+ +ok in/p' log | grep '| tick'
    logged '^checksum +1 +1 +0 +0 +0 '
    run -1 logged 'warning|error'
    [ "$(ls conf/scratch)" = SHA256SUMS ]
}

@test "an example that fails ends, and is a failure" {
    touch conf/scratch
    run -1 timeout 60 contrib/quickstart run
    output_has "exit status 1"
}

@test "the servers that the tests need are unpacked, and only their libraries are installed" {
    command -v dpkg-deb >/dev/null || skip "dpkg-deb is not installed"
    make_package nginx usr/sbin/nginx
    make_package postgresql-15 usr/lib/postgresql/15/bin/initdb
    make_package prometheus usr/bin/promtool
    stand_in apt-get <<END
case \$* in
*--simulate*) printf 'Inst %s (1)\n' libicu72 libnginx-mod-mail ssl-cert nginx postgresql-15 prometheus ;;
install*) printf '%s\n' "\$@" >>"$PWD/installed" ;;
download*) for name in "\${@:3}"; do cp "$PWD/packages/\$name.deb" .; done ;;
esac
END
    # A machine that has none of the programs or folders that the script looks for.
    # shellcheck disable=SC2317
    command() { [ "$2" = apt-get ]; } && compgen() { false; }
    export -f command compgen
    run -0 contrib/quickstart test
    unset -f command compgen

    grep -x libicu72 installed
    run -1 grep -E 'nginx|postgresql|prometheus' installed
    [ "$(find -L servers/bin -type f -printf '%P\n' | sort | xargs)" = "initdb nginx promtool" ]
}
