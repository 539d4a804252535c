#!/usr/bin/env bats
# The command line as a whole: help, the version, and mistakes.

load ../support/common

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

@test "a flag's value may follow it in the same word" {
    for count in -n2 -n=2 --count=2 '-n 2' '--count 2'; do
        # shellcheck disable=SC2086
        run -0 rota $count next @daily
        ((${#lines[@]} == 2))
    done
    echo 'jobs: {-x: {run: echo hello}}' >other.yaml
    run -0 rota once -fother.yaml -- -x
    output_has hello
}

@test "a value that is missing or empty is refused, and no default takes its place" {
    echo 'jobs: {a: {run: "true"}}' >rota.yaml
    run -2 rota check -f
    output_has "-f needs a value: -f FILE"
    run -2 rota check -f ''
    output_has "-f needs a value"
    run -2 rota pause a --state=
    output_has "--state needs a value: --state DIR"
    run -2 rota run --for 0 --state --watch
    output_has "--state needs a value"
}

@test "a switch takes no value, and a long name needs both dashes" {
    run -2 rota trigger a --wait=no
    output_has "--wait takes no value"
    run -2 rota logs a -follow
    output_has "did you mean --follow?"
    run -2 rota next @daily -from=2030-01-01
    output_has "did you mean --from?"
    run -2 rota once a -verbose
    output_has "did you mean --verbose?"
}

@test "logs -f points to --follow" {
    run -2 rota logs -f backup
    output_has "not for --follow"
    run -2 rota logs backup -f
    output_has "not for --follow"
}

@test "a job's name in place of the file is told from a file" {
    for command in check agenda; do
        run -2 rota $command backup
        output_has "$command takes a YAML file, and not a job"
    done
    printf '#!/bin/sh\ntar -c .\n' >backup
    chmod +x backup
    run -2 rota run backup
    output_has "did you mean \`rota once backup\`?"
    run -2 rota run .
    output_has "it is a folder"
}

@test "rota.yml is pointed out when there is no rota.yaml" {
    touch rota.yml
    run -2 rota check
    output_has "rename rota.yml"
}
