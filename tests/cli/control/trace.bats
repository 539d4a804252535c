#!/usr/bin/env bats
# rota trace.
# shellcheck disable=SC2016

load ../support/web

busy_jobs() {
    cat >rota.yaml <<'END'
defaults: {plugin: busy, at: startup}
jobs:
  '"spin"': {with: {manner: yield}, priority: low}
  nap: {with: {manner: sleep}}
  apart: {with: {manner: sleep, for: 30ms}, mode: thread, every: 20ms, overlap: allow}
END
}

# Prints the names of the events on the rows that have this name.
events_on() {
    jq -r --arg row "$1" '.traceEvents | [.[] | select(.args.name == $row).tid] as $rows
        | [.[] | select(.ph != "M" and (.tid | IN($rows[]))).name] | unique | join(",")' trace.json
}

trace_shows_all() {
    rota trace --for 400ms >trace.json
    [ "$(events_on '"spin"')" = ready,step,yield ] && [[ $(events_on nap) == *step,waiting ]] &&
        [[ $(events_on apart) == "on its thread,"* ]] &&
        [[ $(events_on "main loop") == '"spin",(rota),apart,nap,slice' ]]
}

@test "a trace has each job's steps, waits and yields, in spans that nest" {
    busy_jobs
    start_daemon
    wait_until trace_shows_all
    python3 - <<'END'
import decimal, json
spans = [e for e in json.load(open("trace.json"), parse_float=decimal.Decimal)["traceEvents"]
         if e["ph"] == "X"]
open_ends = {}
for span in sorted(spans, key=lambda span: (span["ts"], -span["dur"])):
    ends = open_ends.setdefault(span["tid"], [])
    while ends and ends[-1] <= span["ts"]:
        ends.pop()
    assert span["dur"] >= 0 and (not ends or span["ts"] + span["dur"] <= ends[-1]), span
    assert span["tid"] == 1 or not ends, span
    ends.append(span["ts"] + span["dur"])
END
    jq_holds '[.traceEvents[] | select(.name == "\"spin\"").args.priority] | unique == ["low"]' trace.json
}

is_refused() {
    rota trace --for 1ms 2>&1 >/dev/null | grep -q "another trace is being recorded"
}

@test "one trace is recorded at a time, and one that is given up makes way" {
    echo "jobs: {}" >rota.yaml
    start_daemon
    timeout 100 sh -c 'until rota trace --for 1h; do :; done' >/dev/null 2>&1 3>&- &
    local first=$!
    wait_until is_refused
    kill "$first"
    wait_until rota trace --for 1ms >/dev/null
}

@test "on a terminal the trace goes into a file" {
    echo "jobs: {}" >rota.yaml
    start_daemon
    run -0 python3 -c 'import pty; pty.spawn(["rota", "trace", "--for", "1ms"])' </dev/null
    output_has "wrote rota-trace-"
    jq_holds '.traceEvents[0].args.name == "rota"' rota-trace-*.json
    run -2 rota trace --for 0
}
