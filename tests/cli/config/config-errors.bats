#!/usr/bin/env bats
# Mistakes in what a YAML file says: each gets its place, its cause and a hint.

load ../support/common
load ../support/config

@test "a missing file, a folder and an empty file are each refused for their cause" {
    run -2 rota check gone.yaml
    output_has "gone.yaml:1:1: cannot use this file: No such file or directory; check the path"
    run -2 rota check home
    output_has "home:1:1:" "it is a folder"
    refused "rota.yaml:1:1: the file is empty" <<<"# nothing yet"
}

@test "every error is told at once, in the order of the file" {
    refused <<'END'
jobs:
  a:
    timeout: 5
    shedule: "0 3 * * *"
    run: x
  b: {run: x, after: [c], priority: hihg}
drain: soon
END
    line_count_is 5
    [[ ${lines[0]} == 'rota.yaml:3:14: timeout: "5" has a number with no unit; write'* ]]
    [ "${lines[1]}" = 'rota.yaml:4:5: job "a" has no key "shedule"; did you mean "schedule"?' ]
    [[ ${lines[2]} == 'rota.yaml:6:23: after: there is no job "c"'* ]]
    [[ ${lines[3]} == 'rota.yaml:6:37: priority: "hihg" is not one of'*'did you mean "high"?' ]]
    [[ ${lines[4]} == 'rota.yaml:7:8: drain: "soon" is not a duration'* ]]
}

@test "a flood of errors is cut short" {
    { echo jobs: && seq -f '  j%.0f: {run: x, grace: x}' 3000; } >rota.yaml
    run -2 rota check
    line_count_is 101
    [[ ${lines[100]} == "rota.yaml:102:"*"at least 900 more"* ]]
}

@test "an error in the defaults is told once, even if no job takes it" {
    refused 'rota.yaml:1:19: grace:' <<<$'defaults: {grace: x}\njobs: {a: {run: x}, b: {run: x}}'
    line_count_is 1
    refused 'rota.yaml:1:19: grace:' <<<$'defaults: {grace: x}\njobs: {a: {run: x, grace: 1s}}'
}

@test "an unknown key is matched with the one that was probably meant" {
    refused 'has no key "command"; did you mean "run"?' <<<'jobs: {a: {command: x}}'
    line_count_is 1
    refused 'options go under "with"' <<<'jobs: {a: {plugin: checksum, manifest: x}}'
    refused 'quote the expression: "0 0,12 * * *"' <<<'jobs: {a: {run: x, schedule: [0 0,12 * * *]}}'
    line_count_is 1
    refused 'write "@daily"' <<<'jobs: {a: {run: x, schedule: daily}}'
    refused 'did you mean "on-failure"?' <<<'jobs: {a: {run: x, on_failure: []}}'
    refused 'the file has no key "job"; did you mean "jobs"?' <<<'job: {}'
    refused 'indent it under a job' <<<'every: 1h'
    refused 'retry has no key "dealy"; did you mean "delay"?' <<<'defaults: {retry: {dealy: 1s}}'
    refused 'the keys are runs, age, output' <<<'history: {colour: red}'
}

@test "a value of the wrong type or range is refused" {
    refused '1:7: jobs: this is a list, where a map is wanted' <<<'jobs: [a]'
    refused '1:11: a: this is text, where a map is wanted' <<<'jobs: {a: ls}'
    refused 'timeout: this is a list, where one value' <<<'jobs: {a: {run: x, timeout: [1h]}}'
    refused 'env: this is a list, where a map' <<<'jobs: {a: {run: x, env: [A=b]}}'
    refused 'neither true nor false' <<<'jobs: {a: {run: x, enabled: maybe}}'
    refused 'timeout: 0 is too short; write at least 1ms, or none' <<<'defaults: {timeout: 0}'
    refused 'every: 0s is too short' <<<'defaults: {every: 0s}'
    refused 'retry: 0 is out of range' <<<'defaults: {retry: 0}'
    refused '"0.5" is not a factor' <<<'defaults: {retry: {backoff: 0.5}}'
    refused 'db: 0 is out of range' <<<'pools: {db: 0}'
    refused 'output: 1GB is too much' <<<'history: {output: 1GB}'
}

@test "a bad schedule, instant or zone is refused" {
    refused '1:30: schedule:' 61 <<<'jobs: {a: {run: x, schedule: "61 * * * *"}}'
    refused 'write every: 5m' <<<'jobs: {a: {run: x, schedule: 5m}}'
    refused 'a job has one interval' <<<'jobs: {a: {run: x, every: 1h, schedule: "@every 2h"}}'
    refused '1:24: at:' 'use "schedule"' <<<'jobs: {a: {run: x, at: "09:00"}}'
    refused '1:11: timezone:' 'Europe/Berlin' <<<$'timezone: Europe/Berln\njobs: {a: {run: x}}'
    line_count_is 1
}

@test "a bad TZ matters only to a job that has no zone" {
    export TZ=Nowhere/Land
    accepted <<<$'timezone: UTC\njobs: {a: {run: x}}'
    refused "rota.yaml:1:1: timezone: \$TZ" <<<'jobs: {a: {run: x}, b: {run: x}}'
    line_count_is 1
}

@test "a job runs exactly one thing, with the keys that go with it" {
    refused '1:8: job "a" has nothing to run' <<<'jobs: {a: {every: 1h}}'
    refused 'both "run" and "plugin"' <<<'jobs: {a: {run: x, plugin: exec}}'
    refused 'the command is empty' <<<'jobs: {a: {run: ""}}'
    refused 'has "with", which goes only with "plugin"' <<<'jobs: {a: {run: x, with: {nice: 1}}}'
    refused 'has "dir", which goes only with "run"' \
        <<<'jobs: {a: {plugin: ./typed.so, with: {label: x}, dir: /}}'
}

