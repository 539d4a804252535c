#!/usr/bin/env bats
# What a cluster does when a node, or its database, fails.
# shellcheck disable=SC2016,SC2154 # the variables in a job are for its own shell

load ../support/cluster

# Long enough that a busy machine does not lose a node that the test has left alone.
LEASE=${LEASE:-4s}

has_checkpoint() {
    [ "$(sql 'SELECT count(*) FROM rota_checkpoints')" = 1 ]
}

@test "a dead node's runs are interrupted, and follow their retry under a higher fence" {
    write_file 'pools: {one: 1}' \
        "defaults: {run: 'echo \$ROTA_FENCE >>\$ROTA_JOB; $HOLD'}" 'jobs:' \
        '  again: {retry: {attempts: 2, delay: 0}}' '  once: {on-failure: page, pool: one}' \
        '  page: {run: "echo $ROTA_FAILED_STATUS: $ROTA_FAILED_MESSAGE >paged"}'
    start_node a
    on a trigger again
    on a trigger once
    wait_until test -s again -a -s once
    start_node b
    crash_node a
    wait_until runs_are b again "a:trigger:interrupted b:retry:running"
    wait_until runs_are b page b:failure:ok
    runs_are b once a:trigger:interrupted
    [ "$(<paged)" = "interrupted: node a was lost" ]
    wait_until has_lines again 2
    sort -cnu again
    says b 'map(.state) == ["lost", "up"]' nodes
}

@test "a checksum that was killed half way finishes on another node, and does not start again" {
    mkdir tree
    echo one >tree/1
    truncate -s 1T tree/2
    echo three >tree/3
    first=$(cd tree && sha256sum 1)
    write_file 'jobs: {sum: {plugin: checksum, with: {dir: tree, manifest: sums}}}'
    start_node a
    on a trigger sum
    wait_until has_checkpoint
    start_node b
    crash_node a

    # A run that started again would notice this.
    echo changed >tree/1
    truncate -s 1 tree/2
    wait_until runs_are b sum "a:trigger:interrupted b:resume:ok"
    [ "$(<sums)" = "$first"$'\n'"$(cd tree && sha256sum 2 3)" ]
}

@test "SIGTERM hands a run with a checkpoint over at once, and drains the others" {
    LEASE=1h write_file 'drain: 1h' "jobs: {work: {plugin: resume}, plain: {run: '$HOLD'}}"
    start_node a
    on a trigger plain
    on a trigger work
    wait_until node_logged a "reached 1"
    start_node b
    kill -TERM "${nodes[a]}"
    wait_until node_logged b "reached 2"
    runs_are b work "a:trigger:interrupted b:resume:running"
    says b 'map([.state, .running]) == [["stopping", 1], ["up", 1]]' nodes
    touch go
    wait "${nodes[a]}"
    unset 'nodes[a]'
    runs_are b plain a:trigger:ok
}

@test "a frozen node's command is gone before another node starts it, and the node joins again" {
    cat >work <<END
trap '' TERM
! grep -qs '^State:.[^Z]' "/proc/\$(grep . pids || echo none)/status" || touch beside
echo \$\$ >>pids
$HOLD
END
    touch pids
    write_file "jobs: {work: {run: [sh, work], grace: 1h, retry: {attempts: 2, delay: 0}}}"
    start_node a
    on a trigger work
    wait_until test -s pids
    start_node b
    freeze_node a
    wait_until runs_are b work "a:trigger:interrupted b:retry:running"
    wait_until has_lines pids 2
    [ ! -e beside ]
    thaw_node a
    wait_until node_logged a "is refused"
    wait_until says b 'map(.state) == ["up", "up"]' nodes
    [ "$(each_run b work .message)" = "node a was lost null" ]
}

@test "a node that comes back from a crash stops what it left, without waiting for its lease" {
    LEASE=1h write_file "jobs: {work: {run: 'echo \$\$ >>pids; $HOLD', retry: {attempts: 2, delay: 0}}}"
    start_node a
    on a trigger work
    wait_until test -s pids
    crash_node a
    start_node a
    wait_until has_lines pids 2
    is_gone "$(head -n 1 pids)"
    runs_are a work "a:trigger:interrupted a:retry:running"
}

