#!/usr/bin/env bats
# rota import --from busybox, supercronic and anacron.
# shellcheck disable=SC2016

load ../support/import

# Usage: schedules_become FORMAT, with lines "TIMES|SCHEDULE" on standard input.
schedules_become() {
    cat >cases
    sed 's/|.*/ true/' cases | import --from "$1"
    cut -d'|' -f2 cases | diff - <(sed -n 's/^    schedule: "\(.*\)"/\1/p' rota.yaml)
}

@test "a file of another kind gets the right flag in its message" {
    run -2 rota import <<<$'SHELL=/bin/sh\n1 5 daily run-parts /srv/daily\n@monthly 15 monthly true'
    [ "$output" = "<stdin>:2: this is an anacrontab; import it with --from anacron" ]
    run -2 rota import --from cronie <<<$'; a timer\n[Timer]\nOnCalendar=daily'
    [ "$output" = "<stdin>:2: this is a systemd unit; import it with --from systemd" ]
    run -2 rota import <<<'*/10 * * * * * * echo tick'
    output_has "--from supercronic"
    run -0 rota import <<<'0 22-3 * * * echo night'
    output_has "--from busybox"
    run -2 rota import --from anacron <<<'0 5 * * * true'
    output_has "leave out --from anacron"
    run -0 rota import <<<'0 2 * * * run-parts /etc/periodic/daily'
    output_has "add --from busybox"
    run -0 rota import --from busybox <<<$'0 2 * * * root a\n*/10 * * * * * * b'
    output_has '<stdin>:1: warning: "root" is taken for the program' "<stdin>:2: warning: a sixth field"

    install -D /bin/true tools/tool
    PATH=$PWD/tools:$PATH run -0 rota import <<<$'@daily tool\n@daily ./manage'
    output_has "<stdin>:1: warning: $PWD/tools/tool is not in cron's PATH" "<stdin>:2: warning: ./manage is not"
}

@test "a bad --from is refused, and so is --system where lines name no user" {
    run -2 rota import --from fcron /dev/null
    output_has 'cannot be "fcron"' "supercronic"
    run -2 rota import --from busybox --system /dev/null
    output_has "leave out --system"
}

@test "busybox wraps ranges, counts days from 0 and takes either day" {
    schedules_become busybox <<'END'
0 22-3 * * *|0 0-3,22,23 * * *
*/15 */12 * nov-feb fri-mon|*/15 */12 * 1,2,11,12 0,1,5,6
0 0 */2 * *|0 0 2-30/2 * *
5/10 0 1 * 0-6|5 0 1 * *
0 0 1 * */2|0 0 1 * 0-6/2
0 0 1-31 * mon|0 0 1-31 * 1
0 0 * * 7|0 0 * * *
0 0 * * Monday|0 0 * * 1
END
    warned 'crontab:7: warning: busybox finds an error in "7" and reads it as "*"'
    import --from busybox <<<$'0 0 ? * * one\n0 0 31 2 * two'
    yaml_has $'one:\n    run: one' $'two:\n    run: two'
}

@test "busybox keeps % and the container's variables, ends a line at #, and skips overlaps" {
    install -D /bin/pwd tools/tool
    import --from busybox <<'END'
IGNORED=1
@daily echo $((5 % 2)) "$OTHER" ${IGNORED-unset} \
    $HOME; tool # a comment
MAILTO="ops@example.org"
PATH=/opt/bin
@reboot printf a#b
END
    PATH=$PWD/tools:$PATH OTHER=kept job_prints echo "1 kept unset $HOME"$'\n'"$HOME"
    yaml_has $'run: printf a\n    on-output: [mail-ops]' "PATH: /opt/bin" "to: [ops@example.org]"
    output_lacks overlap
    warned "crontab:1: warning: busybox reads only" "crontab:6: warning: busybox ends the line at the #"
}

