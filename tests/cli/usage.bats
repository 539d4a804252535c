#!/usr/bin/env bats
# The command line as a whole: help, the version, and mistakes.

load common

setup() {
    enter_scratch
}

@test "--version prints the version" {
    run -0 rota --version
    [[ $output =~ ^rota\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "--help goes to standard output, and no command at all is bad usage" {
    run -0 --separate-stderr rota --help
    output_has "Usage: rota COMMAND"
    run -2 --separate-stderr rota
    [ -z "$output" ]
}

@test "output that cannot be written is a failure" {
    run -1 bash -c 'rota --help >/dev/full'
    output_has "cannot write the output: No space left on device"
}