@test "a node that was given up stops what it left when it starts again" {
    write_file "jobs: {work: {run: 'echo \$\$ >>pids; $HOLD'}}"
    start_node a
    on a trigger work
    wait_until test -s pids
    start_node b
    crash_node a
    wait_until says b '.[0].runs[0].phase == "orphaned"' status
    run ! is_gone "$(<pids)"
    start_node a
    wait_until is_gone "$(<pids)"
    wait_until runs_are b work a:trigger:interrupted
}

@test "a node finds what it left even if the command has cleared its environment" {
    LEASE=1h write_file "jobs: {work: {run: [env, -i, sh, -c, 'echo \$\$ >pid; $HOLD']}}"
    start_node a
    on a trigger work
    has_process() { [ "$(sql 'SELECT count(processes) FROM rota_queue')" = 1 ] && [ -s pid ]; }
    wait_until has_process
    crash_node a
    start_node a
    wait_until is_gone "$(<pid)"
}

@test "without its database a node starts nothing, says so once, and then catches up" {
    LEASE=1m write_file 'jobs:' '  tick: {every: 200ms, catch-up: all, run: "echo $ROTA_DUE >>ticks"}' \
        "  long: {run: 'touch began; $HOLD; touch ended'}"
    start_node a
    on a trigger long
    wait_until test -e began -a -s ticks
    stop_postgres
    wait_until node_logged a "cannot use the database, so nothing starts"
    run -1 on a trigger long
    output_has "cannot use the database"
    run -0 on a status
    output_has "cannot use the database"
    touch go
    wait_until test -e ended
    before=$(wc -l <ticks)

    start_postgres
    wait_until runs_are a long a:trigger:ok
    wait_until has_lines ticks $((before + 10))
    [ "$(grep -c "so nothing starts" a.log) $(grep -c "the database is back" a.log)" = "1 1" ]
    [ "$(sql "SELECT DISTINCT gap FROM (SELECT slot - lag(slot) OVER (ORDER BY slot) AS gap
        FROM rota_runs WHERE job = 'tick') g WHERE gap IS NOT NULL")" = 200000000 ]
}

@test "a node that cannot renew its lease kills a run that is in a pool, whatever its grace" {
    write_file 'pools: {one: 1}' \
        "jobs: {work: {run: 'trap \"\" TERM; echo \$\$ >pid; $HOLD', grace: 1h, pool: one}}"
    start_node a
    on a trigger work
    wait_until test -s pid
    stop_postgres immediate
    wait_until is_gone "$(<pid)"
    start_postgres
    wait_until runs_are a work a:trigger:interrupted
    [[ $(each_run a work .message) == "its node could not renew its lease"* ]]
}

@test "through an outage a run with no retry, checkpoint or pool goes on, and is recorded afterwards" {
    write_file "defaults: {run: 'echo \$\$ >\$ROTA_JOB; $HOLD; touch \$ROTA_JOB.done'}" \
        'jobs: {plain: {}, retried: {retry: {attempts: 2, delay: 1h}}, saver: {plugin: resume, run: ~}}'
    start_node a
    for job in plain retried saver; do on a trigger "$job"; done
    wait_until test -s plain -a -s retried
    wait_until has_checkpoint
    stop_postgres immediate
    wait_until is_gone "$(<retried)"
    touch go
    wait_until test -e plain.done

    start_postgres
    wait_until runs_are a plain a:trigger:ok
    wait_until runs_are a retried a:trigger:interrupted
    wait_until runs_are a saver "a:trigger:interrupted a:resume:running"
}

@test "through an outage such a run goes on no further than its timeout or its job's next slot" {
    write_file "defaults: {at: startup, run: 'echo \$\$ >>\$ROTA_JOB; $HOLD'}" \
        'jobs: {timed: {timeout: 9s}, slotted: {every: 10s}}'
    start_node a
    wait_until test -s timed -a -s slotted
    stop_postgres immediate
    wait_until is_gone "$(<timed)"
    wait_until is_gone "$(<slotted)"
    start_postgres
    wait_until runs_are a timed a:startup:timeout
    wait_until says a 'any(.status == "interrupted")' history slotted
}