@test "in busybox's spool only root's jobs keep the container's variables" {
    mkdir -p etc/crontabs
    echo '@daily true' | tee etc/crontabs/{root,nobody} >/dev/null
    import_files --from busybox etc/crontabs/{root,nobody}
    [ "$(grep user: rota.yaml)" = "    user: nobody" ]
    warned "nobody:1: warning: with a \`user\`"
}

@test "supercronic has seconds and years, and takes either day after a step" {
    schedules_become supercronic <<'END'
*/10 * * * * * *|*/10 * * * * * *
30 4 1 1 * 2099|0 30 4 1 1 * 2099
0 12 * * ? *|0 0 12 * * * *
0 0 */2 * fri|0 0 1-31/2 * fri
0 0 LW * *|0 0 LW * *
0 0 * * 5#3|0 0 * * 5#3
END
    run -2 rota import --from supercronic <<<$'61 * * * * a\n* * * *\n0 0 12 * * 5 a'
    output_has ":1: minute 61 is out of range" ":2: this line is too short" ":3: the command begins with a field"
}

@test "supercronic keeps % and the container's PATH and folder, and its variables hold for the whole file" {
    install -D /bin/pwd tools/tool
    mkdir app
    install /bin/echo app/manage
    import --from supercronic <<'END'
A=first
0 9 * * * ./manage 100% "$A" $B; tool
A = "last"
B="open
CRON_TZ=Asia/Tokyo
END
    yaml_has "timezone: Asia/Tokyo"
    output_lacks overlap on-output
    export ROTA_FILE=$PWD/rota.yaml PATH=$PWD/tools:$PATH
    cd app
    job_prints manage $'100% last "open\n'"$PWD"
}

@test "anacron's jobs keep their names, run one at a time after their delay, and are made up" {
    import --from anacron <<'END'
MAILTO=ops@example.org
A = "x"
1 5 cron.daily echo "[$A]" 100% \
  $PWD
7	25	weekly	true
RANDOM_DELAY=45
START_HOURS_RANGE=3-22
NO_MAIL_OUTPUT=1
@monthly 75 monthly true
END
    job_prints cron.daily '[ "x"] 100% /'
    yaml_has "pools: {anacron: 1}" "catch-up: latest" '"35 7 * * *"' '"15 4 1 * *"' "jitter: 45m"
    [ "$(grep -c "on-output: \[mail-ops\]" rota.yaml)" = 2 ]
    rota agenda --json --for 15d | jq_holds 'map(select(.job == "weekly").due | sub("\\.000"; "") | fromdate) |
        length >= 2 and .[1] - .[0] == 7 * 86400 and .[0] % 86400 == 7 * 3600 + 55 * 60'
}

@test "blanks that anacron keeps in a path are warned of" {
    run -0 rota import --from anacron <<<$'SHELL=/bin/sh \nPATH = /bin\n1 5 a true'
    output_has "<stdin>:1: warning: anacron keeps the blanks" "<stdin>:2: warning: anacron keeps the blanks"
}

@test "anacron's period goes on from the day on which it last ran the job" {
    use_own_machine
    mkdir -p spool/anacron
    echo 20900101 >spool/anacron/weekly
    sed -i "s|mount --bind|mount --bind $PWD/spool /var/spool \&\& &|" bin/rota
    import --from anacron <<<'7 10 weekly true'
    yaml_has "from: 2090-01-08 07:40"
}

@test "a byte-order mark, CRLF and no final newline change nothing in any of them" {
    for case in 'busybox:PATH=/bin\n0 1 * * * a \\\n b\n' 'supercronic:A=1\n0 1 * * * * a\n' 'anacron:A=1\n1 5 a b \\\n c\n'; do
        printf %b "${case#*:}" | import --from "${case%%:*}"
        { printf '\xef\xbb\xbf'; sed 's/$/\r/' crontab | head -c -2; } | rota import --from "${case%%:*}" | cmp - rota.yaml
    done
}
