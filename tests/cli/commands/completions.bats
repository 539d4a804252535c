#!/usr/bin/env bats
# The installed completions, typed into real shells.
# shellcheck disable=SC2016,SC2154

load ../support/common

setup() {
    enter_scratch
    use_installed_rota
    export LC_ALL=C.UTF-8
    cat >rota.yaml <<'END'
include: [more.yaml]
jobs:
  backup: {run: "true"}
  two words: {run: "true"}
  db:vacuum: {run: "true"}
  größe: {run: "true"}
  odd $(touch x) `touch x`; it's "\!*&: {run: "true"}
END
    echo 'jobs: {included: {run: "true"}}' >more.yaml
    echo 'jobs: {elsewhere: {run: "true"}}' >"$HOME/other file.yaml"
}

type_into() {
    timeout 60 python3 "$SRCDIR/tests/cli/support/type-into.py" "$@"
}

# Checks that the keys of $1, with ^ for a tab, give the words of $2 in both shells.
completes() {
    local keys=${1//^/$'\t'} bash zsh

    bash=$(find "$BUILDDIR/stage" -path '*/bash-completion/completions/rota')
    zsh=$(find "$BUILDDIR/stage" -name _rota -printf %h)
    run -0 type_into ". '$bash'" "$keys" bash --norc
    [ "$output" = "$2" ]
    run -0 type_into "fpath=('$zsh' \$fpath); bindkey -e; autoload compinit; compinit -uC" "$keys" zsh -f
    [ "$output" = "$2" ]
}

@test "commands, options, choices, files and folders are completed" {
    completes 'hist^--st^' '<history><--stat>'
    completes 'help trig^' '<help><trigger>'
    completes 'run --log-f^j^--file=mo^' '<run><--log-format><json><--file=more.yaml>'
    completes 'status --state ho^ot' '<status><--state><home/ot>'
}

@test "job names come from the file and its includes, and only where a job may stand" {
    mkdir backup
    completes 'trigger --wait ba^in^' '<trigger><--wait><backup><in>'
    completes 'logs in^' '<logs><included>'
    completes 'next ba^' '<next><ba>'
}

@test "job names come from the file that the line names, on either side of the cursor" {
    completes '-f ~/other\ file.yaml once el^' "<-f><$HOME/other file.yaml><once><elsewhere>"
    completes $'once  --file="home/other file.yaml"\x01\e[C\e[C\e[C\e[C\e[C\e[C\e[C\e[C\e[C\e[Cel^' \
        '<once><elsewhere><--file=home/other file.yaml>'
}

@test "a job's params and their choices are completed" {
    echo 'jobs: {load: {run: "true", params: {region: eu, depth: {choices: [full, "very $quick"]}}}}' >more.yaml
    completes 'trigger load --set re^us --wait-^' '<trigger><load><--set><region=us><--wait-all>'
    completes 'trigger load --set d^f^--set=d^v^' '<trigger><load><--set><depth=full><--set=depth=very $quick>'
    completes 'trigger backup --set re^' '<trigger><backup><--set><re>'
}

@test "a job's name stays one word of text, however it was begun" {
    odd='<once><odd $(touch x) `touch x`; it'\''s "\!*&>'
    completes 'once od^' "$odd"
    completes "once 'od^" "$odd"
    completes 'once "od^' "$odd"
    completes 'once two\ w^' '<once><two words>'
    completes 'once db:v^' '<once><db:vacuum>'
    completes 'once grö^' '<once><größe>'
    [ ! -e x ]
}

@test "every command and option of the help is offered" {
    commands=$(rota --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\).*/\1/p')
    [ "$(rota __complete 'rota ' '' | sed 1,2d | cut -f 1)" = "$commands" ]
    for command in $commands; do
        diff <(rota "$command" --help | grep -oP '^ +(-\w, )?\K--[a-z-]+' | sort) \
            <(rota __complete "rota $command -" '' | sed 1,2d | cut -f 1 | sort)
    done
}

@test "completing loads no plugin, and finds the names in a file that has errors" {
    echo '#include <stdio.h>
        __attribute__((constructor)) static void tell(void) { fopen("loaded", "w"); }' >tell.c
    cc -shared -fPIC tell.c -o tell.so
    printf '%s\n' 'jobs: {a: {plugin: ./tell.so}, b: {shedule: never}, "c\td": {}}' >rota.yaml
    run -0 rota __complete 'rota once ' ''
    [ "$output" = $'words\n\na\nb' ]
    [ ! -e loaded ]
}
