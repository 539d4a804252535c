#!/usr/bin/env bats
# What a run is given and what it says, in every mode, through `rota once`.
# shellcheck disable=SC2016

load ../support/common

setup() {
    enter_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
}

# Usage: script_job [KEY...]. Writes the job "it", whose command is the text on standard input.
script_job() {
    printf '%s\n' 'jobs:' '  it:' "${@/#/    }" '    run: |' >rota.yaml
    sed 's/^/      /' >>rota.yaml
}

@test "a param reaches arguments, variables and standard input as text, in every mode" {
    value=$'-a "b" \'c\' $(touch made) <i>{{job}}\nsecond'
    for mode in loop thread process; do
        cat >rota.yaml <<END
jobs:
  it:
    mode: $mode
    params: {free_text: {pattern: "(?s).*"}, region: eu}
    run: [sh, -c, 'printf "%s|" "\$1" "\$V" "\$ROTA_PARAM_FREE_TEXT" "\$(cat)" \$ROTA_PARAM_REGION', sh, {param: free_text}]
    env: {V: {param: free_text}}
    stdin: {param: free_text}
END
        rota once it --set "free_text=$value" >printed
        [ "$(<printed)" = "$value|$value|$value|$value|eu|" ]
    done
    [ ! -e made ]
}

@test "a param that is undeclared, unfit or missing starts nothing" {
    script_job 'params: {file: , region: eu}' <<<'touch ran'
    run -2 rota once it
    output_has "--set file=VALUE"
    run -2 rota once it --set file=a --set regoin=us
    output_has 'did you mean "region"?'
    run -2 rota once it --set file=../a
    output_has "one plain word"
    run -2 rota once it --set file
    output_has "NAME=VALUE"
    [ ! -e ran ]
}

@test "the date is that of the slot, in the job's zone" {
    script_job 'schedule: "30 0 * * *"' 'timezone: Asia/Tokyo' <<<'echo "$ROTA_DATE $ROTA_DUE"'
    run -0 rota once it --due 2027-01-05
    output_has "2027-01-05 2027-01-04T15:30:00Z"
    run -2 rota once it --due "2027-01-05 03:00"
    output_has "--due: " "00:30"
}

@test "a follower is tried with --result" {
    echo 'jobs: {a: {run: x, params: {p: one}}, it: {after: a, run: [echo, {result: a.file}, {param: p}]}}' >rota.yaml
    run -2 rota once it
    output_has "--result a.file=VALUE"
    run -2 rota once it --result b.file=x
    output_has 'no job "b" above "it"'
    run -2 rota once it --result file=x.y
    output_has "JOB.NAME=VALUE"
    run -0 rota once it --result a.file=x=y.csv
    output_has "x=y.csv one"
}

@test "the params and the report of an outer run do not pass for this one's" {
    script_job <<<'echo "[${ROTA_PARAM_OUTER-}] [$ROTA_DATE]"; echo "result a=1" >>"$ROTA_REPORT"'
    ROTA_PARAM_OUTER=x ROTA_DATE=outer ROTA_REPORT=$PWD/outer run -0 rota once it
    output_has "[] [2" "result a=1"
    [ ! -e outer ]
}

@test "a plugin reads its values and sets results, in every mode" {
    for mode in loop thread process; do
        cat >rota.yaml <<END
jobs:
  a: {run: x}
  it:
    after: a
    mode: $mode
    params: {n: 7}
    plugin: sayer
    with: {number: {result: a.count}, ask: [date, param.n, result.a.count, param.x], set: {out: {param: n}}}
END
        run -0 rota once it --result a.count=12 --due 2027-01-05
        output_has "number 12" "date is [2027-01-05]" "param.n is [7]" "result.a.count is [12]" \
            "param.x is [nothing]" "result out=7"
        run -1 rota once it --result a.count=many
        output_has 'option "number": result.a.count: "many"'
        output_lacks "use 1"
    done
}

