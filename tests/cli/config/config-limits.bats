#!/usr/bin/env bats
# How the key `limits` is read. The tests in tests/guest hold runs to it.

load ../support/common
load ../support/config

# Usage: limits_are_refused VALUE TEXT...
limits_are_refused() {
    refused "${@:2}" <<<"jobs: {a: {run: x, limits: $1}}"
}

@test "a bad limit is refused at its place, with a way to write it" {
    limits_are_refused 2GiB 'rota.yaml:1:28: limits: this is' '{memory: 2GiB, cpu: 50%}, or none'
    limits_are_refused '{memory: 512}' 'rota.yaml:1:37: memory: 512 is too little' 'with its unit'
    limits_are_refused '{memory: 0}' 'leave the key out'
    limits_are_refused '{memory: lots}' 'memory: "lots"'
    limits_are_refused '{memory: [1GiB]}' 'where one value is wanted'
    for cpu in 2 0.5 500m 0% -5% 12.5% 1000001% '"%"'; do
        limits_are_refused "{cpu: $cpu}" 'is not a whole percentage' '200% for two'
    done
    for count in 0 -1 many 4194305; do
        limits_are_refused "{processes: $count}" 'is not a number from 1 to 4194304'
    done
    limits_are_refused '{pids: 5}' 'limits has no key "pids"; did you mean "processes"?'
}

@test "limits on a plugin that executes inside the daemon are refused" {
    for mode in loop thread; do
        refused 'job "a" has "limits"' 'give it "mode: process"' \
            <<<"jobs: {a: {plugin: ./typed.so, with: {label: x}, mode: $mode, limits: {cpu: 5%}}}"
    done
}

@test "check accepts limits on commands and helpers, though this machine may have no cgroup" {
    accepted command long-form helper unlimited <<'END'
jobs:
  command: {run: x, limits: {memory: 1.5GiB, cpu: 250%, processes: 64}}
  long-form: {plugin: exec, with: {command: x}, limits: {cpu: 50 %}}
  helper: {plugin: ./typed.so, with: {label: x}, mode: process, limits: {memory: 500MB}}
  unlimited: {plugin: ./typed.so, with: {label: x}, limits: none}
END
}
