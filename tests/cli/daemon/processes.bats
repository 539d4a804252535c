#!/usr/bin/env bats
# A run owns its processes: a stop ends them all, and what it leaves running is still heard.
# shellcheck disable=SC2016,SC2154 # the variables in a job are for its own shell

load ../support/control

# Writes ./escape, which starts three processes outside its group, and lists them in ./pids.
write_escape() {
    cat >escape <<'END'
echo 'echo $$ >>pids; exec sleep 300' >work
setsid -f sh work
setsid -w env -i sh work &
timeout 300 sh work | cat
END
    : >pids
}

all_are_gone() {
    local pid
    while read -r pid; do
        is_gone "$pid" || return
    done <pids
}

@test "a cancel, a replacement and the daemon's stop end every process of the run, in every mode" {
    write_escape
    for mode in loop thread process; do
        echo "jobs: {it: {run: sh escape, mode: $mode, overlap: replace, grace: 1h}}" >rota.yaml
        : >pids
        start_daemon
        rota trigger it
        wait_until has_lines pids 3
        rota cancel it
        wait_until says '.[0].runs == []' status
        all_are_gone

        rota trigger it
        wait_until has_lines pids 6
        replaced=$(tail -n 3 pids)
        rota trigger it
        wait_until has_lines pids 9
        for pid in $replaced; do is_gone "$pid"; done

        stop_daemon
        all_are_gone
    done
}

@test "an attempt that timed out has no process left when the next begins" {
    write_escape
    echo 'for pid in $(cat pids); do grep -sv ") Z" /proc/$pid/stat; done >>alive; . ./escape' >job
    echo 'jobs: {it: {run: sh job, timeout: 500ms, retry: {attempts: 2, delay: 1ms}}}' >rota.yaml
    start_daemon
    run -1 rota trigger it --wait
    all_are_gone
    [ ! -s alive ]
}

@test "rota once ends every process of a run that it stops" {
    write_escape
    echo 'jobs: {it: {run: sh escape, grace: 1h}}' >rota.yaml
    start_client rota once it
    wait_until has_lines pids 3
    kill -TERM "$client"
    await_client 1
    all_are_gone
}

@test "a stop ends every process of another user's run" {
    [ "$(id -u)" = 0 ] || skip "only root can change user"
    cat >rota.yaml <<'END'
jobs:
  it:
    user: nobody
    run: |
      work='echo pid $$ >/dev/stderr; exec sleep 300'
      setsid -f sh -c "$work"
      timeout 300 sh -c "$work" | cat
END
    start_client rota once it
    wait_until has_lines err 2
    kill -TERM "$client"
    await_client 1
    sed -n 's/^pid //p' err >pids
    has_lines pids 2
    all_are_gone
}

@test "a run that fails has no process left when it has ended, in every mode" {
    for mode in loop thread process; do
        : >pids
        printf '%s\n' 'jobs:' '  it:' "    mode: $mode" '    run: |' \
            '      sleep 300 & echo $! >>pids' '      setsid sleep 300 & echo $! >>pids' \
            '      exit 3' >rota.yaml
        run -1 rota once it 3>&-
        output_has "exit status 3"
        output_lacks "left processes"
        all_are_gone
    done
}

@test "a run that fails keeps the last lines that a filter of its output passes on" {
    echo 'jobs: {it: {run: "exec > >(sort); echo the cause; false"}}' >rota.yaml
    run -1 rota once it
    output_has "the cause"
}

@test "a background child lives on, and its lines go to the log and the history of its run" {
    echo "jobs: {it: {run: 'echo early; ($HOLD; echo late; printf last) &'}}" >rota.yaml
    start_daemon
    run -0 rota trigger it --wait
    says '.[0] | .status == "ok" and .message == "it left processes running"' history
    touch go
    wait_until logged 'it #1 +\| late$'
    wait_until logged 'it #1 +\| last$'
    stop_daemon
    run -0 --separate-stderr rota logs it
    [ "$output" = $'early\nexit status 0\nlate\nlast' ]
    says 'length == 1 and .[0].status == "ok"' history
}

@test "what a background child prints is in the history while it goes on, within the limit" {
    printf '%s\n' 'history: {output: 1KiB}' "jobs: {it: {run: '($HOLD; seq 9999; rm go; $HOLD) &'}}" >rota.yaml
    start_daemon
    rota trigger it --wait
    touch go
    wait_until says '.[0].output | endswith("9999\n") and length < 1100' logs it
    touch go
}

@test "a background child can print after the daemon, or rota once, has ended" {
    echo "jobs: {it: {run: '($HOLD; seq 99999; echo >>finished) &'}}" >rota.yaml
    run -0 rota once it 3>&-
    output_has "it left processes running"
    start_daemon
    rota trigger it --wait
    stop_daemon
    logged 'it #1 .* is thrown away: the daemon stopped'
    touch go
    wait_until has_lines finished 2
}

@test "only so many background children are read, and the others live on" {
    echo "jobs: {it: {run: '($HOLD; echo late; echo >>finished) &'}}" >rota.yaml
    ulimit -Sn 64
    start_daemon
    for _ in 1 2 3 4 5; do rota trigger it --wait; done
    wait_until logged 'it #1 .* is thrown away: too many runs have left processes'
    touch go
    wait_until has_lines finished 5
    wait_until logged 'it #2 +\| late$'
}

@test "a stop spares the runs of another daemon, though neither keeps state" {
    echo "jobs: {it: {at: startup, run: 'echo \$\$ >>pids; $HOLD'}}" >rota.yaml
    start_client rota run --state none
    wait_until has_lines pids 1
    start_daemon --state none
    wait_until has_lines pids 2
    stop_daemon
    run ! is_gone "$(head -n 1 pids)"
    kill -INT "$client"
    await_client 0
}

@test "a stop spares a service that was there before, and was handed the run's variables" {
    mkfifo request
    start_client setsid sh -c 'touch ready; read -r tag <request; ROTA_TAG=$tag sh -c "$0"' \
        "touch serving; $HOLD; touch survived"
    echo 'jobs: {it: {run: "echo $ROTA_TAG >request; sleep 300"}}' >rota.yaml
    wait_until test -e ready
    start_daemon
    rota trigger it
    wait_until test -e serving
    stop_daemon
    touch go
    wait_until test -e survived
}