# Leaves node a frozen, with a run of `work` that b has called lost. The arguments are keys of that job.
lose_node_with_run() {
    write_file "jobs: {work: {run: 'echo \$\$ >>pids; $HOLD', on-failure: page, $*}," \
        '  page: {run: "echo $ROTA_FAILED_STATUS: $ROTA_FAILED_MESSAGE >>paged"},' \
        '  next: {after: work, run: "true"}}'
    start_node a
    on a trigger work
    wait_until test -s pids
    start_node b
    freeze_node a
    wait_until runs_are b page b:failure:ok
    [ "$(<paged)" = "interrupted: node a was lost" ]
}

@test "the others hold the place of a silent node's run and tell its handlers, and it gets it back" {
    lose_node_with_run
    says b '.[0].runs | map([.phase, .node]) == [["orphaned", "a"]]' status work
    run -1 on b trigger work
    output_has "has not ended"

    thaw_node a
    wait_until says b '.[0].runs[0].phase == "running"' status work
    touch go
    wait_until runs_are b work "a:trigger:ok null:trigger:skipped"
    wait_until says b '.[0].last.status == "ok"' status next
    runs_are b page b:failure:ok
}

@test "a held place is given up at the job's next slot, and the handlers are not told twice" {
    lose_node_with_run every: 1h
    runs_are b work a:trigger:running
    set_clock 3600000000000
    wait_until runs_are b work "a:trigger:interrupted b:schedule:running"
    runs_are b page b:failure:ok
    thaw_node a
    wait_until is_gone "$(head -n 1 pids)"
}

@test "an outcome that comes after its place was given up is still recorded" {
    write_file "jobs: {work: {run: 'touch began; $HOLD', timeout: 1h}, next: {after: work, run: 'true'}}"
    createuser --superuser cut_off
    PGUSER=cut_off start_node a
    on a trigger work
    wait_until test -e began
    start_node b
    sql 'ALTER ROLE cut_off NOLOGIN'
    sql "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cut_off'"
    touch go
    wait_until says b '.[0].runs[0].phase == "orphaned"' status work
    wait_until node_logged b "its place is held"
    set_clock 7200000000000
    wait_until runs_are b work a:trigger:interrupted

    sql 'ALTER ROLE cut_off LOGIN'
    wait_until runs_are b work a:trigger:ok
    wait_until says b '.[0].last.status == "ok"' status next
    [ "$(sql "SELECT kept, kept_failures FROM rota_jobs WHERE name = 'work'")" = "1|0" ]
}

@test "a cancel gives up a held place, and the run is stopped when its node is back" {
    lose_node_with_run
    on b cancel work
    runs_are b work a:trigger:cancelled
    thaw_node a
    wait_until is_gone "$(<pids)"
    wait_until says b 'map(.state) == ["up", "up"]' nodes
    runs_are b work a:trigger:cancelled
}

@test "a node starts while its database is away, and stops so too" {
    write_file 'jobs: {one: {at: startup, run: "touch ran"}}'
    stop_postgres
    launch_node a
    launch_node b
    wait_until node_logged a "so nothing starts"
    wait_until node_logged b "so nothing starts"
    stop_node b TERM
    [ ! -e ran ]
    start_postgres
    wait_until test -e ran
}

# Sets the database's clock this many nanoseconds ahead, which is an expression of SQL.
set_clock() {
    sql "CREATE OR REPLACE FUNCTION rota_now() RETURNS bigint LANGUAGE sql
        AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000 + $1'"
}

@test "a clock that is set back just after a slot was claimed is followed too" {
    write_file 'jobs: {tick: {schedule: "* * * * * *", run: "echo >>ticks"}}'
    start_node a
    wait_until test -s ticks
    set_clock "86400000000000 * (NOT EXISTS (SELECT FROM rota_runs WHERE count > 1000))::int"
    wait_until node_logged a "the clock was wrong"
    rm -f ticks
    wait_until has_lines ticks 2
}

