#!/usr/bin/env bats
# Several nodes as one scheduler: their policies, and the one view that each of them gives.
# shellcheck disable=SC2016,SC2154 # the variables in a job are for its own shell

load ../support/cluster

@test "nodes that start together run each slot once, on one grid" {
    write_file 'jobs:' '  tick: {every: 200ms, jitter: 50ms, overlap: allow, catch-up: all,' \
        '    run: "echo $ROTA_DUE $ROTA_FENCE >>ticks"}'
    start_nodes a b c
    wait_until has_lines ticks 10
    on a pause tick
    on a cancel tick # a slot that no node had taken yet is held by the pause
    wait_until says a '.[0].runs == []' status

    [ -z "$(cut -d ' ' -f 1 ticks | sort | uniq -d)" ]
    [ -z "$(cut -d ' ' -f 2 ticks | sort | uniq -d)" ]
    [ "$(sql 'SELECT DISTINCT gap FROM (SELECT slot - lag(slot) OVER (ORDER BY slot) AS gap
        FROM rota_runs) g WHERE gap IS NOT NULL')" = 200000000 ]
}

@test "nodes run each slot of a plugin's schedule once, and record the failure of one once" {
    write_file 'defaults: {run: "echo $ROTA_DUE >>ticks", overlap: allow, catch-up: all}' 'jobs:' \
        '  tick: {schedule: {plugin: ticker}}' '  bad: {schedule: {plugin: ticker, with: {fault: stand}}}'
    start_nodes a b
    wait_until has_lines ticks 5
    on a pause tick
    on a cancel tick # a slot that no node had taken yet is held by the pause
    wait_until says a '.[0].runs == []' status tick

    [ -z "$(sort ticks | uniq -d)" ]
    [ "$(sql "SELECT DISTINCT gap FROM (SELECT slot - lag(slot) OVER (ORDER BY slot) AS gap
        FROM rota_runs WHERE job = 'tick') g WHERE gap IS NOT NULL")" = 200000000 ]
    says b 'map(.status) == ["failed"]' history bad
}

@test "a node takes no more than its max-running, and the others take the rest" {
    write_file 'max-running: 2' "defaults: {after: first, run: '$NOTE; $HOLD'}" \
        'jobs: {first: {after: [], run: "true"}, 1: {}, 2: {}, 3: {}, 4: {}, 5: {}}'
    start_nodes a b
    on a trigger first
    wait_until says b 'map(.running) == [2, 2]' nodes
    says b '[.[].runs[].phase] | sort == ["running", "running", "running", "running", "waiting"]' status
    touch go
    wait_until says a 'map(.last.status) | unique == ["ok"]' status
}

@test "waiting runs are taken in order of expiration" {
    write_file 'max-running: 1' 'defaults: {run: "echo $ROTA_JOB >>order"}' 'jobs:' \
        "  busy: {run: '$HOLD'}" '  idle: {priority: idle}' '  normal: {}' \
        '  urgent: {priority: immediate}'
    start_node a
    on a trigger busy
    wait_until runs_are a busy a:trigger:running
    for job in idle urgent normal; do on a trigger "$job"; done
    touch go
    wait_until has_lines order 3
    [ "$(xargs <order)" = "urgent normal idle" ]
}

@test "overlap holds across nodes" {
    write_file "defaults: {run: '$HOLD', nodes: here}" \
        'jobs: {skip: {}, queue: {overlap: queue}, replace: {overlap: replace}}'
    start_node a --label here
    start_node b
    for job in skip queue replace; do
        on b trigger "$job"
        wait_until runs_are b "$job" a:trigger:running
    done

    run -1 on b trigger skip
    says b '.[0].outcome == "queued"' trigger queue
    run -1 on b trigger queue
    says b '.[0].outcome == "replacing"' trigger replace
    wait_until runs_are b replace "a:trigger:cancelled a:trigger:running"
    says b '.[0].runs | map(.phase) == ["running", "queued"]' status queue
    touch go
    wait_until runs_are b queue "a:trigger:ok a:trigger:ok null:trigger:skipped"
}

