#!/usr/bin/env bats
# A command's `env-file`: how it is read, what is refused, and what of it is masked.
# shellcheck disable=SC2016,SC1003 # the variables and backslashes are for the job and its file

load ../support/control

# Writes a job "it" with these keys. It saves the variables that begin with V_ in ./got, unmasked.
write_job() {
    echo 'for name in ${!V_@}; do echo "$name=[${!name}]"; done >got' >save
    echo "jobs: {it: {run: [bash, save], ${1:-env-file: app.env}}}" >rota.yaml
}

# Runs the job, and checks that it got these lines.
gets() {
    rota once it
    diff got <(printf '%s\n' "$@")
}

# Checks that a run fails with this text and `rota check` warns with it, and that neither leaks.
is_refused() {
    run -1 rota once it
    output_has "$1"
    output_lacks LEAK
    run -0 rota check
    output_has "warning" "its runs will fail" "$1"
    output_lacks LEAK
    [ ! -e got ]
}

@test "quotes, escapes, comments and white space are read as systemd reads them" {
    write_job
    cat >app.env <<'END'
# V_COMMENT=1 \
V_A=first
  ; V_COMMENT=2
a line with no assignment

V_C=
V_E=one \
  two
V_F=it's "so" # $HOME ${HOME} a=b
V_G= ' \n "$x"
# y\'
V_H="\"\\\`\$ \n \'\
 z
"
V_I="a" 'b' c "d"
V_A=läst
END
    printf '%s\n' $'\tV_B = two  words\t' 'V_D=a\\b\"\n\  ' >>app.env
    gets 'V_A=[läst]' 'V_B=[two  words]' 'V_C=[]' 'V_D=[a\b"n ]' 'V_E=[one   two]' \
        'V_F=[it'\''s "so" # $HOME ${HOME} a=b]' 'V_G=[ \n "$x"' '# y\]' \
        'V_H=["\`$ \n \'\'' z' ']' 'V_I=[abc "d"]'
}

@test "a byte order mark, CRLF, export, a comment in Latin-1 and no last line end change nothing" {
    write_job
    printf '\xef\xbb\xbfV_A=1\r\n# caf\xe9\r\nexport  V_B="x\r\ny"\r\nV_C=a\\\r\nb\r\nV_D=end' >app.env
    gets 'V_A=[1]' 'V_B=[x' 'y]' 'V_C=[ab]' 'V_D=[end]'
}

@test "a later file wins over an earlier one and over the daemon, and env wins over all" {
    write_job 'env-file: [a.env, empty.env, b.env], env: {V_C: env, V_D: {file: secret}}'
    printf '%s=a\n' V_A V_B V_C V_D >a.env
    printf '%s=b\n' V_B V_C >b.env
    touch empty.env
    echo fetched >secret
    V_A=daemon V_E=daemon gets 'V_A=[a]' 'V_B=[b]' 'V_C=[env]' 'V_D=[fetched]' 'V_E=[daemon]'
}

@test "a file with - before it may be missing, but not bad" {
    write_job 'env-file: [-gone.env, -gone/*.env, -app.env]'
    echo V_A=1 >app.env
    gets 'V_A=[1]'
    run -0 rota check
    output_lacks warning
    rm got
    echo 'V_A="LEAK' >app.env
    is_refused "app.env:1: a quote"
}

@test "a wildcard reads its matches by name, in a folder of any name" {
    mkdir -p '[x]/env.d'
    cd '[x]'
    write_job 'env-file: env.d/*.env'
    is_refused "there is no $PWD/env.d/*.env"
    for n in 3 1 4 2; do printf 'V_LAST=%s\nV_%s=yes\n' $n $n >env.d/$n.env; done
    echo V_HIDDEN=1 | tee env.d/.5.env >env.d/5.env~
    gets V_{1,2,3,4}'=[yes]' 'V_LAST=[4]'
}

@test "a path starts from the file that has it, and a job's own list replaces the default" {
    mkdir more elsewhere
    echo A=main | tee app.env >elsewhere/app.env
    echo B=own >more/app.env
    echo '{defaults: {env-file: app.env, run: "echo [$A] [$B]"}, include: [more/jobs.yaml]}' >rota.yaml
    echo 'jobs: {inherits: {}, own: {env-file: app.env, dir: ../elsewhere}, none: {env-file: []},
      plugin: {plugin: exec, with: {command: "echo [$A] [$B]", env-file: app.env}}}' >more/jobs.yaml
    [ "$(rota once inherits)" = "[main] []" ]
    [ "$(rota once own)" = "[] [own]" ]
    [ "$(rota once none)" = "[] []" ]
    [ "$(rota once plugin)" = "[] [own]" ]
}

@test "a bad line is named by its file and number, never by what it holds" {
    write_job
    printf 'A="1\n2"\nB='\''LEAK\nC=LEAK\n' >app.env
    is_refused "$PWD/app.env:3: a quote in this value never closes"
    for line in LEAK/1== '1LEAK=x' '=LEAK' 'set LEAK=1'; do
        printf 'A=1\r\n%s\r\n' "$line" >app.env
        is_refused 'app.env:2: what stands before "=" is no name'
    done
    printf '\nA=LEAK\xe9\n' >app.env
    is_refused "app.env:2: this value is not UTF-8"
}

@test "a file that is missing, UTF-16, a pipe or a folder is refused with its cause" {
    write_job
    is_refused "there is no $PWD/app.env"
    echo A=LEAK | iconv -t UTF-16 >app.env
    is_refused "UTF-16"
    rm app.env && mkfifo app.env
    is_refused "app.env is a pipe"
    rm app.env && mkdir app.env
    is_refused "app.env is a folder"
}

