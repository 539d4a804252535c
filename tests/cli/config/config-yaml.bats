#!/usr/bin/env bats
# YAML as people save it, and its limits.

load ../support/common
load ../support/config

write_clean() {
    cat >clean.yaml <<'END'
timezone: Europe/Berlin
jobs:
  größe:
    schedule: "30 2 * * 1-5"
    run: du -s .
    priority: high
    enabled: true
  second:
    schedule: "0 4 * * *"
    run: du -s .
    priority: high
END
}

# Checks that rota.yaml has the same runs as clean.yaml.
same_as_clean() {
    diff <(rota agenda clean.yaml --from 2027-01-04 2>&1) <(rota agenda --from 2027-01-04 2>&1)
    run -0 rota agenda --from 2027-01-04
    output_has "2027-01-04T02:30:00+01:00  größe"
}

@test "a byte-order mark, UTF-16 and any line ending change nothing" {
    write_clean
    { printf '\xef\xbb\xbf' && cat clean.yaml; } >rota.yaml && same_as_clean
    { printf '\xff\xfe' && iconv -f UTF-8 -t UTF-16LE clean.yaml; } >rota.yaml && same_as_clean
    { printf '\xfe\xff' && iconv -f UTF-8 -t UTF-16BE clean.yaml; } >rota.yaml && same_as_clean
    sed 's/$/\r/' clean.yaml >rota.yaml && same_as_clean
    tr '\n' '\r' <clean.yaml >rota.yaml && same_as_clean
    head -c -1 clean.yaml >rota.yaml && same_as_clean
}

@test "flow style, anchors, merges, block scalars, empty values and any case change nothing" {
    write_clean
    cat >rota.yaml <<'END'
%YAML 1.1
---
timezone: !!str Europe/Berlin
x-common: &common {run: du -s ., priority: High, schedule: "0 4 * * *"}
plugins:
jobs:
  größe:
    <<: *common
    schedule: >
      30 2
      * * 1-5
    enabled: Yes
    timeout:
    retry: ~
  "second": {<<: [*common, {schedule: "@hourly"}], enabled: on}
---
END
    same_as_clean
}

@test "a tab as indentation is named, with the mended line" {
    refused 'rota.yaml:3:1: a tab indents this line' 'write "    every: 1h"' \
        <<<$'jobs:\n  a:\n\t\tevery: 1h'
    refused 'rota.yaml:4:' 'a tab indents' <<<$'jobs:\n  a:\n    run: x\n\tevery: 1h'
}

@test "an unquoted star or @ is named, with the mended line" {
    refused 'rota.yaml:3:15: unquoted text cannot begin with *' 'schedule: "*/5 * * * *"' \
        <<<$'jobs:\n  a:\n    schedule: */5 * * * * # often'
    refused 'schedule: "* * * * *"' <<<$'jobs:\n  a:\n    schedule: * * * * *'
    refused '3:15:' 'schedule: "@daily"' <<<$'jobs:\n  a:\n    schedule: @daily'
    refused 'schedule: "@daily"' <<<'jobs: {a: {schedule: @daily, run: x}}'
    refused ': "*/5 * * * *"' <<<$'jobs:\n  a:\n    schedule:\n      - */5 * * * *'
    printf 'jobs:\r\n  ä: {schedule: @daily}\r\n' | iconv -f UTF-8 -t UTF-16 >rota.yaml
    run -2 rota check
    output_has 2:17: 'schedule: "@daily"'
}

@test "curly quotes and no-break spaces are named" {
    refused '3:15:' 'curly quotes' 'schedule: "0 3 * * *"' \
        <<<$'jobs:\n  a:\n    schedule: “0 3 * * *”\n    run: x'
    line_count_is 1
    refused 'curly quotes' <<<$'jobs:\n  a:\n    run: “echo a: b”'
    accepted <<<$'jobs:\n  a:\n    description: “Big” backup\n    run: x'
    refused '2:1:' 'no-break space' <<<$'jobs:\n\xc2\xa0\xc2\xa0a: {run: x}'
    refused '1:10:' 'no-break space' <<<$'timezone:\xc2\xa0UTC\njobs: {}'
    refused '3:5:' 'no-break space' <<<$'jobs:\n  a:\n    run:\xc2\xa0x'
}

