#!/usr/bin/env bats
# Secrets stay out of what runs print, whoever prints them and however.
# shellcheck disable=SC2016 # the variables in a job are for its own shell

load control

@test "a secret is masked when it is trimmed, and so is each line of one with several" {
    printf '  LEAK-padded \n' >padded
    printf '{\r\n  "key":   "LEAK-1",\r\nLEAK-2\n}\n' >lines
    cat >rota.yaml <<'END'
jobs:
  it:
    run: echo $A; echo "$B" | sed -n 3p; echo $(echo "$B" | sed -n 2p | tr -d '\r'); echo "$B"; echo '{}'
    env: {A: {file: padded}, B: {file: lines}}
END
    run -0 --separate-stderr rota once it
    [ "$output" = $'***\n***\n***\n***\n{}' ]
}

@test "each line of a large secret is masked" {
    seq -f 'LEAK-%g' 5000 >key
    echo 'jobs: {it: {run: "sort -r; echo LEAK-0", stdin: {file: key}}}' >rota.yaml
    run -0 --separate-stderr rota once it
    [ "$(uniq <<<"$output")" = $'***\nLEAK-0' ]
}

@test "an {env:} secret is masked in every job's output and message, even after a reload drops it" {
    export TOKEN=LEAK-env
    others=('jobs:' '  prints: {run: "echo [$TOKEN]"}' '  fails: {run: [LEAK-env]}')
    printf '%s\n' "${others[@]}" '  owner: {run: "true", env: {A: {env: TOKEN}}}' >rota.yaml
    run -0 --separate-stderr rota once prints
    [ "$output" = '[***]' ]

    start_daemon
    printf '%s\n' "${others[@]}" >rota.yaml
    rota reload
    rota trigger prints --wait
    run -1 rota trigger fails --wait
    says '.[0].output | startswith("[***]")' logs prints
    says '.[0].message | contains("\"***\"")' history fails
    stop_daemon
    run ! logged LEAK
}

@test "the database's password is masked in every job's output" {
    export PGPASSWORD=LEAK-3
    cat >rota.yaml <<'END'
cluster: {url: "postgresql://me:LEAK%2F1@/rota?host=/nowhere&sslpassword=LEAK-2"}
jobs: {it: {run: "echo LEAK%2F1 LEAK/1 LEAK-2 $PGPASSWORD me"}}
END
    run -0 --separate-stderr rota once it
    [ "$output" = '*** *** *** *** me' ]
}