@test "options are judged by the plugin's declaration, and then by its check" {
    refused <<'END'
plugins: [./typed.so]
jobs:
  a: {plugin: typed, with: {lable: x}}
  b: {plugin: typed}
  c: {plugin: typed, with: {label: [x], count: many, colour: rad}}
  d: {plugin: typed, with: {label: x, count: -1}}
  e: {plugin: typed, with: {label: {fil: x}}}
END
    output_has '3:29: plugin "typed" has no option "lable"; did you mean "label"?' \
        '4:3: job "b" lacks "label"' '5:36: label: this is a list' \
        '5:48: count: "many" is not a whole number' '5:62: colour: "rad" is not one of red, green' \
        '6:3: job "d": ' '"count" is below zero' '7:36: label: this is a map' '{file: PATH}'
    line_count_is 7
}

@test "no message shows the value of a secret option" {
    local value
    for value in 'pin: hunter2' 'pin: [hunter2]' 'password: @hunter2' 'password: *hunter2' \
        'password: !hunter2' 'password: “hunter2”' $'\tpassword: hunter2' 'password: "hunter2'; do
        printf 'jobs:\n a:\n  plugin: ./typed.so\n  with:\n   label: "x"\n   %s\n' "$value" >rota.yaml
        run -2 rota check
        output_has rota.yaml:6:
        output_lacks hunter2
    done
}

@test "a missing plugin is refused once, with the nearest name" {
    refused '1:20: there is no plugin "exce"' 'did you mean "exec"?' <<<'jobs: {a: {plugin: exce}}'
    refused "1:11: there is no plugin file $PWD/gone.so" \
        <<<$'plugins: [./gone.so]\njobs: {a: {plugin: gone}}'
    line_count_is 1
    refused 'rota expands neither ~ nor' <<<'plugins: [~/typed.so]'
}

@test "a file that is no shared object, or no plugin, is refused" {
    echo 'int main;' >text.so
    refused '1:11:' text.so 'shared object' <<<'plugins: [text.so]'
    build_object plain <<<'int answer = 42;'
    refused '1:11:' plain.so ROTA_PLUGIN <<<'plugins: [plain.so]'
}

@test "a plugin that wants a newer interface is refused" {
    echo 'ROTA_99 { global: rota_future; };' >future.map
    build_object future -Wl,-soname,librota.so.0,--version-script=future.map \
        <<<'void rota_future(void) {}'
    build_object newer -x none future.so <<'END'
#include <rota/plugin.h>
RotaStep rota_future(RotaRun *run);
static RotaStep start(RotaRun *run) { return rota_future(run); }
ROTA_PLUGIN(.name = "newer", .start = start);
END
    refused '1:11:' 'needs a newer rota' <<<'plugins: [newer.so]'
}

@test "a plugin that blocks refuses the loop" {
    build_object slow <<'END'
#include <rota/plugin.h>
ROTA_PLUGIN(.name = "slow", .start = rota_done, .flags = ROTA_PLUGIN_BLOCKS);
END
    accepted <<<'jobs: {a: {plugin: ./slow.so}}'
    refused '1:37: mode: plugin "slow" blocks' <<<'jobs: {a: {plugin: ./slow.so, mode: loop}}'
}

@test "a plugin's name is looked up in plugin-path, then ROTA_PLUGIN_PATH" {
    mkdir good bad
    mv typed.so good
    echo broken >bad/typed.so
    local job='jobs: {a: {plugin: typed, with: {label: x}}}'
    ROTA_PLUGIN_PATH=bad accepted <<<"{plugin-path: [good], $job}"
    ROTA_PLUGIN_PATH=:good:bad accepted <<<"$job"
    ROTA_PLUGIN_PATH=good refused bad/typed.so <<<"{plugin-path: bad, $job}"
}

@test "two listed plugins may not have one name" {
    cp typed.so twin.so
    refused '1:21: plugins:' 'is called "typed" too' <<<'plugins: [typed.so, twin.so]'
}

@test "an unknown pool or job is refused" {
    refused 'no job "bakup"; did you mean "backup"?' <<<'jobs: {backup: {run: x, after: bakup}}'
    refused 'no pool "databse"; did you mean "database"?' \
        <<<$'pools: {database: 1}\njobs: {a: {run: x, pool: databse}}'
}

@test "a cycle through after, on-failure or both is refused" {
    refused 'cycle: a -> a' <<<'jobs: {a: {run: x, after: a}}'
    refused 'cycle: a -> b -> a' <<<'jobs: {a: {run: x, on-failure: b}, b: {run: x, on-failure: a}}'
    refused 'cycle: a -> b -> a' <<<'jobs: {a: {run: x, on-failure: b, after: b}, b: {run: x}}'
    accepted <<<'jobs: {a: {run: x, on-failure: b}, b: {run: x, after: a}}'
}

@test "a job's name is printable text of at most 200 characters" {
    accepted '<b>größe & 备份</b>' <<<'jobs: {"<b>größe & 备份</b>": {run: x}}'
    accepted <<<"jobs: {$(printf 'é%.0s' {1..200}): {run: x}}"
    refused 'limit of 200 characters' <<<"jobs: {$(printf 'é%.0s' {1..201}): {run: x}}"
    refused 'job "a\nb\x1b" has a character that' <<<'jobs: {"a\nb\e": {run: x}}'
    refused 'has no name' <<<'jobs: {"": {run: x}}'
}