@test "a pool's limit is the whole cluster's" {
    write_file 'pools: {one: 1}' \
        'defaults: {after: first, pool: one, run: "mkdir inside && sleep 0.05 && rmdir inside"}' \
        'jobs: {first: {after: [], run: "true"}, 1: {nodes: x}, 2: {nodes: y}, 3: {}, 4: {}, 5: {}}'
    start_node a --label x
    start_node b --label y
    on a trigger first
    wait_until says a 'all(.last != null)' status
    says a 'map(.last.status) | unique == ["ok"]' status
}

@test "a run keeps its place in a pool when a reload takes its job out of it" {
    write_file 'pools: {one: 1}' "defaults: {run: '$HOLD', pool: one}" 'jobs: {first: {}, second: {}}'
    start_node a
    on a trigger first
    wait_until runs_are a first a:trigger:running
    write_file 'pools: {one: 1, other: 1}' "defaults: {run: '$HOLD', pool: one}" \
        'jobs: {first: {pool: other}, second: {}, third: {pool: other}}'
    on a reload
    on a trigger second
    on a trigger third
    wait_until runs_are a third a:trigger:running
    says a '.[0].runs | map(.phase) == ["waiting"]' status second
}

@test "a crowd that is too large for one transaction runs whole" {
    write_file 'defaults: {at: startup, plugin: probe, with: {do: info}}' 'jobs:' \
        "$(seq -f '  job%g: {}' 2500)"
    start_node a
    wait_until says a 'length == 2500 and all(.last.status == "ok")' status
}

@test "after, retry and on-failure lead from one node to another" {
    write_file 'jobs:' '  fetch: {nodes: x, run: "true"}' \
        '  build: {after: fetch, nodes: y, run: "echo broken; exit 3", on-failure: page,' \
        '    retry: {attempts: 2, delay: 100ms}}' \
        '  page: {nodes: x, run: "echo $ROTA_FAILED_JOB $ROTA_FAILED_OUTPUT >paged"}'
    start_node a --label x
    start_node b --label y
    on a trigger fetch
    wait_until runs_are b page a:failure:ok
    runs_are a build "b:after:failed b:retry:failed"
    [[ $(<paged) == "build broken"* ]]
}

@test "a node needs every label of a job, and takes only jobs that its file has" {
    write_file "defaults: {run: '$NOTE'}" 'jobs: {both: {nodes: [gpu, big]}, rare: {nodes: tape}}'
    start_node a --label gpu --label extra
    write_file "defaults: {run: '$NOTE'}" 'jobs: {both: {nodes: [gpu, big]}, new: {nodes: extra}}'
    start_node b --label big --label gpu
    on b trigger new
    on a trigger rare
    on a trigger both --wait
    [ "$(<both)" = b ]
    says b '.[0].runs[0].phase == "waiting"' status new
    says a '.[0].runs[0].phase == "waiting"' status rare

    on a reload
    wait_until runs_are b new a:trigger:ok
}

@test "a job for all nodes runs on each, and so do those that follow it" {
    write_file "defaults: {run: '$NOTE'}" 'jobs:' '  clean: {nodes: all}' \
        '  check: {nodes: [all, x], after: clean}' '  tick: {nodes: all, every: 200ms}'
    start_node a --label x
    start_nodes b c
    on b trigger clean
    wait_until has_lines clean 3
    wait_until runs_are c check a:after:ok
    [ "$(sort clean | xargs)" = "a b c" ]
    for node in a b c; do wait_until grep -qx "$node" tick; done
}

