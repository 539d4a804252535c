#!/usr/bin/env bats
# What holds when the daemon is replaced: by `rota restart`, or after a crash.
# shellcheck disable=SC2016,SC2154 # a job's variables are for its shell, and $daemon is loaded

load ../support/store

# `. ./await NAME` in a command waits for a file of that name.
setup() {
    enter_store_scratch
    echo 'until [ -e "$1" ] || [ -e over ] || [ ! -e await ]; do sleep 0.02; done' >await
}

teardown() {
    touch over
    end_daemon
}

replace_both_ways() {
    rota restart
    kill_daemon
}

printed() {
    [ "$(rota logs "$1" | xargs)" = "$2" ]
}

# Runs a command while no daemon can act, and then has another take over.
between_daemons() {
    freeze "$(daemon_pid)"
    "$@"
    kill_daemon
}

end_command() {
    touch "$1"
    wait_until is_gone "$(<pid)"
}

@test "a command goes on in every mode, with all of its output, its result and its status" {
    script='echo start >>$ROTA_JOB; echo one; printf tw; echo result a=1 >$ROTA_REPORT; . ./await go; echo o; exit 3'
    write_file "defaults: {run: '$script'}" \
        'jobs: {loop: {}, thread: {mode: thread}, process: {mode: process}}'
    start_daemon
    for job in loop thread process; do
        rota trigger $job
        wait_until printed $job "one tw"
    done
    replace_both_ways
    touch go
    for job in loop thread process; do
        wait_until runs_are $job trigger:failed
        [ "$(each_run $job '.message + .results.a')" = "exit status 31" ]
        printed $job "one two"
        [ "$(<$job)" = start ]
        wait_until logged "$job #[0-9]+ +\| two$"
    done
}

@test "a run that ends between two daemons has its true end, and sets off its follower once" {
    write_file 'jobs:' '  a: {run: "echo $$ >pid; . ./await go; echo last"}' \
        '  b: {after: a, run: "echo ran >>b"}'
    start_daemon
    rota trigger a
    wait_until test -s pid
    end_and_linger() {
        end_command go
        ended=$(date +%s.%N)
        sleep 1.5
    }
    between_daemons end_and_linger
    wait_until runs_are b after:ok
    printed a "last exit status 0"
    finished=$(date -d "$(each_run a .finished)" +%s.%N)
    jq -en "$finished < $ended + 1"
    replace_both_ways
    runs_are a trigger:ok
    runs_are b after:ok
    [ "$(<b)" = ran ]
}

@test "a background child's output is still logged and kept, and a secret stays masked" {
    echo hunter2-and-more >secret
    write_file 'jobs:' '  a:' '    env: {KEY: {file: secret}}' \
        '    run: echo early; (printf %.7s $KEY; . ./await go; echo -and-more late) &'
    start_daemon
    rota trigger a --wait
    echo other >secret
    replace_both_ways
    touch go
    wait_until logged 'a #[0-9]+ +\| \*+ late$'
    has_all() { rota logs a | xargs | grep -qxE 'early exit status 0 \*+ late'; }
    wait_until has_all
    run ! logged hunter2
}

@test "a timeout holds across a restart, and while the daemon is frozen" {
    write_file 'jobs: {a: {timeout: 4s, run: "echo $$ >pid; . ./await never"}}'
    start_daemon
    rota trigger a
    wait_until test -s pid
    sed -i 's/4s/1h/' rota.yaml
    rota restart
    between_daemons wait_until is_gone "$(<pid)"
    wait_until runs_are a trigger:timeout
    [ "$(each_run a .message)" = "timed out after 4s" ]
}

@test "pools and overlap hold, and waiting runs keep their places" {
    write_file 'pools: {one: 1}' 'jobs:' '  a: {pool: one, run: "touch began; . ./await go; touch ended"}' \
        '  b: {pool: one, run: "test -e ended"}'
    start_daemon
    rota trigger a
    wait_until test -e began
    rota trigger b
    replace_both_ways
    run -1 rota trigger a
    output_has "has not ended"
    touch go
    wait_until runs_are b trigger:ok
}

@test "an adopted run can be cancelled, and a cancel that has begun is carried through" {
    write_file 'defaults: {grace: 1h, retry: {attempts: 2, delay: 0}}' 'jobs:' \
        '  a: {run: "touch a; . ./await never"}' \
        '  slow: {run: "trap \"touch told; . ./await go; exit\" TERM; touch slow; . ./await never"}'
    start_daemon
    rota trigger a
    rota trigger slow
    wait_until test -e a -a -e slow
    rota cancel slow
    wait_until test -e told
    replace_both_ways
    rota cancel a
    touch go
    wait_until runs_are a trigger:cancelled
    wait_until runs_are slow trigger:cancelled
}

@test "a run whose job has left the file is shown, and keeps its pool, its handler and its caller" {
    others=('  other: {pool: one, run: "test -e ended"}' '  alert: {run: "true"}')
    write_file 'pools: {one: 1}' jobs: "${others[@]}" \
        '  a: {pool: one, on-failure: alert, run: "touch began; . ./await go; touch ended; echo end; false"}'
    start_daemon
    rota trigger a --wait >answer 3>&- &
    wait_until test -e began
    write_file 'pools: {one: 1}' jobs: "${others[@]}"
    replace_both_ways
    is_removed() { [ "$(status_of a .state)" = removed ]; }
    wait_until is_removed
    rota status a
    rota trigger other
    touch go
    wait $! || true
    grep -q "failed .*: exit status 1" answer
    wait_until runs_are other trigger:ok
    wait_until runs_are alert failure:ok
    printed a end
}