@test "a plugin that sets an unfit result fails" {
    echo 'jobs: {it: {plugin: sayer, with: {set: {Bad: x}}}}' >rota.yaml
    run -1 rota once it
    output_has 'plugin "sayer" cannot set the result "Bad": its name will not do'
}

@test "lines count however they are written, in every mode" {
    for mode in loop thread process; do
        script_job "mode: $mode" "nice: $([ $mode = thread ] && echo 1 || echo 0)" <<'END'
exec 3>/dev/null 9>/dev/null
printf '\357\273\277result marked=1\n\n' >"$ROTA_REPORT"
echo "result again=old" >"$ROTA_REPORT"
(echo "result again=new" >>"$ROTA_REPORT")
sh -c 'printf "result crlf=a b=c\r\n" >>"$ROTA_REPORT"' &
wait
python3 -c 'import subprocess; subprocess.run("echo result empty= >>$ROTA_REPORT", shell=True)'
printf 'result marked=1\rresult un' >>"$ROTA_REPORT"
printf 'ended=é' >>"$ROTA_REPORT"
END
        run -0 rota once it
        [ "$(grep -o 'result .*' <<<"$output" | paste -sd '|')" = \
            "result again=new|result crlf=a b=c|result empty=|result marked=1|result unended=é" ]
    done
}

@test "a process that is left with the report open does not hold the run" {
    script_job <<<'printf "result a=1" >>"$ROTA_REPORT"; sleep 300 >/dev/null 2>&1 & echo $! >pid'
    run -0 rota once it
    kill "$(<pid)"
    output_has "result a=1"
}

@test "a line that is not understood fails the run when the command has ended, and is quoted" {
    says() {
        script_job <<<"printf '$1\\n' >>\"\$ROTA_REPORT\"; touch ended"
        run -1 rota once it
        output_has "${@:2}"
        rm ended
    }
    says 'results a=1' '(write result NAME=VALUE, progress' '): "results a=1"'
    says 'result a' '"result a"'
    says 'result a = 1' 'its name will not do' '"result a = 1"'
    says 'result a=\377' 'not text in UTF-8'
    says 'result a=1\0002' 'a NUL byte'
}

@test "a run may have 64 results, and 64 KiB with its params" {
    for mode in loop process; do
        script_job "mode: $mode" 'params: {count: 1, size: 00001}' <<'END'
seq -f 'result r%.0f=' "$ROTA_PARAM_COUNT" >>"$ROTA_REPORT"
printf "result r1=%0${ROTA_PARAM_SIZE}d\n" 0 0 >>"$ROTA_REPORT"
END
        run -0 rota once it --set count=64
        run -1 rota once it --set count=65
        output_has 'cannot set the result "r65": a run may have 64 results'
        run -0 rota once it --set size=65519
        run -1 rota once it --set size=65520
        output_has "would have 65537 bytes"
        run -1 rota once it --set size=9000000
        output_has "a line of \$ROTA_REPORT is longer than 64 KiB"
    done
}

@test "secrets are masked in results and in a quoted line, and params are not" {
    echo hunter2hunter2 >secret
    for mode in loop thread process; do
        script_job "mode: $mode" 'params: {p: visible-value}' 'env: {S: {file: secret}, P: {param: p}}' \
            <<<'printf "%s\n" "result a=<$S> $P" "oops $S" >>"$ROTA_REPORT"'
        run -1 rota once it
        output_has "result a=<***> visible-value" '"oops ***"'
    done
}

@test "a command of another user has a report that is that user's alone, and is gone afterwards" {
    [ "$(id -u)" = 0 ] || skip "only root can change its user"
    script_job 'user: nobody' <<'END'
echo "result who=$(id -un)" >>"$ROTA_REPORT"
stat -c '%F %U %a' "$ROTA_REPORT" "${ROTA_REPORT%/*}"
echo "in ${ROTA_REPORT%/*}"
END
    run -0 rota once it
    output_has "result who=nobody" "fifo nobody 600" "directory root 711" "in /dev/shm/"
    [ ! -e "$(grep -o '/dev/shm/.*' <<<"$output")" ]
}