@test "a job for all nodes is failing while it fails on any that is up" {
    write_file 'jobs: {each: {nodes: all, run: "test ! -e broken-$ROTA_NODE || exit 3;' \
        "  $HOLD\"}}"
    start_nodes a b
    touch broken-b
    on a trigger each
    wait_until says a '.[0].last.status == "failed"' status
    touch go
    wait_until says a '.[0].runs == []' status
    says a '.[0].last | .status == "failed" and .node == "b"' status
    run -0 on a status
    output_has "ago on b"

    rm broken-b
    on a trigger each
    wait_until says a '.[0].runs == [] and .[0].last.status == "ok"' status
    touch broken-b
    on a trigger each
    wait_until says a '.[0].runs == [] and .[0].last.status == "failed"' status
    stop_node b
    says a '.[0].last.status == "ok"' status
}

@test "trigger --wait on a job for all nodes waits for each, and fails if any does" {
    write_file 'jobs: {each: {nodes: all, run: "test ! -e broken-$ROTA_NODE"}}'
    start_nodes a b
    says a 'map(.status) == ["ok", "ok"]' trigger each --wait
    for node in a b; do
        touch "broken-$node"
        run -1 on a trigger each --wait --json
        jq_holds --arg node "$node" 'map(.status) == ["ok", "failed"] and last.node == $node' <<<"$output"
        rm "broken-$node"
    done
}

@test "a pause holds on every node, and on one that joins later" {
    write_file "defaults: {every: 100ms, run: '$NOTE'}" 'jobs: {one: {}, each: {nodes: all}, clock: {}}'
    start_node a
    on a pause one
    on a pause each
    on a cancel one # a slot that the node had not taken yet is held by the pause
    on a cancel each
    wait_until says a 'all(.[:2][]; .runs == [])' status
    rm -f one each
    start_node b
    rm -f clock
    wait_until has_lines clock 5
    [ ! -e one ]
    [ ! -e each ]
    says b '.[:2] | all(.paused)' status

    on b resume each
    on b resume one
    wait_until grep -qx b each
    wait_until test -e one
}

@test "a node shows, follows, awaits and cancels another node's run" {
    write_file 'jobs:' "  far: {nodes: x, run: 'echo first; $HOLD; echo second'}" \
        '  flaky: {nodes: x, run: "test $ROTA_ATTEMPT = 2", retry: {attempts: 2, delay: 10ms}}'
    start_node a --label x
    start_node b
    run -0 on b trigger flaky --wait
    runs_are b flaky "a:trigger:failed a:retry:ok"

    id=$(on b trigger far --json | jq '.[0].id')
    wait_until says b '.[0].output == "first\n"' logs far
    says b '.[0].runs[0] | .node == "a" and .phase == "running"' status far
    on b logs far --follow --run "$id" >followed 3>&- &
    wait_until grep -q first followed
    touch go
    wait $!
    [ "$(head -n 2 followed | xargs)" = "first second" ]

    rm go
    on b trigger far
    wait_until runs_are b far "a:trigger:ok a:trigger:running"
    on b cancel far
    wait_until runs_are b far "a:trigger:ok a:trigger:cancelled"
    run -0 on b history
    output_has NODE
}

@test "rota nodes shows whose file differs, and the file that was read last sets the slots" {
    write_file "jobs: {tick: {every: 1h, run: '$NOTE'}}"
    start_node a --label x --label y
    write_file "jobs: {tick: {every: 100ms, run: '$NOTE'}}"
    start_node b
    says b 'map([.node, .state, .labels, .file_differs]) ==
        [["a", "up", ["x", "y"], true], ["b", "up", [], false]]' nodes
    run -0 on b nodes
    [[ ${lines[1]} == a*x,y*"(differs)" && ${lines[2]} != *differs* ]]
    wait_until has_lines tick 3

    on a reload
    wait_until says b 'all(.file_differs | not)' nodes
    stop_node b
    says a 'map(.state) == ["up", "stopped"]' nodes
}

@test "a schedule comes back into force when the node that changed it has gone" {
    LEASE=4s write_file "jobs: {tick: {every: 100ms, run: '$NOTE'}}"
    start_node a
    LEASE=4s write_file "jobs: {tick: {every: 1h, run: '$NOTE'}}"
    start_node b
    wait_until says b '.[0].runs == [] and (.[0].next[:19] + "Z" | fromdate) > now + 600' status
    rm -f tick
    stop_node b
    wait_until test -e tick
}

