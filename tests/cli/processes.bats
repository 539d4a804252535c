#!/usr/bin/env bats
# A run owns its processes: a stop ends them all, and what it leaves running is still heard.
# shellcheck disable=SC2016 # the variables in a job are for its own shell

load control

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