@test "a file, a variable and the number of variables each have a limit" {
    write_job
    head -c 1048577 /dev/zero | tr '\0' '\n' >app.env
    is_refused "limit of 1 MiB"
    printf 'V_=%0131069d\n' 0 >app.env
    is_refused "app.env:1: this variable is longer than Linux allows"
    seq -f 'V_%.0f=1' 1001 >app.env
    is_refused "app.env:1001: this is past the limit of 1000 variables"
    { seq -f 'V_%.0f=1' 999 && printf 'V_=%0131068d\n' 0; } >app.env
    rota once it
    [ "$(wc -l <got)" = 1000 ]
}

@test "rota check warns of lines that do not mean what they seem to, once for each file" {
    echo '{defaults: {run: x, env-file: [app.env, -~/b.env]}, jobs: {a: , b: }}' >rota.yaml
    printf '%s\n' 'A: LEAK' 'B=LEAK # note' 'C="LEAK" # note' 'D=${A}/LEAK' 'E="a # b"' 'F=a#b$c' >app.env
    run -0 rota check
    output_has 'app.env:1: this line has no "="' app.env:{2,3}": the # and what follows" \
        "app.env:4: this value is taken as it stands" "b.env; rota expands neither"
    output_lacks LEAK
    [ "$(grep -c warning <<<"$output")" = 5 ]
}

@test "only a path that is written out chooses the file" {
    for keys in 'run: x, env-file: {param: p}' 'run: x, env-file: [a, {param: p}]' \
        'plugin: exec, with: {command: x, env-file: {param: p}}'; do
        echo "jobs: {it: {params: {p: a}, $keys}}" >rota.yaml
        run -2 rota check
        output_has "a param may not be a file of variables"
    done
    for value in '{env: A}' '{file: a}' '""' '"-"' '"- a"' '[[a]]' '[~]'; do
        write_job "env-file: $value"
        run -2 rota check
        output_has "env-file: write the path of a file"
    done
    write_job 'env-file: "*/app.env"'
    run -2 rota check
    output_has "only in the last part"
}

@test "long values and passwords are masked, and settings are not" {
    settings=(DEBUG=1 LANG=C LC_TIME=en_US.UTF-8 TZ=Europe/Berlin PORT=5432 STAGE=staging
        DATA=/usr/share/data KEYMAP=us USE_TOKEN=true)
    printf '%s\n' "${settings[@]}" OVERRIDDEN=production PGPASSWORD=abc db_pass_2=4711 \
        OTHER=LEAK5678 BASE64=/LEAK/abc+ URL=db://me:LEAK%2F1@host/shop 'PEM="LEAK-a' 'LEAK-b"' >app.env
    printf '%s\n' "${settings[@]}" production abc 4711 LEAK5678 /LEAK/abc+ \
        db://me:LEAK%2F1@host/shop LEAK/1 LEAK-b >printed
    for mode in loop thread process; do
        echo "jobs: {it: {run: cat printed, mode: $mode, env-file: app.env, env: {OVERRIDDEN: production}}}" >rota.yaml
        run -0 --separate-stderr rota once it
        [ "$output" = "$(printf '%s\n' "${settings[@]}" production '***' '***' '***' '***' '***' '***' '***')" ]
    done
}

@test "as root, a file that any user could overwrite or have added is refused" {
    [ "$(id -u)" = 0 ] || skip "only root is so wary"
    write_job 'env-file: -open/app.env'
    mkdir open
    echo V_A=LEAK >open/app.env
    chmod o+w open/app.env
    is_refused "chmod o-w '$PWD/open/app.env'"
    chmod o-w open/app.env && chmod o+w open
    is_refused "chmod o-w '$PWD/open'"
    chmod +t open && chown daemon open/app.env
    is_refused "any user could have added it"
    chmod o-w open
    gets 'V_A=[LEAK]'
}

@test "root reads the file for a user who may not, and rota check lets that user pass" {
    [ "$(id -u)" = 0 ] || skip "only root can change user"
    echo A=1 >app.env
    chmod 600 app.env
    echo 'jobs: {it: {run: "echo $A $(id -un)", user: daemon, env-file: app.env}}' >rota.yaml
    [ "$(rota once it)" = "1 daemon" ]
    run -0 setpriv --bounding-set=-dac_override,-dac_read_search sh -c 'chmod 0 app.env; ! cat app.env && rota check'
    output_lacks warning
}

@test "while the file's disk hangs, other jobs run, and its own goes on afterwards" {
    echo A=1 | tee remote-secret.env >local.env
    echo '{defaults: {run: test $A = 1}, jobs: {far: {env-file: remote-secret.env}, near: {env-file: local.env}}}' >rota.yaml
    preload stuck-disk
    start_daemon
    unset LD_PRELOAD
    touch hang-secret
    start_run far
    wait_until test -e stalled
    rota trigger near --wait
    rm hang-secret
    wait_until says 'map(.status) == ["ok"]' history far
}

@test "a result that masking would change fails the run, and reaches no follower" {
    echo HOST=backup.example.org >vars
    echo 'jobs: {a: {env-file: vars, run: "echo result to=$HOST:/srv >$ROTA_REPORT"}}' >rota.yaml
    run -1 rota once a
    output_has 'it would become "***:/srv"' 'move it from "env-file" to "env"'
}