@test "slots that the database's clock has passed before come again when it is set back" {
    write_file 'jobs: {tick: {schedule: "* * * * * *", run: "echo >>ticks"}}'
    start_node a
    wait_until test -s ticks
    set_clock 86400000000000
    wait_until says a 'any(.status == "missed")' history tick
    set_clock 0
    wait_until node_logged a "the clock was wrong"
    rm ticks
    wait_until has_lines ticks 2
}

@test "a database clock that is behind for a while makes no slot run twice" {
    local at
    at=$(date -u -d '+2 hours' '+%-M %-H')
    LEASE=4s write_file "jobs: {daily: {schedule: '$at * * *', catch-up: all, run: 'echo \$ROTA_DUE >>slots'}}"
    start_node a
    set_clock $((3 * 3600 * 10 ** 9))
    wait_until runs_are a daily a:catch-up:ok
    set_clock $((-30 * 86400 * 10 ** 9))
    wait_until node_logged a "the clock was wrong"
    set_clock $((27 * 3600 * 10 ** 9))
    wait_until runs_are a daily "a:catch-up:ok a:catch-up:ok"
    wait_until is_idle
    [ "$(sort -u slots | wc -l) $(wc -l <slots)" = "2 2" ]
}

# Each job's slots, with those of its records that did not run, as a grid with no hole.
unaccounted_jobs() {
    sql "SELECT job FROM rota_runs WHERE attempt = 1 GROUP BY job HAVING sum(count) - 1 <>
        (max(due + (count - 1) * 1000000000) - min(due)) / 1000000000"
}

goes_on() {
    wait_until has_lines started $(($(wc -l <started) + 200))
}

is_idle() {
    [ "$(sql 'SELECT count(*) FROM rota_queue')" = 0 ]
}

@test "through a crash, a freeze, a database restart and a rolling restart, each slot starts once" {
    jobs=$(seq -f '  job%g: {}' 100)
    defaults='defaults: {schedule: "* * * * * *", retry: {attempts: 3, delay: 0},
        run: "echo $ROTA_JOB $ROTA_DUE $ROTA_ATTEMPT $ROTA_NODE >>started; exec sleep 0.3"'
    write_file "$defaults}" 'jobs:' "$jobs"
    touch started
    start_nodes a b c
    goes_on

    wait_until says b '.[0].running > 0' nodes
    crash_node a
    wait_until says b '.[0].state == "lost"' nodes
    start_node a
    wait_until says a '.[1].running > 0' nodes
    freeze_node b
    wait_until says a '.[1].state == "lost"' nodes
    thaw_node b
    goes_on
    stop_postgres immediate
    start_postgres
    goes_on
    for node in a b c; do
        stop_node "$node" TERM
        start_node "$node"
    done
    goes_on

    write_file "$defaults, enabled: false}" 'jobs:' "$jobs"
    for node in a b c; do on "$node" reload; done
    wait_until is_idle
    awk '$3 == 1 { print $1, $2 }' started | sort >firsts
    [ -z "$(uniq -d firsts)" ]
    [ -z "$(unaccounted_jobs)" ]
    [ "$(cut -d ' ' -f 4 started | sort -u | xargs)" = "a b c" ]

    # What the history calls ok did start, and what started is in the history.
    on a history --json >history.json
    first_attempts() {
        jq -r ".[] | select(.attempt == 1 and ($1)) | .job + \" \" + .due" history.json | sort
    }
    [ -z "$(first_attempts '.status == "ok"' | comm -23 - firsts)" ]
    [ -z "$(first_attempts '.status != "skipped"' | comm -13 - firsts)" ]
}

# Leaves node a without its database, and with a run of `work` that has ended since.
end_run_in_outage() {
    LEASE=1m write_file "drain: $1" "jobs: {work: {run: 'touch began; $HOLD', grace: 1h}}"
    start_node a
    on a trigger work
    wait_until test -e began
    stop_postgres
    wait_until node_logged a "so nothing starts"
    touch go
    wait_until says a '.[0].runs == []' status
}

