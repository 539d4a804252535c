#!/usr/bin/env bats
# A plugin that crashes one node of a cluster crashes no other.
# shellcheck disable=SC2154

load ../support/cluster
load ../support/plugins

has_checkpoint() {
    [ "$(sql "SELECT count(*) FROM rota_checkpoints")" = 1 ]
}

# Whether the run that this daemon started has saved it.
has_saved_afresh() {
    node_logged a "edition" && [ "$(sql "SELECT count(*) FROM rota_queue q JOIN rota_jobs j
        ON j.checkpoint_run = q.id")" = 1 ]
}

# Starts the job on node a, which crashes while node b looks on. Unless it `comes-back`, its
# supervisor is kept from starting another daemon.
crash_first_node() {
    build_crasher 1
    write_file 'jobs: {job: {plugin: ./crasher.so}}'
    start_node a
    on a trigger job
    wait_until has_checkpoint
    start_node b
    [ "$1" = comes-back ] || freeze "${nodes[a]}"
    touch crash
    wait_until node_logged a 'job #[0-9]+ +plugin "crasher" crashed with SIGSEGV'
    [ "$1" = comes-back ] || crash_node a
}

@test "a run whose node was lost goes on in a helper, and so do the job's next runs" {
    LEASE=3s crash_first_node is-lost
    wait_until runs_are b job "a:trigger:interrupted b:resume:failed"
    run -1 on b trigger job --wait
    output_has "was killed by SIGSEGV"
    says b '.[0].isolation' status job
    build_crasher 2
    on b reload
    says b '.[0].settings.mode == "loop"' status job
}

@test "a node that comes back quarantines the plugin, and records why the run ended" {
    crash_first_node comes-back
    wait_until says b '.[0].status == "failed"' history job
    says b '.[1].message | test("crashed with SIGSEGV")' history job
    says a '.[0].isolation | test("SIGSEGV")' status job
}

@test "resumes that save the same checkpoint again are bounded in a cluster" {
    build_crasher 1
    write_file 'jobs: {job: {plugin: ./crasher.so}}'
    start_node a
    on a trigger job
    for _ in 1 2 3 4; do
        wait_until has_saved_afresh
        crash_node a
        start_node a
    done
    wait_until says a '.[0].last.message | test("made no progress")' status job
    says a '.[0].runs == []' status job
}