@test "a crontab in place of YAML gets the command that turns it into YAML" {
    refused 'rota.yaml:3:1: this is a crontab' 'rota import rota.yaml' \
        <<<$'# m h dom mon dow\nPATH=/bin:/usr/bin\n*/5 * * * * echo a: b'
    refused 'this is a crontab' <<<$'30\t2 * * mon-fri\tbackup'
    refused 'this is a crontab' <<<'@reboot start'
}

@test "bytes that are no UTF-8 are placed" {
    refused 'rota.yaml:2:5:' 'save it as UTF-8' <<<$'jobs:\n  gr\xf6\xdfe: {run: x}'
    refused 'rota.yaml:1:7:' 'U+001B' <<<$'jobs: \e'
}

@test "other broken YAML gets a place and a hint" {
    refused '3:16:' 'put text that holds ": " in quotes' <<<$'jobs:\n  a:\n    run: echo a: b'
    refused '3:10:' 'close the quote' <<<$'jobs:\n  a:\n    run: "echo\n'
    refused '3:10:' 'run: "! grep x y"' <<<$'jobs:\n  a:\n    run: ! grep x y'
    refused 'did you mean *common?' <<<$'x-a: &common {}\ndefaults: *comon'
    refused '1:1:' 'is Markdown' <<<$'```yaml\njobs: {}\n```'
    refused 'cannot hold a NUL' <<<'jobs: {a: {run: "a\0b"}}'
    refused 'no such anchor ends above it' <<<'jobs: &all {a: *all}'
}

@test "a repeated key and a second document are errors" {
    refused '3:3: the key "a" is repeated (it is first on line 2)' \
        <<<$'jobs:\n  a: {run: x}\n  a: {run: y}'
    { echo jobs: && seq -f '  j%.0f: {run: x}' 50 && echo '  j7: {run: y}'; } >rota.yaml
    run -2 rota check
    output_has '52:3: the key "j7" is repeated (it is first on line 8)'
    refused '3:1: a second document' <<<$'jobs: {}\n---\njobs: {}'
}

@test "a file past 64 MB is refused, from a pipe too" {
    truncate -s 64000001 rota.yaml
    run -2 rota check
    output_has "limit of 64 MB"
    run -2 bash -c 'yes "# more" 2>/dev/null | rota check /dev/stdin'
    output_has "limit of 64 MB"
}

@test "32 levels of nesting pass and 33 do not, through aliases too" {
    local deep
    deep=$(printf '[%.0s' {1..31})$(printf ']%.0s' {1..31})
    accepted <<<"x-a: $deep"
    refused '1:37:' 'limit of 32 levels' <<<"x-a: [$deep]"
    refused '2:7:' 'limit of 32 levels' <<<"x-a: &a $deep"$'\nx-b: [*a]'
}

@test "aliases may not expand without bound" {
    echo 'x-0: &a0 [ha, ha]' >rota.yaml
    for i in {1..28}; do
        echo "x-$i: &a$i [*a$((i - 1)), *a$((i - 1))]"
    done >>rota.yaml
    run -2 rota check
    output_has "limit of 20 million values"
    line_count_is 1
}

@test "a chain of 200,000 jobs is searched for its cycle, and one job more is refused" {
    awk 'BEGIN { print "defaults: {run: x}\njobs:"
        for (i = 0; i < 200000; i++) print "  j" i ": {after: j" (i + 1) % 200000 "}" }' >rota.yaml
    run -2 rota check
    output_has "in a cycle: j0 -> j199999" "(199994 more)"
    line_count_is 1
    echo '  last: {}' >>rota.yaml
    run -2 rota check
    output_has "rota.yaml:200003:3:" "limit of 200,000 jobs"
}