@test "a node that is stopped in an outage waits for the database, to record its outcomes" {
    end_run_in_outage 1h
    kill -TERM "${nodes[a]}"
    wait_until node_logged a "stopping"
    start_postgres
    wait "${nodes[a]}"
    start_node a
    runs_are a work a:trigger:ok
}

@test "a node that has to leave an outcome unrecorded says so, and exits with the status 1" {
    end_run_in_outage 100ms
    stop_node a TERM || code=$?
    [ "$code" = 1 ]
    node_logged a 'work #1 +its outcome \(ok\) cannot be recorded'
}

@test "a cancel says so if the run's node has not been told, and so does the run's record" {
    write_file "jobs: {work: {run: 'touch began; $HOLD'}}"
    createuser --superuser unreachable
    PGUSER=unreachable start_node a
    on a trigger work
    wait_until test -e began
    start_node b
    sql 'ALTER ROLE unreachable NOLOGIN'
    sql "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'unreachable'"
    wait_until node_logged a "so nothing starts"
    run -0 on b cancel work
    output_has "cancelled 1 run" "has not been told"
    wait_until runs_are b work a:trigger:cancelled
    [[ $(each_run b work .message) == *"node a was lost and has not been told"* ]]
    sql 'ALTER ROLE unreachable LOGIN'
    wait_until node_logged a "the database is back"
}

@test "without the database, status has the outcomes that the node has heard of since it was asked" {
    write_file "jobs: {early: {run: '$HOLD; false'}, late: {run: 'until [ -e later ]; do sleep 0.02; done; false'}}"
    start_node a
    on a trigger early
    on a trigger late
    wait_until says a 'all(.state == "running")' status
    touch go
    wait_until node_logged a "early #1 +failed"
    stop_postgres
    wait_until node_logged a "so nothing starts"
    touch later
    wait_until says a 'all(.runs == [])' status
    says a 'map(.last.status) == ["failed", "failed"]' status
    start_postgres
}

@test "what only a lost node could run ends as a failure, whose handlers run on a node that is up" {
    write_file 'defaults: {nodes: all, on-failure: page}' 'jobs:' \
        "  retried: {run: 'test \$ROTA_NODE = b || { touch began; $HOLD; }', retry: 9}" \
        '  waiting: {run: "true"}' \
        '  page: {run: "echo $ROTA_NODE $ROTA_FAILED_JOB $ROTA_FAILED_MESSAGE >>paged", on-failure: []}'
    start_nodes a b
    on b trigger retried
    wait_until test -e began
    crash_node a
    run -1 timeout 60 rota trigger waiting --wait --state b
    output_has "node a was lost"
    wait_until has_lines paged 2
    [ "$(sort paged)" = $'b retried node a was lost\nb waiting node a was lost before the run started' ]
    wait_until says b 'all(.runs == [])' status
}

@test "a handler that was waiting on a node that is lost runs on another" {
    write_file 'defaults: {nodes: all}' 'jobs:' '  work: {run: "test $ROTA_NODE = b", on-failure: page}' \
        "  page: {run: 'echo \$ROTA_NODE \$ROTA_FAILED_JOB >>paged; test \$ROTA_NODE = b'," \
        '    retry: {attempts: 2, delay: 1h}}'
    start_nodes a b
    on b trigger work
    wait_until runs_are b page a:failure:failed
    crash_node a
    wait_until has_lines paged 2
    [ "$(<paged)" = $'a work\nb work' ]
}

@test "a node that is stopping runs the handlers of its own runs" {
    write_file 'defaults: {nodes: all}' "jobs: {page: {run: '$NOTE'}," \
        "  work: {run: 'test \$ROTA_NODE = b || { touch began; $HOLD; false; }', on-failure: page}}"
    start_nodes a b
    on b trigger work
    wait_until test -e began
    kill -TERM "${nodes[a]}"
    wait_until says b '.[0].state == "stopping"' nodes
    touch go
    wait "${nodes[a]}"
    unset 'nodes[a]'
    [ "$(<page)" = a ]
}