@test "a job that no node has any more loses its waiting runs" {
    write_file 'jobs: {stays: {run: "true"}, goes: {run: "true", nodes: nowhere}}'
    start_node a
    on a trigger goes
    write_file 'jobs: {stays: {run: "true"}}'
    on a reload
    wait_until says a '.[0].message == "the job was removed"' history goes
}

@test "runs older than the history's age are forgotten, but for the last" {
    LEASE=4s write_file 'history: {age: 1s}' 'jobs: {one: {run: "true"}}'
    start_node a
    for _ in 1 2 3; do on a trigger one --wait; done
    wait_until runs_are a one a:trigger:ok
}

@test "names and output stay text in the database" {
    name="it's \"x\"); DROP TABLE rota_runs; --é\\"
    write_file "jobs: {$(jq -n --arg name "$name" '$name'): {run: 'printf \"a\\000\\377\\\\\\\\x41\"'}}"
    start_node a
    on a trigger "$name" --wait
    on a logs "$name" --json | jq -r '.[0].output_base64' | base64 -d | head -c 7 >printed
    printf 'a\000\377\\x41' | cmp - printed
    [ "$(each_run a "$name" .job)" = "$name" ]
}

@test "a second node of one name waits, and says why" {
    write_file 'jobs: {one: {run: "true"}}'
    start_node a
    launch_node twin --node a
    wait_until node_logged twin 'another node is named "a"'
    stop_node a
    wait_until node_logged twin "joined the cluster as node a"
}

@test "the history of a node that is down is said to be in the database" {
    write_file 'jobs: {one: {run: "true"}}'
    start_node a
    stop_node a
    run -1 on a history
    output_has "its history is in a cluster's database"
}

@test "bad settings of a cluster are named" {
    printf '%s\n' 'cluster: {lease: 1s}' 'jobs: {one: {run: "true", nodes: "a, b"}}' >rota.yaml
    run -2 rota check
    output_has "1s is out of range; write from 2s" '"a, b" is no label'
    echo 'cluster: {}' >rota.yaml
    run -2 rota check
    output_has "it names no database"
    run -2 rota run --label a,b
    output_has '"a,b" is no label'

    write_file 'jobs: {one: {run: "true"}}'
    start_node a
    LEASE=2m write_file 'jobs: {one: {run: "true"}}'
    run -2 on a reload
    output_has '"cluster" has changed, which a reload cannot apply'
}

@test "a checkpoint is neither kept nor cleared while a node that is up has another file" {
    write_file 'jobs: {work: {run: "true"}}'
    start_nodes a b
    write_file 'jobs: {work: {run: "false"}}'
    on a reload
    for flag in --keep --clear; do
        run -1 on a checkpoint work "$flag"
        output_has "node b has another file"
    done
    on b reload
    wait_until says a 'all(.file_differs | not)' nodes
    on a checkpoint work --clear
}

@test "under notify: change, a job that fails on one node and not on another alerts once" {
    write_file 'jobs:' '  work: {nodes: all, run: "test $ROTA_NODE = b", notify: change, on-failure: page}' \
        '  page: {run: "true"}'
    start_nodes a b
    for _ in 1 2 3; do
        run -1 on a trigger work --wait
        wait_until says a 'all(.runs == [])' status
    done
    [ "$(each_run a page .cause)" = failure ]
}

@test "a trigger on one node waits for followers on others, and for every node of a job for all" {
    write_file 'jobs:' '  a: {schedule: "0 2 * 6 *", nodes: far, run: "true"}' \
        '  b: {after: a, nodes: all, run: "test $ROTA_NODE = one"}'
    start_node one
    start_node two --label far
    run -1 on one trigger a --due 2020-06-02 --wait-all --json
    [ "$(jq -r 'map("\(.job):\(.node):\(.status)") | join(" ")' <<<"$output")" = \
        "a:two:ok b:one:ok b:two:failed a:null:failed" ]
}
