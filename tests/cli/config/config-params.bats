#!/usr/bin/env bats
# The params that a job declares, and the params and results that its options name.
# shellcheck disable=SC2016

load ../support/common
load ../support/config

# Usage: job_is_refused KEYS TEXT...
job_is_refused() {
    refused "${@:2}" <<<"jobs: {a: {$1}}"
}

@test "check says each form of param in words, and as JSON" {
    accepted "with region: eu, depth: full (one of full, quick), file: required, note: \"\" (matching .*)" <<'END'
jobs:
  a:
    params:
      region: eu
      depth: {default: full, choices: [full, quick]}
      file:
      note: {default: "", pattern: ".*"}
    run: x
END
    rota check --json | jq_holds '.[0].params | .file.default == null and .depth.choices == ["full", "quick"]'
}

@test "a param that is badly declared is refused at its place" {
    job_is_refused 'run: x, params: [a]' 'rota.yaml:1:28: params: this is a list' '{region: eu}'
    job_is_refused 'run: x, params: {Dry-Run: a}' '"Dry-Run" will not do as a name; write small letters'
    job_is_refused 'run: x, params: {p: [a, b]}' 'choices: [a, b]}'
    job_is_refused 'run: x, params: {p: {enum: [a]}}' 'did you mean "choices"?'
    job_is_refused 'run: x, params: {p: {choices: []}}' 'no value would do'
    job_is_refused 'run: x, params: {p: {choices: [a, [b]]}}' 'where one value is wanted'
    job_is_refused 'run: x, params: {p: {choices: [a], pattern: a}}' 'leave out one'
    job_is_refused 'run: x, params: {p: {default: c, choices: [a, b]}}' 'cannot be "c"; it must be one of: a, b'
    job_is_refused 'run: x, params: {p: {default: ab, pattern: a}}' 'cannot be "ab"; it must be a text that matches a'
    job_is_refused 'run: x, params: {p: {pattern: "a)|(b"}}' 'no regular expression'
}

@test "a job has at most 64 params, with 64 KiB of defaults" {
    accepted p64 <<<"jobs: {a: {run: x, params: {$(printf 'p%d: a, ' {1..64})}}}"
    job_is_refused "run: x, params: {$(printf 'p%d: a, ' {1..65})}" 'limit of 64 params'
    job_is_refused "run: x, params: {p: $(printf '%065536d' 0)}" 'the defaults have 65537 bytes'
}

@test "a pattern is for the whole value, and one that runs away is given up" {
    cat >rota.yaml <<'END'
jobs:
  a:
    params:
      p: {default: a, pattern: "a|b+$"}
      slow: {default: b, pattern: "(a*)*(a*)*[bc]"}
      long: {default: a, pattern: "[a-z]+"}
    run: "true"
END
    rota once a --set p=bb --set "long=$(printf '%060000d' 0 | tr 0 a)"
    for value in ab xa $'bb\n' $'a\n'; do
        run -2 rota once a --set "p=$value"
        output_has 'it must be a text that matches a|b+$'
    done
    run -2 timeout 60 rota once a --set "slow=$(printf '%0200d' 0 | tr 0 a)"
    output_has "takes too long"
}

@test "a required param is refused on a job that runs by itself" {
    job_is_refused 'run: x, every: 1h, params: {p: }' 'runs on its own schedule' 'give it a default'
    refused 'job "b" runs as a handler' <<<'jobs: {a: {run: x, on-failure: b}, b: {run: x, params: {p: }}}'
    refused 'no job above "b" has the param "p"' <<<'jobs: {a: {run: x}, b: {run: x, after: a, params: {p: }}}'
    accepted "p: required" <<<'jobs: {c: {run: x, after: b, params: {p: }}, b: {run: x, after: a}, a: {run: x, params: {p: 1}}}'
}

@test "a value may not be a command, a program, a shell, a user or a variable that steers them" {
    for keys in 'run: {param: p}' 'run: [{param: p}, a]' 'run: x, shell: [sh, {param: p}]' \
        'run: x, user: {param: p}' 'run: [sudo, /bin/bash, -ec, {param: p}]' \
        'plugin: exec, with: {command: {param: p}}' 'plugin: exec, with: {argv: {param: p}}' \
        'run: x, env: {'{PATH,LD_PRELOAD,BASH_ENV,IFS}': {param: p}}'; do
        job_is_refused "params: {p: a}, $keys" "a param may not be"
    done
    refused "a result may not be a shell command" <<<'jobs: {a: {run: x}, b: {after: a, run: {result: a.x}}}'
    accepted "p: a" <<<'jobs: {a: {params: {p: a}, run: [grep, -c, {param: p}], env: {FILE_PATH: {param: p}}}}'
    accepted "p: a" <<<'jobs: {a: {params: {p: a}, run: [sh, -c, "echo $1", sh, {param: p}]}}'
}

@test "a value that nothing can supply is refused" {
    job_is_refused 'params: {region: eu}, run: [x, {param: regoin}]' 'has no param "regoin"; did you mean "region"?'
    job_is_refused 'run: [x, {result: file}]' 'write JOB.NAME'
    job_is_refused 'run: [x, {result: a.File}]' 'will not do as a name'
    job_is_refused 'run: [x, {result: nobody.file}]' 'there is no job "nobody"'
    job_is_refused 'run: [x, {result: a.file}]' 'job "a" is not above "a"'
    refused 'job "ab" is not above "c"' <<<'jobs: {a: {run: x}, ab: {run: x}, c: {after: a, run: [x, {result: ab.f}]}}'
    refused 'also runs on its own schedule' <<<'jobs: {a: {run: x}, b: {after: a, every: 1h, run: [x, {result: a.f}]}}'
    refused 'with a default' <<<'jobs: {a: {run: x, params: {p: 1}}, b: {after: a, every: 1h, run: [x, {param: p}]}}'
    accepted "after b; with p: 1" \
        <<<'jobs: {a.1: {run: x, params: {p: 1}}, b: {after: a.1, run: x}, c: {after: b, run: [x, {result: a.1.f}, {param: p}]}}'
}

@test "a default or a choice that does not suit its option is refused" {
    job_is_refused 'run: x, nice: {param: p}, params: {p: {default: 1, choices: [1, low]}}' \
        'nice: the param "p" can have a value that will not do here' '"low"'
}

@test "a command that names a result still has its other options checked" {
    accepted 'from 0 to 255' <<<'jobs: {a: {run: x}, b: {after: a, ok-exit: 999, run: [x, {result: a.f}]}}'
}

@test "a long chain may name the values of its first job throughout" {
    {
        echo 'jobs:'
        echo '  j0: {run: x, params: {p: 1}}'
        seq 20000 | awk '{ printf "  j%d: {after: j%d, run: [x, {param: p}, {result: j0.f}]}\n", $1, $1 - 1 }'
    } >rota.yaml
    [ "$(rota check | grep -c 'with p: 1')" = 20001 ]
}
