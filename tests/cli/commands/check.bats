#!/usr/bin/env bats
# What rota check says of a sound file.

load ../support/common
load ../support/config

@test "each job gets its schedule in words and its next run" {
    accepted <<'END'
timezone: Europe/Berlin
defaults: {run: x}
jobs:
  far: {schedule: "0 30 2 1 7 * 2150"}
  weekdays: {schedule: "30 2 * * 1-5", jitter: 5m}
  often: {every: 90m, delay: 10s}
  early: {schedule: "@reboot"}
  last: {after: [far, often, early]}
  asked: {}
  off: {every: 1h, enabled: no}
END
    [[ ${lines[1]} == "far "*" 2150-07-01T02:30:00+02:00  at 02:30"* ]]
    [[ ${lines[2]} == *"at 02:30, Monday to Friday (Europe/Berlin), up to 5m late" ]]
    [[ ${lines[3]} == *"every 1h30m, first after 10s" ]]
    [[ ${lines[4]} == "early "*" at the start "*" at boot" ]]
    [[ ${lines[5]} == "last "*" - "*" after far, often and early" ]]
    [[ ${lines[6]} == "asked "*" - "*" when asked for" ]]
    [[ ${lines[7]} == "off "*" disabled "*" every 1h" ]]
}

@test "--json is an array with an object for each job" {
    echo 'jobs: {"a\"": {run: x, at: [2150-01-01, 2001-01-01]}, b: {run: x}}' >rota.yaml
    rota check --json >out.json
    python3 - <<'END'
import json
a, b = json.load(open("out.json"))
assert (a["job"], a["plugin"], a["next"]) == ('a"', "exec", "2150-01-01T00:00:00Z"), a
assert len(a["warnings"]) == 1 and a["warnings"][0].startswith("rota.yaml:1:"), a
assert (b["next"], b["warnings"], b["schedule"]) == (None, [], "when asked for"), b
END
}

@test "warnings have their place, go to standard error, and leave the status alone" {
    accepted 'rota.yaml:2:25: warning: job "a":' 'rota.yaml:3:19: warning: job "b":' 'in the past' \
        'rota.yaml:4:22: warning:' 'holds back only' 'rota.yaml:5:20: warning:' 'expands neither' <<'END'
jobs:
  a: {run: x, schedule: "* 3 * * *"}
  b: {run: x, at: 2001-01-01 09:00}
  c: {run: x, delay: 1m}
  d: {run: x, dir: ~/work}
END
    run -0 --separate-stderr rota check
    output_lacks warning
}

@test "a user that the machine lacks is warned of once" {
    accepted 'rota.yaml:3:21: warning: job "b": this machine has no user "rota-no-such"' <<'END'
jobs:
  a: {run: x, user: root}
  b: {run: x, user: rota-no-such}
  c: {run: x, user: rota-no-such}
  d: {run: x, user: 0}
END
    output_lacks 'job "a"' 'job "c"' 'job "d"'
}

@test "a pipeline needs no warning" {
    accepted <<<'jobs: {a: {run: dump | gzip}}'
    output_lacks warning
}

@test "a machine without bash is warned of once, for the jobs that need it" {
    preload no-bash
    accepted 'rota.yaml:4:3: warning: job "c": this machine has no /bin/bash' 'another in "shell"' <<'END'
jobs:
  a: {run: [x]}
  b: {run: x, shell: /bin/sh}
  c: {plugin: exec, with: {command: x}}
  d: {run: x}
END
    output_lacks 'job "a"' 'job "b"' 'job "d"'
    accepted "no /bin/bash" <<<'jobs: {a: {run: x}}'
    accepted "no /gone/zsh" <<<'{defaults: {shell: /gone/zsh}, jobs: {a: {run: x}}}'
    output_lacks bash
}

@test "a mail job with neither a sendmail nor a server is warned of" {
    rota plugins mail >/dev/null 2>&1 || skip "this build has no mail plugin"
    accepted "warning: job \"a\": this machine has no $PWD/sendmail" 'an SMTP server in "url"' \
        <<<'jobs: {a: {plugin: mail, with: {to: ops, sendmail: sendmail}}}'
    install /dev/null sendmail
    run -0 rota check
    output_lacks warning
    accepted <<<'jobs: {a: {plugin: mail, with: {to: o@x.test, sendmail: gone, url: "smtp://x.test"}}}'
    output_lacks warning
    accepted <<<'jobs: {a: {plugin: mail, with: {to: ops}}}'
    [ -x /usr/sbin/sendmail ] || output_has "has no /usr/sbin/sendmail"
}

@test "labels that no cluster will heed are warned of, in the defaults too" {
    accepted 'this machine runs the job' <<<'{defaults: {nodes: [gpu]}, jobs: {a: {run: x}}}'
}

@test "a crontab that was imported without its shell is warned of" {
    accepted "SHELL does not choose the shell" <<<'{defaults: {env: {SHELL: /bin/sh}}, jobs: {a: {run: x}}}'
    accepted <<<'{defaults: {shell: /bin/sh, env: {SHELL: /bin/sh}}, jobs: {a: {run: x}}}'
    output_lacks warning
}

@test "a variable in braces is warned of in any value of env, which is not shown" {
    accepted 'URL is taken as it stands' 'OTHER is taken as it stands' <<'END'
jobs:
  a: {run: x, env: {URL: "db://me:hush@${DB_HOST}/shop", PRICE: "5$", ODD: "${}a${1", WORD: a$b}}
  b: {plugin: exec, with: {argv: [x], env: {OTHER: "${A:-b}"}}}
END
    output_lacks hush PRICE ODD WORD
}

@test "a command that a YAML comment cuts short gets a warning" {
    for script in 'echo "ticket #1"' "echo 'ticket #1'"; do
        accepted '3:10: warning' "never closes" <<<$'jobs:\n  a:\n    run: '"$script"
    done
    for script in "echo \"it's\"" "echo it\\'s" "echo '\"'" "echo \"\$(echo \"it's\")\"" "true # it's"; do
        accepted <<<$'jobs:\n  a:\n    run: |-\n      '"$script"
        output_lacks warning
    done
}

@test "words that no shell will split or expand get a warning" {
    for keys in 'run: [echo hello]' 'run: [cd /srv, make]' 'run: a, shell: /bin/bash -e'; do
        accepted "an item of its own" <<<"jobs: {a: {$keys}}"
    done
    for keys in 'run: [~/bin/a]' "run: a, env: {PATH: '\$PATH:/opt/bin'}" 'run: a, env: {HOME: ~/a}' \
        "run: a, env: {FLAGS: '-g \${FLAGS}'}"; do
        accepted "expands neither" <<<"jobs: {a: {$keys}}"
        output_lacks /opt/bin
    done
    accepted "expands neither" <<<"{defaults: {env: {PATH: ~/bin}}, jobs: {a: {run: a, env: {B: c}}}}"
    accepted <<<"jobs: {a: {run: [./my script, a b], env: {PASSWORD: a\$b, PATH: {env: P}}}}"
    output_lacks warning
}

@test "secrets need not be there when the file is checked" {
    accepted <<<'jobs: {a: {run: x, env: {A: {file: gone}, B: {env: NOT_SET}}}}'
}

@test "the file is found through -f and ROTA_FILE" {
    echo 'jobs: {elsewhere: {run: x}}' >other.yaml
    run -2 rota check
    output_has "there is no ./rota.yaml"
    run -0 rota -f other.yaml check
    output_has elsewhere
    ROTA_FILE=other.yaml run -0 rota check
    output_has elsewhere
}
