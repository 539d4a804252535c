#!/usr/bin/env bats
# That a trigger which comes again with its key starts nothing, in any store that lasts.
# shellcheck disable=SC2154

load ../support/store

HOLD='until [ -e go ]; do sleep 0.02; done'

setup() {
    enter_store_scratch
}

teardown() {
    touch go
    end_daemon
}

# Usage: ask JOB KEY [FLAG]... Prints the outcome and the run's id.
ask() {
    rota trigger "$1" --key "$2" "${@:3}" --json | jq -r '.[0] | "\(.outcome) \(.id)"'
}

@test "a key gets its run while that runs or waits, and after a crash" {
    write_file jobs: "  a: {overlap: queue, run: '$HOLD'}" '  b: {run: "true"}'
    start_daemon
    first=$(ask a one)
    second=$(ask a two)
    [[ $first == started* && $second == queued* ]]
    [ "$(ask a one)" = "repeated ${first#* }" ]
    [ "$(ask a two)" = "repeated ${second#* }" ]
    other=$(ask b one)
    [[ $other == started* ]]
    crash_daemon
    start_daemon
    [ "$(ask a two)" = "repeated ${second#* }" ]
    [ "$(ask b one)" = "repeated ${other#* }" ]
}

@test "a key outlasts its run's record" {
    write_file 'history: {runs: 1}' jobs: '  a: {overlap: allow, run: "true"}'
    start_daemon
    first=$(ask a one --wait)
    rota trigger a --wait
    rota trigger a --wait
    restart_daemon
    runs_are a trigger:ok
    [ "$(ask a one)" = "repeated ${first#* }" ]
}

@test "requests that come together with one key get one run" {
    write_file jobs: '  a: {overlap: allow, every: 1000h, run: "true"}'
    start_daemon
    slot=$(rota backfill a --from 2020-01-01 --until 2020-12-31 --dry-run --json | jq -r '.[0].first')
    askers=()
    for i in {1..6}; do
        ask a same --due "$slot" >"answer-$i" &
        askers+=($!)
    done
    wait "${askers[@]}"
    [ "$(cut -d ' ' -f 2 answer-* | sort -u | wc -l)" = 1 ]
    [ "$(cat answer-* | grep -c repeated)" = 5 ]
}

@test "a request that is skipped or refused does not use its key up" {
    write_file jobs: "  a: {run: '$HOLD'}"
    start_daemon
    rota trigger a
    [[ $(ask a one) == skipped* ]]
    run -2 rota trigger a --key one --set region=us
    run -2 rota trigger a --key "$(printf '%0257d' 0)"
    output_has "at most 256"
    touch go
    wait_until runs_are a "trigger:ok trigger:skipped"
    [[ $(ask a one) == started* ]]
}

keeps_no_key() {
    rota trigger a --wait >/dev/null
    if is_on_postgres; then
        [ "$(sql 'SELECT count(*) FROM rota_keys')" = 0 ]
    else
        [ "$(sqlite3 -cmd '.timeout 10000' state/state.db 'SELECT count(*) FROM keys')" = 0 ]
    fi
}

@test "a key is forgotten after history.age" {
    write_file 'history: {age: 1s}' jobs: '  a: {overlap: allow, run: "true"}'
    [ -z "${STORE:-}" ] || sed -i 's|"postgresql://"|&, lease: 4s|' rota.yaml
    start_daemon
    ask a one
    wait_until keeps_no_key
    [[ $(ask a one) == started* ]]
}

@test "a key that comes again with another slot or other params fails, and starts nothing" {
    write_file jobs: '  a: {params: {p: x, q: x}, run: "true"}'
    start_daemon
    first=$(ask a one --due 2020-03-02 --set p=1 --set q=2 --wait)
    restart_daemon
    [ "$(ask a one --set q=2 --set p=1 --due 2020-03-02T00:00:00Z)" = "repeated ${first#* }" ]
    run -2 rota trigger a --key one --due 2020-03-03 --set p=1 --set q=2 --wait
    output_has "was used for run ${first#* }" differ
    run -2 rota trigger a --key one --due 2020-03-02 --set p=2 --set q=1
    run -2 rota trigger a --key one --set p=1 --set q=2
    runs_are a trigger:ok
}