@test "a crash puts no edit into force, and is survived with a broken file" {
    write_file 'jobs: {a: {run: "echo old"}}'
    start_daemon
    sed -i s/old/new/ rota.yaml
    kill_daemon
    rota trigger a --wait
    printed a "old exit status 0"
    run -0 rota status
    output_has "has changed"
    rota reload
    echo 'jobs: [' >rota.yaml
    kill_daemon
    rota trigger a --wait
    printed a "new exit status 0"
}

@test "a run in process mode goes on, and one in the daemon resumes from its checkpoint" {
    mkdir apart
    echo 'jobs: {apart: {plugin: resume, mode: process}}' >apart/jobs.yaml
    write_file 'drain: 1h' 'include: [apart/jobs.yaml]' 'jobs: {inside: {plugin: resume}}'
    start_daemon
    rota trigger inside
    rota trigger apart
    wait_until logged 'inside.*reached 1'
    wait_until logged 'apart.*reached 1'
    rota restart
    wait_until logged 'inside.*reached 2'
    touch succeed apart/succeed
    wait_until runs_are inside "trigger:interrupted resume:ok"
    wait_until runs_are apart trigger:ok
    [ "$(each_run apart .results.began)" = yes ]
}

@test "a run in the daemon that cannot resume is waited for, while slots go on starting" {
    write_file 'drain: 1h' 'jobs:' '  inside: {plugin: rogue, mode: thread, with: {do: block}}' \
        '  tick: {every: 50ms, plugin: probe, with: {do: nothing}}'
    start_daemon
    first=$(daemon_pid)
    rota trigger inside
    wait_until logged blocking
    rota restart >restarted 3>&- &
    wait_until logged "restarting; .* inside the daemon"
    ticks=$(grep -c 'tick.*ok in' log)
    has_ticked() { (($(grep -c 'tick.*ok in' log) > ticks + 5)); }
    wait_until has_ticked
    [ "$(daemon_pid)" = "$first" ]
    touch go
    wait $!
    grep -q "waiting for" restarted
    [ "$(daemon_pid)" != "$first" ]
    runs_are inside trigger:ok
}

@test "after the drain such a run is stopped, and a command is not" {
    write_file 'drain: 100ms' 'jobs:' \
        '  inside: {plugin: rogue, mode: thread, grace: 0, with: {do: block}}' \
        '  a: {run: "touch began; . ./await end"}'
    start_daemon
    rota trigger inside
    rota trigger a
    wait_until logged blocking
    wait_until test -e began
    rota restart
    wait_until runs_are inside trigger:interrupted
    touch end
    wait_until runs_are a trigger:ok
}

@test "a bad file is refused before anything is stopped" {
    write_file 'jobs: {a: {run: "true"}}'
    start_daemon
    first=$(daemon_pid)
    write_file 'jobs: {a: {rn: "true"}}'
    run -2 rota restart
    output_has 'rota.yaml:1:' 'did you mean "run"' "not restarted"
    printf '%s\n' 'jobs: {a: {run: "true"}}' 'cluster: {url: "postgresql:///other"}' >rota.yaml
    run -2 rota restart
    output_has "stop rota and start it again"
    [ "$(daemon_pid)" = "$first" ]
    rota trigger a --wait
}

@test "trigger --wait-all waits through restarts and crashes, and tells each attempt once" {
    write_file 'jobs:' '  b: {after: a, run: "true"}' \
        '  a: {retry: {attempts: 2, delay: 0}, run: "test $ROTA_ATTEMPT = 2; touch began; . ./await go"}'
    start_daemon
    rota trigger a --wait-all --json >answer 3>&- &
    wait_until test -e began
    replace_both_ways
    touch go
    wait $!
    jq -e '[.[] | select(.cause) | .job + " " + .status] == ["a failed", "a ok", "b ok"]' answer
}

@test "a startup run is not repeated, and one that was still to come does come" {
    write_file 'jobs:' '  now: {at: startup, run: "true"}' '  later: {at: startup, delay: 3s, run: "true"}'
    start_daemon
    wait_until runs_are now startup:ok
    replace_both_ways
    wait_until runs_are later startup:ok
    replace_both_ways
    rota trigger now --wait
    runs_are now "startup:ok trigger:ok"
    runs_are later startup:ok
}

@test "SIGTERM drains adopted runs, even if the daemon dies during the drain" {
    write_file 'drain: 1h' 'jobs: {a: {run: "touch began; . ./await go"}}'
    start_daemon
    rota trigger a --wait 3>&- &
    wait_until test -e began
    rota restart
    kill -TERM "$daemon"
    wait_until logged "stopping; running jobs"
    kill_daemon
    run -1 rota trigger a
    output_has stopping
    touch go
    is_on_postgres || wait $!
    await_daemon
    logged 'a #[0-9]+ +ok in'
}
