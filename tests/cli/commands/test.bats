#!/usr/bin/env bats
# rota test.
# shellcheck disable=SC2154,SC2016

load ../support/daemon
load ../support/plugins

setup() {
    enter_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
}

# Usage: flawed OPTIONS
flawed() {
    job "plugin: flawed, with: {$1}"
}

# Usage: script <TEXT. The job runs it.
script() {
    cat >script.sh
    job "run: [sh, script.sh]${1:+, $1}"
}

# Usage: failed NUMBER... Exactly those cases have.
failed() {
    [ "$(sed -n 's/^not ok \([0-9]\) .*/\1/p' <<<"$output" | xargs)" = "$*" ] ||
        { echo "$output" && false; }
}

nothing_sleeps() {
    ! pgrep -f '^sleep 987\.25$'
}

@test "a sound plugin that sleeps an hour passes every case" {
    flawed ''
    run -0 rota test job
    diff - <(echo "$output") <<'END'
1..8
ok 1 - undisturbed
ok 2 - again, in a new process
ok 3 - after another run in the same process
ok 4 - with a yield wherever one is offered
ok 5 - with a restart after each checkpoint
ok 6 - with a stop after each step
ok 7 - in thread mode
ok 8 - in process mode
END
}

@test "a plugin that saves half its state fails, with the checkpoint and the seed" {
    flawed 'flaw: half'
    run -1 rota test job --seed 7
    failed 5 6
    output_has '# the result sum is "14", and was "15" in the undisturbed run' \
        '# that was after checkpoint 1 of 5, in start(), with --seed 7' \
        '# that was after step 1 of 6, in start(), with --seed 7'
}

@test "state in a static variable is found" {
    flawed 'flaw: static'
    run -1 rota test job
    failed 3 5 6
    output_has 'the result sum is "30", and was "15"' 'static variable'
}

@test "a descriptor that is left open is named, after a stop or after every run" {
    flawed 'flaw: stop-leak'
    run -1 rota test job
    failed 6
    output_has '# it left open: /dev/zero' 'after step 1 of 6'
    flawed 'flaw: leak'
    run -1 rota test job
    failed 3
    output_has '# it left open: /dev/zero'
}

@test "a stop that sleeps beyond its grace is found" {
    job 'plugin: flawed, grace: 100ms, with: {flaw: slow-stop}'
    run -1 rota test job
    failed 6
    output_has '# it did not stop within its grace of 100ms'
}

@test "a crash names its step, and the other cases go on" {
    flawed 'flaw: crash'
    run -1 rota test job
    output_has 'not ok 4' '# it was killed by SIGKILL (Killed) in step 3; the last call was of add()' \
        'ok 8 - in process mode'
    flawed 'flaw: crash-in-cleanup'
    run -1 rota test job
    output_has 'not ok 1' 'the last call was of cleanup()'
}

@test "the steps of a stripped plugin have only their numbers" {
    strip -o flawed.so "$ROTA_PLUGIN_PATH/flawed.so"
    flawed 'flaw: crash'
    ROTA_PLUGIN_PATH=$PWD run -1 rota test job
    output_has $'(Killed) in step 3\n'
}

@test "a process that is left fails the test, and is ended" {
    flawed 'flaw: child'
    run -1 rota test job
    output_has 'not ok 1' '# it left processes running' 'Bail out!'
    wait_until nothing_sleeps
    job 'run: "sleep 987.25 &"'
    run -1 rota test job
    output_has 'not ok 1' '# it left processes running'
    wait_until nothing_sleeps
}

@test "a long run is sampled" {
    flawed 'limit: 10000'
    run -0 rota test job --samples 3 --seed 5 --before 'echo >>runs'
    output_has '# tried 3 of 10000 checkpoints, with --seed 5' '# tried 3 of 10001 steps'
    [ "$(wc -l <runs)" = 13 ]
}

@test "a command is restarted from its checkpoints, and one that forgets its sum fails" {
    script <<'END'
set -- ${ROTA_CHECKPOINT:-0 0}
n=$1 sum=$2
while [ "$n" -lt 3 ]; do
    n=$((n + 1)) sum=$((sum + n))
    echo "checkpoint $n $sum" >"$ROTA_REPORT"
done
echo "result sum=$sum" >"$ROTA_REPORT"
END
    run -0 rota test job
    output_lacks SKIP
    sed -i 's/sum=$2/sum=0/' script.sh
    run -1 rota test job
    output_has 'not ok 5' 'the result sum is "5", and was "6"' 'checkpoint 1 of 3'
}

@test "a deferral takes no time, keeps its results, and cannot go on for ever" {
    script <<'END'
[ -z "$ROTA_CHECKPOINT" ] || exit 0
printf 'result early=1\ncheckpoint later\ndefer 3d\n' >"$ROTA_REPORT"
END
    run -0 rota test job
    output_lacks 'sets no result'
    flawed 'flaw: defer'
    run -1 rota test job
    output_has 'deferred 1000 times'
}

@test "--before resets a job's effects, and without it the test says so" {
    job 'run: [mkdir, made]'
    run -1 rota test job
    output_has 'not ok 2' 'exit status 1' --before 'Bail out!'
    run -0 rota test job --before 'rm -rf made'
    output_has '# it sets no result' '# SKIP it saves no checkpoint'
    run -1 rota test job --before 'echo no disk >&2; exit 3'
    output_has '# the command of --before exited with status 3: no disk'
}

@test "a result that differs by itself is not compared" {
    script <<<'echo "result pid=$$" >"$ROTA_REPORT"'
    run -0 rota test job
    output_has '# the result pid differs from run to run'
}

@test "what a job prints is never taken for TAP, and -v shows it" {
    script 'params: {word: {}}' <<<'echo "ok $ROTA_PARAM_WORD"; printf "give-up no\tok 9\033\n" >"$ROTA_REPORT"'
    run -1 --separate-stderr rota test job --set word=99 -v
    [ "${#lines[@]}" = 4 ]
    output_lacks 'ok 99' $'\033'
    [[ $stderr == *'ok 99'* ]]
}

@test "a timeout or a signal ends the test, and the job's processes" {
    job 'run: "touch began; exec sleep 987.25", timeout: 200ms'
    run -1 rota test job
    output_has 'not ok 1' 'Bail out!'
    wait_until nothing_sleeps

    rm -f began
    job 'run: "touch began; exec sleep 987.25"'
    rota test job >tap 3>&- &
    wait_until test -e began
    kill $!
    wait $! || true
    wait_until grep -q '# the test was interrupted' tap
    wait_until nothing_sleeps
}

@test "a mistake on the command line runs nothing" {
    job 'run: [touch, ran]'
    run -2 rota test jbo
    run -2 rota test job --samples 0
    run -2 rota test job --seed soon
    run -2 rota test job --set word=1
    [ ! -e ran ]
}
