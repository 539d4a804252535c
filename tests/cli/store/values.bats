#!/usr/bin/env bats
# Params and results under a daemon, in any store.
# shellcheck disable=SC2016,SC2154

load ../support/store

setup() {
    enter_store_scratch
}

teardown() {
    end_daemon
}

has_checkpoint() {
    rota status "$1" | grep -q ^checkpoint: && await_disk
}

@test "values pass down a chain of commands and plugins in every mode, and nothing else does" {
    write_file 'jobs:' \
        '  a: {params: {region: eu, own: x}, run: "printf \"result %s\\n\" file=$ROTA_DATE.csv other=1 >$ROTA_REPORT"}' \
        '  b: {after: a, mode: thread, plugin: sayer, with: {set: {copy: {result: a.file}},' \
        '      ask: [result.a.other, param.region, above.param.region, leaders, origin.a]}}' \
        '  c: {after: b, mode: process, run: "env | grep -E \"^(ROTA_PARAM|above|V[0-9])\" | sort",' \
        '      env: {V1: {result: a.file}, V2: {result: b.copy}, V3: {param: region}}}'
    start_daemon
    rota trigger a --set region=us --due 2027-01-05 --wait-all
    [ "$(rota logs c | grep '=' | paste -sd ' ')" = "ROTA_PARAM_REGION=us V1=2027-01-05.csv V2=2027-01-05.csv V3=us" ]
    run -0 rota logs b
    output_has "result.a.other is [1]" {param.region,above.param.region,leaders,origin.a}" is [nothing]"
    run -0 rota status c
    output_has "V1: {result: a.file}" "V3: {param: region}"
    restart_daemon
    [ "$(each_run a .results)" = '{"file":"2027-01-05.csv","other":"1"}' ]
}

@test "a run whose values will not do fails by their name, and starts nothing" {
    write_file 'jobs:' \
        '  top: {run: "true"}' \
        '  a: {after: top, params: {p: one}, run: "true"}' \
        '  b: {after: top, params: {p: two}, run: "true"}' \
        '  lacks: {after: a, run: [touch, ran, {result: a.file}]}' \
        '  torn: {after: [a, b], run: [touch, ran, {param: p}]}' \
        '  unfit: {after: a, params: {p: {choices: [three]}}, run: touch ran}'
    start_daemon
    run -1 rota trigger top --wait-all
    [ "$(each_run lacks .message)" = "the result a.file was not set" ]
    [[ $(each_run torn .message) == *'disagree on the param "p": a has "one", and b has "two"' ]]
    [[ $(each_run unfit .message) == 'the param "p" cannot be "one"'* ]]
    [ ! -e ran ]
}

@test "a reload sees a change of params, and a run that waits takes the new default" {
    write_jobs() {
        write_file 'pools: {one: 1}' 'jobs:' \
            '  holder: {pool: one, run: "touch holding; until test -e go; do sleep 0.02; done"}' \
            "  it: {pool: one, params: {$1}, run: 'echo \$ROTA_PARAM_OLD \$ROTA_PARAM_NEW'}"
    }
    write_jobs 'old: a'
    start_daemon
    rota trigger holder
    wait_until test -e holding
    rota trigger it --set old=b
    write_jobs 'old: a, new: {default: c, choices: [c, d]}'
    rota reload
    run -0 rota status it
    output_has "old: a, new: c (one of c, d)"
    touch go
    wait_until runs_are it trigger:ok
    rota logs it | grep -x "b c"
    [ "$(each_run it .params)" = '{"new":"c","old":"b"}' ]
}

@test "results that were set before a checkpoint outlast a crash, in every mode" {
    for mode in loop thread process; do
        write_file 'jobs:' "  $mode: {plugin: sayer, mode: $mode, with: {set: {early: kept}, wait: true}}"
        start_daemon
        rota trigger $mode
        wait_until has_checkpoint $mode
        crash_daemon
        start_daemon
        wait_until logged resumed
        touch succeed
        wait_until runs_are $mode "trigger:interrupted resume:ok"
        [[ $(each_run $mode .results) == *' {"early":"kept","late":"yes"}' ]]
        stop_daemon
    done
}

@test "a plugin's job state is kept only between runs whose options have the same values" {
    for mode in loop process; do
        write_file 'jobs:' "  it: {plugin: sayer, mode: $mode, params: {n: 1}, with: {number: {param: n}}}"
        start_daemon
        for expected in "1, number 1" "2, number 1" "1, number 2"; do
            rota trigger it --wait --set "n=${expected##* }"
            rota logs it | grep -x "use $expected"
        done
        stop_daemon
    done
}

