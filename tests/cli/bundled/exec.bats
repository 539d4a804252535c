#!/usr/bin/env bats
# The exec plugin. A dollar sign in single quotes is for the shell of the job.
# shellcheck disable=SC2016

load ../support/bundled

@test "a command goes to the shell, and its output and status are shown, in every mode" {
    for mode in loop thread process; do
        job exec 'command: "echo $((6 * 7)); echo oops >&2"' "mode: $mode"
        run -0 rota once it --yield-always
        output_has 42 oops "exit status 0"
    done
}

@test "argv reaches the program word for word" {
    job exec "argv: [printf, '<%s>', 'a b', '\$HOME', '*', '']"
    run -0 --separate-stderr rota once it
    [ "$output" = '<a b><$HOME><*><>' ]
}

@test "env, dir, stdin and nice reach the command" {
    mkdir sub
    job exec 'command: "echo $A; pwd; cat; nice", env: {A: b=c}, dir: sub, stdin: "in\n", nice: 3'
    run -0 --separate-stderr rota once it
    [ "$output" = "$(printf 'b=c\n%s/sub\nin\n%s' "$PWD" "$(nice -n 3 nice)")" ]
}

@test "shell text fails with its first command that fails, in a pipeline too" {
    for text in '(exit 3) | gzip >dump\ntouch went-on' 'cd gone\ntouch went-on'; do
        echo "jobs: {it: {run: \"$text\"}}" >rota.yaml
        run -1 rota once it
        job exec "command: \"$text\""
        run -1 rota once it
    done
    [ ! -e went-on ]
}

@test "a default shell is used as it is for all shell text, beside lists and other plugins" {
    cat >rota.yaml <<'END'
defaults: {shell: /bin/sh}
jobs:
  text: {run: false; false | echo $0}
  option: {plugin: exec, with: {command: false; false | echo $0}}
  own: {plugin: exec, with: {command: false; echo $0, shell: bash}}
  list: {run: [echo, /bin/sh]}
  argv: {plugin: exec, with: {argv: [echo, /bin/sh]}}
  other: {plugin: prune, with: {dir: home, max-age: 1d}}
END
    for name in text option list argv; do
        [ "$(rota once "$name")" = /bin/sh ]
    done
    [ "$(rota once own)" = bash ]
    rota once other
}

@test "bash takes no start-up file, function or option from its surroundings, and needs no PATH" {
    use_installed_rota # the one in the build folder is itself a bash script
    echo 'echo started up' | tee "$HOME/.bashrc" >startup
    job exec 'command: "pwd; echo $BASH_ENV", env: {PATH: /nowhere}'
    run -0 --separate-stderr env -u SHLVL BASH_ENV=startup ENV=startup SSH_CLIENT=x \
        SHELLOPTS=noexec 'BASH_FUNC_pwd%%=() { echo function; }' rota once it
    [ "$output" = "$PWD"$'\nstartup' ]
}

@test "a status of 141 comes with a hint that works" {
    job exec 'command: "yes | head -1"'
    run -1 rota once it
    output_has "exit status 141: a command wrote to a pipe" '(cmd || test $? = 141) | head'
    job exec 'command: "(yes || test $? = 141) | head -1"'
    run -0 rota once it
}

@test "a shell of one word gets -c, and one of several is used as it is" {
    job exec 'command: "false | echo $0", shell: bash'
    run -0 --separate-stderr rota once it
    [ "$output" = bash ]
    job exec 'command: "false | true", shell: [bash, -o, pipefail, -c]'
    run -1 rota once it
    output_has "exit status 1"
}

@test "ok-exit lists every status that is a success" {
    job exec 'command: exit 24, ok-exit: [0, 24]'
    run -0 rota once it
    job exec 'command: exit 0, ok-exit: 1'
    run -1 rota once it
    output_has "exit status 0"
}

@test "a signal and a missing program are named" {
    job exec 'command: kill -KILL $$'
    run -1 rota once it
    output_has "killed by signal 9 (Killed)"
    job exec 'argv: [no-such-program]'
    run -1 rota once it
    output_has no-such-program
}

@test "a user's command has their groups and home, and none of our environment" {
    [ "$(id -u)" = 0 ] || skip "only root can change user"
    job exec 'command: "id -G; echo $HOME; pwd; echo ${LEAK:-clean}", user: daemon'
    home=$(getent passwd daemon | cut -d: -f6)
    LEAK=1 run -0 --separate-stderr rota once it
    [ "$output" = "$(printf '%s\n' "$(id -G daemon)" "$home" "$(realpath "$home")" clean)" ]
}

@test "a run ends with its process, though a background child holds the pipe" {
    job exec 'command: "sleep 600 & echo $! >child"'
    run -0 timeout 60 rota once it 3>&-
    kill "$(<child)"
}

@test "a stop sends TERM to the whole group, and then KILL" {
    cat >stubborn <<'END'
(trap 'touch termed; exit' TERM; touch ready; while :; do sleep 0.05; done) &
trap '' TERM
echo $$ >leader
while :; do sleep 0.05; done
END
    job exec 'argv: [sh, stubborn]' 'grace: 1s'
    rota once it 3>&- &
    wait_until test -e ready -a -s leader
    kill -TERM $!
    wait $! || true
    [ -e termed ]
    run ! kill -0 "$(<leader)"
}

@test "options that cannot work are errors in the file" {
    refused exec '' "there is nothing to run"
    refused exec 'argv: []' "there is nothing to run"
    refused exec 'command: a, argv: [b]' "leave out one"
    refused exec 'command: a, shell: []' '4:31: shell: it is empty'
    refused exec 'argv: ["", a]' "the program has an empty name"
    refused exec 'command: a, shell: ""' '"shell" has an empty name'
    refused exec 'command: a, user: ""' '"user" has an empty name'
    refused exec 'command: a, ok-exit: [256]' "from 0 to 255"
    refused exec 'command: a, nice: 100' 'nice: 100 is out of range'
    refused exec 'command: a, env: {A=B: c}' 'env: it has a name'
}

@test "ok-exit is for the last command of shell text, so half of the work is no success" {
    printf '%s\n' 'defaults: {ok-exit: [0, 1]}' 'jobs:' \
        '  whole: {run: "# copy\ntrap \"touch tidied\" EXIT\ntouch a\nfalse"}' \
        '  half: {run: "copy() { cd nowhere; touch wrong; }\ncopy\ntouch wrong"}' \
        '  piped: {run: "(exit 2) | grep x"}' >rota.yaml
    run -0 rota once whole
    [[ -e a && -e tidied ]]
    run -1 rota once half
    output_has "ok-exit is only for the last"
    [ ! -e wrong ]
    run -1 rota once piped
    output_has "exit status 2"
}

@test "a command that fails inside a substitution fails the run" {
    echo 'jobs: {it: {run: "here=$(cd nowhere; pwd)"}}' >rota.yaml
    run -1 rota once it
}

@test "exec passes rota test" {
    job exec 'argv: [echo, hello]'
    run -0 rota test it
}
