#!/usr/bin/env bats
# A run owns its processes in a cluster too.
# shellcheck disable=SC2016 # the variables in a job are for its own shell

load ../support/cluster

@test "every node can show what a background child prints, up to its node's stop" {
    echo "echo early; ($HOLD; rm go; echo late; $HOLD; echo last; touch printed; exec sleep 60) &" >job
    echo 'echo $! >pid' >>job
    write_file 'jobs: {it: {run: sh job}}'
    start_node a
    on a trigger it --wait
    start_node b
    says b '.[0].message == "it left processes running"' history
    touch go
    wait_until says b '.[0].output == "early\nexit status 0\nlate\n"' logs it

    touch go
    wait_until test -e printed
    stop_node a
    kill "$(<pid)"
    says b '.[0].output | contains("late\nlast\n")' logs it
    node_logged a 'it #[0-9]+ +\| last$'
}

@test "a node that loses its lease kills a run's processes in other sessions" {
    echo 'trap "" TERM; echo $$ >pid; exec sleep 300' >work
    LEASE=2s write_file 'jobs: {it: {run: setsid -f sh work; sleep 300, grace: 1h, retry: {attempts: 2, delay: 1h}}}'
    start_node a
    on a trigger it
    wait_until test -s pid
    stop_postgres immediate
    wait_until is_gone "$(<pid)"
    start_postgres
    wait_until runs_are a it a:trigger:interrupted
}
