#!/usr/bin/env bats
# Real numbers, bounds and rota_reject(), as a plugin's author and its user meet them.

load ../support/common
load ../support/config

# Usage: build_with OPTION... Builds p.so, whose step logs "ratio" and "shift".
build_with() {
    build_object p <<END
#include <rota/plugin.h>
static RotaStep start(RotaRun *run)
{
    rota_log(run, ROTA_LOG_INFO, "ratio %g, shift %d", rota_option_real(run, "ratio"),
             (int)(rota_option_duration(run, "shift") / ROTA_SECOND));
    return rota_done(run);
}
static RotaStep check(RotaRun *run)
{
    if (rota_option_real(run, "ratio") == 0.25)
        return rota_reject(run, "ratio", "%d%% is unlucky", 25);
    return rota_done(run);
}
static const RotaOption options[] = { $(printf '{%s},' "$@") { 0 } };
ROTA_PLUGIN(.name = "p", .options = options, .start = start, .check = check);
END
}

build_usual() {
    build_with '"ratio", ROTA_OPTION_REAL, "0.25", .min = "-1", .max = "1.5"' \
        '"shift", ROTA_OPTION_DURATION, .min = "-1h"' '"wait", ROTA_OPTION_DURATION' \
        '"room", ROTA_OPTION_SIZE, .max = "1KiB", .tuning = true' \
        '"pin", ROTA_OPTION_INT, .secret = true, .max = "9"'
}

@test "a real number and a negative duration reach the plugin in every mode, up to their bounds" {
    build_usual
    for mode in loop thread process; do
        echo "jobs: {a: {plugin: ./p.so, mode: $mode, with: {ratio: 15e-1, shift: -60m}}}" >rota.yaml
        run -0 rota once a
        output_has "ratio 1.5, shift -3600"
    done
}

@test "a value that is out of bounds, or no number, is refused at its place" {
    build_usual
    refused '3:32: ratio: 1.6 is out of range; it must be from -1 to 1.5' \
        'shift: -61m is out of range; it must be at least -1h' 'wait: "-1s" is not a duration' \
        'room: 1025 is out of range; it must be at most 1KiB' 'pin: the value is out of range' \
        '"0,5" is not a number' '"nan" is not a number' '1e999 is too large' <<'END'
plugins: [./p.so]
jobs:
  a: {plugin: p, with: {ratio: 1.6, shift: -61m, wait: -1s, room: 1025, pin: 4711}}
  b: {plugin: p, with: {ratio: "0,5"}}
  c: {plugin: p, with: {ratio: nan}}
  d: {plugin: p, with: {ratio: 1e999}}
END
    output_lacks 4711
}

@test "bounds hold for a param too" {
    build_usual
    echo 'jobs: {a: {plugin: ./p.so, params: {r: 1}, with: {ratio: {param: r}}}}' >rota.yaml
    run ! rota once a --set r=2
    output_has "2 is out of range"
}

@test "rota_reject() points at the option's line, or at the job if it is left out" {
    build_usual
    for mode in loop process; do
        refused 'rota.yaml:5:14: ratio: 25% is unlucky' \
            'rota.yaml:6:3: job "b": option "ratio": 25% is unlucky' <<END
jobs:
  a:
    <<: &p {plugin: ./p.so, mode: $mode}
    with:
      ratio: .25
  b: *p
END
    done
    refused 'rota.yaml:1:34: ok-exit: it has "x"' <<<'jobs: {a: {run: "true", ok-exit: x}}'
}

@test "rota plugins shows bounds and tuning" {
    build_usual
    run -0 rota plugins ./p.so
    output_has "(from -1 to 1.5)" "(at most 1KiB) (a change keeps the checkpoint)"
    rota plugins ./p.so --json |
        jq_holds '.[0].options | .[0].type == "number" and .[0].min == "-1" and .[3].tuning'
}

@test "a plugin whose bounds make no sense is refused" {
    while IFS='|' read -r option message; do
        build_with "$option"
        run -2 rota plugins ./p.so
        output_has "$message"
    done <<'END'
"x", ROTA_OPTION_INT, .min = "1.5"|bad bounds for "x": "1.5" is not a whole number
"x", ROTA_OPTION_REAL, .min = "2", .max = "1"|.min is above .max
"x", ROTA_OPTION_STRING, .max = "1"|only a number, a size or a duration
"x", ROTA_OPTION_INT, "0", .min = "1"|bad fallback for "x": 0 is out of range
END
}