@test "half-done work does not pass to a run that names another result" {
    write_file 'jobs:' \
        '  a: {params: {n: 1}, run: "echo result n=$ROTA_PARAM_N >$ROTA_REPORT"}' \
        '  it: {after: a, plugin: resume, with: {text: {result: a.n}}}'
    start_daemon
    for step in "1 reached 1" "1 reached 2" "2 reached 1"; do
        touch fail
        run -1 rota trigger a --set "n=${step%% *}" --wait-all
        rota logs it | grep -x "${step#* }"
    done
}

@test "reports leave no descriptor open" {
    write_file 'jobs:' '  it: {run: "echo result a=1 >$ROTA_REPORT; echo bad >$ROTA_REPORT"}'
    start_daemon
    pipes() { find "/proc/$daemon/fd" "/proc/$(daemon_pid)/fd" -lname 'pipe:*' -o -lname '/dev/shm/*' | wc -l; }
    before=$(pipes)
    for _ in 1 2 3; do
        run -1 rota trigger it --wait
    done
    [ "$(pipes)" = "$before" ]
}

@test "the report of a run that a crash cut off is removed by the next daemon" {
    write_file "jobs: {a: {run: 'echo \$ROTA_REPORT >path; echo going; exec sleep 600'}}"
    start_daemon
    rota trigger a
    wait_until test -s path
    await_disk
    crash_daemon
    [ -p "$(<path)" ]
    start_daemon
    wait_until runs_are a trigger:interrupted
    [ ! -e "$(dirname "$(<path)")" ]
}

SAVER='plugin: sayer, with: {set: {early: x}, wait: true}'

last_results_are() {
    [ "$(rota history "$1" --json | jq -c '.[0].results')" = "$2" ]
}

@test "a retry has the results that were set before its checkpoint, be that the job's or its own" {
    write_file 'jobs:' "  a: {$SAVER, retry: {attempts: 2, delay: 1ms}}"
    start_daemon
    for due in "" --due=2020-03-02; do
        touch fail succeed
        rota trigger a --wait ${due:+"$due"}
        last_results_are a '{"early":"x","late":"yes"}'
    done
    runs_are a "trigger:failed retry:ok trigger:failed retry:ok"
}

@test "so has a later run that goes on from it, and one that starts afresh has none" {
    write_file 'jobs:' "  a: {$SAVER}"
    start_daemon
    touch fail
    run -1 rota trigger a --wait
    restart_daemon
    touch succeed
    rota trigger a --wait
    last_results_are a '{"early":"x","late":"yes"}'

    rota trigger a
    wait_until has_checkpoint a
    stop_daemon
    write_file 'jobs:' '  a: {plugin: sayer, with: {set: {other: y}}}'
    start_daemon
    wait_until last_results_are a '{"other":"y"}'
}

@test "a run's own checkpoint keeps its results through a restart" {
    write_file 'jobs:' "  a: {$SAVER}"
    start_daemon
    rota trigger a --due 2020-03-02
    wait_until logged "use 1"
    restart_daemon
    touch succeed
    wait_until runs_are a "trigger:interrupted resume:ok"
    last_results_are a '{"early":"x","late":"yes"}'
}

@test "a handler is told the slot and the date of the run that failed" {
    write_file 'jobs:' \
        '  a: {schedule: "0 0 2 * * * 2020", timezone: Asia/Tokyo, run: "true"}' \
        '  b: {after: a, run: "false", on-failure: [page, plugin]}' \
        '  page: {run: "echo $ROTA_FAILED_DUE $ROTA_FAILED_DATE >told"}' \
        '  plugin: {plugin: sayer, mode: process, with: {ask: [failed.due, failed.date]}}'
    start_daemon
    rota trigger a --due 2020-03-02
    wait_until runs_are page failure:ok
    [ "$(cat told)" = "2020-03-01T17:00:00Z 2020-03-02" ]
    wait_until runs_are plugin failure:ok
    run -0 rota logs plugin
    output_has "failed.due is [2020-03-01T17:00:00Z]" "failed.date is [2020-03-02]"
}

@test "env-file is read anew at each run in every mode, and no place shows its secrets" {
    write_file "defaults: {env-file: app.env, run: 'echo \$N \$TOKEN; echo result a=\$TOKEN >\$ROTA_REPORT'}" \
        'jobs: {loop: {mode: loop}, thread: {mode: thread}, process: {mode: process}}'
    start_daemon
    for n in 1 2; do
        printf '%s\n' "N=$n" "TOKEN=LEAK-$n" >app.env
        for job in loop thread process; do
            rota trigger "$job" --wait
            [ "$(rota logs "$job" | head -1)" = "$n ***" ]
        done
    done
    echo 'TOKEN="LEAK' >app.env
    run -1 rota trigger loop --wait
    output_has "env-file: $PWD/app.env:1: a quote"
    [ "$(rota status loop --json | jq -r '.[0].options["env-file"][]')" = "$PWD/app.env" ]
    stop_daemon
    mv log earlier-log
    start_daemon
    run -0 sh -c 'rota status loop --json && rota history --json && cat earlier-log'
    output_lacks LEAK
}
