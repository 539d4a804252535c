#!/usr/bin/env bats
# An installation without its optional parts.
# shellcheck disable=SC2154

load ../support/common

setup() {
    enter_scratch
    use_installed_rota
    cp -R "$BUILDDIR/stage/libdir/" lib
    rm -f lib/rota/{web,postgres}.so lib/rota/plugins/{http,ical,mail}.so
    export LD_LIBRARY_PATH=$PWD/lib
}

# Checks that `check` and `run` refuse the file on standard input, with that message.
refused() {
    cat >rota.yaml
    run -2 rota check
    [ "$output" = "rota.yaml:$1" ]
    run -2 rota run --for 1s
    [ "$output" = "rota.yaml:$1" ]
}

@test "a file that uses the http or the mail plugin is told where to get it" {
    for plugin in http mail; do
        refused "1:20: this rota has no $plugin plugin; install the package rota-curl, or build rota with libcurl" \
            <<<"jobs: {a: {plugin: $plugin}}"
    done
}

@test "a file that uses the ical plugin is told where to get it" {
    refused "1:39: this rota has no ical plugin; install the package rota-ical, or build rota with libical" \
        <<<"jobs: {a: {run: x, schedule: {plugin: ical}}}"
}

@test "a file with web, and --web, are told where to get it" {
    advice="this rota has no web module; install the package rota-web, or build rota with libmicrohttpd"
    refused "1:1: web: $advice" <<<'web: {listen: 0}'
    echo 'jobs: {}' >rota.yaml
    run -1 rota run --for 1s --web 0
    output_has "$advice"
}

@test "a file with cluster is told where to get it" {
    refused "1:1: cluster: this rota has no postgres module; install the package rota-postgres, or build rota with libpq" \
        <<<'cluster: {url: "postgresql:///rota?host=/nonexistent"}'
}

@test "the rest works without them" {
    echo 'jobs: {a: {run: [echo, hello], mode: process}}' >rota.yaml
    run -0 rota once a
    output_has hello
}
