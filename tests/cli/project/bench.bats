#!/usr/bin/env bats
# The benchmark's driver, on figures that are made up. `make bench` itself runs the sides.

load ../support/common

setup() {
    enter_scratch
    export PYTHONPATH=$BATS_TEST_DIRNAME/../../bench PYTHONDONTWRITEBYTECODE=1
}

# Runs a trial whose sides report these two checksums, where the right one is 7.
try_work() {
    run python3 -c "
from trials import *
sides = {'rota': lambda size: {'work': $1}, 'peer': lambda size: {'work': $2}}
run_trial(Trial('x', Size(1), Size(1), sides, lambda size: 7), True, [])"
}

# Writes page.md from a run of the resume trial, in which GLib took these rounds and rota 40, 20 and 400 ns.
write_page() {
    cat >bench.json <<EOF
{"setting": {}, "missing": ${2:-"{}"}, "tiny": false,
 "trials": {"resume": {"rota": [{"time": 40}, {"time": 20}, {"time": 400}], "GLib": $1}}}
EOF
    printf '%s\n' before '<!-- bench: table -->' stale '<!-- end -->' after >page.md
    python3 "$PYTHONPATH/page.py" bench.json page.md
}

@test "a trial fails unless every side does the right work" {
    try_work 7 7
    [ "$status" -eq 0 ]
    try_work 7 6
    [[ $status -ne 0 && $output == *"did not do the same work: expected 7, peer 6, rota 7"* ]]
    try_work 6 6
    [[ $status -ne 0 && $output == *"did not do the same work"* ]]
}

@test "the page gets the median and the spread of each side and of the rounds' ratios, and keeps its prose" {
    write_page '[{"time": 1200}, {"time": 1000}, {"time": 9000}]'
    grep -E 'GLib 1.2 µs \(1–9\) +\| 30× \(22.5–50\) +\| ≥ 25× +\| met' page.md
    [ "$(grep -xE 'before|stale|after' page.md | xargs)" = "before after" ]
    grep -F 'class="met"' page.svg
}

@test "a row is judged by its rounds' ratios, and not by the ratio of its medians" {
    write_page '[{"time": 900}, {"time": 1000}, {"time": 9000}]'
    grep -E '40 ns.*GLib 1 µs.*\| 22.5× .*short' page.md
}

@test "a missed target is marked in the table and in the chart" {
    write_page '[{"time": 999}]'
    grep -F '**short**' page.md
    grep -F 'class="short"' page.svg
}

@test "a missing peer is said to be missing, and its target is not judged" {
    write_page '[]' '{"GLib": "install it"}'
    grep -E 'GLib is missing.*not judged' page.md
}

@test "a run of some rows leaves the others on the page and in the chart" {
    write_page '[{"time": 999}]'
    sed -i 's/"resume"/"resume-loop"/' bench.json
    python3 "$PYTHONPATH/page.py" bench.json page.md
    grep -E 'Resume within a slice.* 25× .*short' page.md
    grep -E 'Resume through the main loop.* 25× .*met' page.md
    grep -F 'class="short"' page.svg
    grep -F 'class="met"' page.svg
}
