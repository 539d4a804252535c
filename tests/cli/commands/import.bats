#!/usr/bin/env bats
# rota import: what it writes, and that the jobs then behave as under cron.
# The dollars in single quotes are for the jobs' shells.
# shellcheck disable=SC2016

load ../support/import

has_no_run_going() {
    rota history --json | jq_holds 'all(.status != "running")'
}

@test "a crontab becomes YAML as one would type it" {
    import --from cron <<'END'
# The shop's jobs
MAILTO=ops@example.org
PATH=/opt/shop/bin:/usr/bin:/bin

# Before the office opens
30 6 * * 1-5	/opt/shop/bin/report.sh --daily >/dev/null
@reboot  cd /srv && cache warm
# The end
END
    diff - rota.yaml <<END
# The shop's jobs

defaults:
  overlap: allow
  user: $(id -un)
  dir: $HOME
  shell: /bin/sh
  on-output: [mail-ops]
  env-file: ["-/etc/environment", "-/etc/default/locale"]
  env:
    SHELL: /bin/sh
    PATH: /opt/shop/bin:/usr/bin:/bin
    MAILTO: ops@example.org
    HOME: $HOME

jobs:
  # Before the office opens
  report:
    schedule: "30 6 * * 1-5"
    run: /opt/shop/bin/report.sh --daily >/dev/null

  cache-warm:
    at: boot
    run: cd /srv && cache warm

  mail-ops:
    plugin: mail
    with:
      to: [ops@example.org]

# The end
END
}

@test "jobs are named after the work that they do, and never twice" {
    import <<'END'
MAILTO=""
@daily test -x /usr/bin/certbot && perl -e 'sleep 5' && certbot -q renew
@daily if [ -x /opt/scrub ]; then /opt/scrub --all; fi
@daily LANG=C nice -n 19 flock -n /run/a.lock /usr/bin/python3.11 /opt/Sync_Users.py
@daily cd / && run-parts --report /etc/cron.daily
@daily sudo -u www php artisan schedule:run
@daily /opt/démarrer >/tmp/log 2>&1
@daily /opt/scrub
@daily /opt/scrub-2
@daily /opt/x-ray
@daily /usr/bin/flock -w 5 /run/mutex /opt/mirror
@daily echo "unclosed
@daily :
END
    [ "$(sed -n '/^jobs:/,$s/^  \([^ ].*\):$/\1/p' rota.yaml | paste -sd' ')" = \
        'certbot-renew scrub sync_users cron-daily artisan-schedule-run démarrer scrub-2 scrub-2-2 job-x-ray mirror echo job' ]
}

@test "a command starts in the home folder, with cron's shell and variables, whatever the daemon has" {
    import <<<'* * * * * pwd; echo "$0 $HOME $LOGNAME ${OTHER-unset}" ~'
    run -0 --separate-stderr env -u HOME -u LOGNAME OTHER=1 rota once pwd
    [ "$output" = "$HOME"$'\n'"/bin/sh $HOME $(id -un) unset $HOME" ]
}

@test "a command goes on after a failure, as under cron, even if SHELL is empty" {
    import <<<$'@daily false; echo first\nSHELL=\n@daily false | true; false; echo second'
    job_prints false first
    job_prints false-2 second
}

@test "HOME, SHELL and PATH apply from their line on" {
    mkdir elsewhere
    import <<END
@daily echo before \$0
HOME=$PWD/elsewhere
SHELL=$BASH
PATH=/nowhere:\$PATH
@daily echo after \$0 \$PWD ~ \$PATH
END
    job_prints echo-before "before /bin/sh"
    job_prints echo-after "after $BASH $PWD/elsewhere $PWD/elsewhere /nowhere:\$PATH"
    warned "crontab:4: warning: neither cron nor rota expands"
}

@test "variables are unquoted, never expanded, and change half way" {
    import <<'END'
A = " two  words "
B='it"s'
EMPTY=
QUOTED_EMPTY=""
RAW=$HOME: #1
WORD=null
@daily echo one "[$A][$B][${EMPTY-unset}][${QUOTED_EMPTY-unset}][$RAW][$WORD][${LATE-unset}]"
@daily echo two "[$A]"
A=010
LATE=yes
@daily echo three "[$A][$LATE]"
END
    job_prints echo-one 'one [ two  words ][it"s][][][$HOME: #1][null][unset]'
    job_prints echo-two 'two [ two  words ]'
    job_prints echo-three 'three [010][yes]'
    warned "crontab:5: warning: to cron the # starts no comment"
}

@test "% begins standard input, and a backslash protects it" {
    import --from cron <<'END'
@daily cat >one%first%%100\% a\b
@daily cat >two% indented%	tab%%
@daily printf '\%s\n' 'a\\b' "x: 'y' #z"
@daily date +%F
END
    rota once cat
    rota once cat-2
    printf 'first\n\n100%% a\\b\n' | cmp - "$HOME/one"
    printf ' indented\n\ttab\n\n' | cmp - "$HOME/two"
    job_prints printf $'a\\b\nx: \'y\' #z'
    warned "crontab:4: warning: cron ends the command at the %"
    run -0 rota import crontab
    output_has "crontab:3: warning: crons differ"
    import_files --from cronie crontab
    job_prints printf $'a\\\\b\nx: \'y\' #z'
}

@test "text that means something to YAML reaches the command unchanged" {
    local value values=('*a' '&a' '!a' '- a' '{a}' '[a' 'a:' '~' '<<' '|' '@a' '`a' 'a\n' "a'\"" $'a\tb' $'a\001' $'a\xe2\x80\xa8b' 'é')
    for value in "${values[@]}"; do
        printf 'V=%s\n@daily printenv V >>seen\n' "$value"
    done | import
    rota once printenv
    for value in $(seq 2 ${#values[@]}); do
        rota once "printenv-$value"
    done
    printf '%s\n' "${values[@]}" | cmp - "$HOME/seen"
}

@test "a system crontab gives each job its user" {
    import --system <<END
17 *	* * *	$(id -un)	pwd
47 6	* * 7	nobody -n true
END
    yaml_has "user: nobody" 'schedule: "47 6 * * 7"' "to: [nobody]"
    output_lacks "dir:"
    home=$(getent passwd "$(id -un)" | cut -d: -f6)
    job_prints pwd "$(realpath -qe "$home" || echo /)"
}

@test "a crontab in cron's spool keeps its owner" {
    mkdir -p spool/cron/crontabs
    echo '@daily true' >spool/cron/crontabs/nobody
    run -0 rota import spool/cron/crontabs/nobody
    output_has "user: nobody"
}

@test "a % that cuts a command short gets a warning, and one that begins its input does not" {
    for command in 'date +backup-%F' "date '+%F'" 'tar -cf $(date -d now +"%F")' 'a `b %c`' \
        'curl http://localhost/a%20b' 'printf "%s" a' 'echo $((1 % 2))'; do
        run -0 rota import <<<"@daily $command"
        output_has "cron ends the command at the %"
    done
    run -0 rota import <<<'@daily mail -s "$(hostname)" me%Hello'
    output_lacks "cron ends the command"
}

@test "the wrong format is named" {
    run -0 rota import <<<'@daily nobody php cron.php'
    output_has '"nobody" is a user' "add --system"
    run -0 rota import <<<'@daily sync -f /srv'
    output_lacks "is a user"
    run -2 rota import - <<<'17 * * * * root run-parts /etc/cron.hourly'
    output_has "<stdin>:1:" "add --system"
    run -2 rota import --system <<<'17 * * * * /opt/backup --full'
    output_has "leave out --system"
}

@test "several files make one, and keep their variables apart" {
    printf 'A=1\n@daily echo "[$A]"\n' >first
    rota import first - <<<'@daily echo "[$A]"' >rota.yaml
    job_prints echo '[1]'
    job_prints echo-2 '[]'
}

@test "a byte-order mark, CRLF, indentation and no final newline change nothing" {
    printf '# note\nA="b"\n0 1 * * * cat%%x\n@daily true\n' | import
    printf '\xef\xbb\xbf# note \r\n A="b" \r\n\t0\t1  * * *\tcat%%x\r\n@daily true ' | rota import >other.yaml
    cmp rota.yaml other.yaml
}

@test "CRON_TZ sets the zone of the lines below it" {
    import <<<$'0 9 * * * here\nCRON_TZ=Asia/Tokyo\n0 9 * * * there'
    run -0 rota check
    output_has "at 09:00, every day (UTC)" "at 09:00, every day (Asia/Tokyo)"
}

@test "random ranges and RANDOM_DELAY become jitter" {
    import <<'END'
10~40 3 * * * one
~ 4 * * * two
RANDOM_DELAY=5
0 2~4 * * mon~fri three
END
    yaml_has $'"10 3 * * *"\n    run: one\n    jitter: 30m' $'"0 4 * * *"\n    run: two\n    jitter: 59m' \
        $'"0 2 * * 1"\n    run: three\n    jitter: 2h5m'
    warned "crontab:4: warning: 2~4 becomes jitter" "crontab:4: warning: rota cannot pick a weekday"
}

@test "a step larger than its field means what it does to cron" {
    import <<<$'*/90 * * * * one\n0 0 */45 * mon two\n*/90 2 * * * three'
    yaml_has '"0 * * * *"' '"0 0 */31 * mon"' '"*/60 2 * * *"'
    warned "crontab:1: warning: cron reads */90 as minute 0 alone"
}

@test "what cron never runs is kept, but not scheduled" {
    import <<<$'0 0 31 2 * one\n0 22-3 * * * two\n0 22-3,12 * * * three\n0 0 20-10 * mon four'
    yaml_has $'one:\n    run: one' $'two:\n    run: two' '"0 12 * * *"' '"0 0 * * mon"'
    warned 'crontab:1: warning: cron never runs "0 0 31 2 *"' "crontab:2: warning: cron finds no value"
}

@test "each MAILTO is one mail job, and an empty one is none" {
    import --from cronie <<'END'
MAILFROM=cron@example.org
MAILTO=ann@example.org, bob
@daily one
@daily two
@daily three
MAILTO=root
@daily four
MAILTO=""
@daily five
END
    yaml_has $'\n  on-output: [mail-ann]' $'run: four\n    on-output: [mail-root]' \
        $'run: five\n    on-output: []' $'to: [ann@example.org, bob]\n      from: cron@example.org'
    [ "$(grep -ci mail warnings)" = 0 ]
}

@test "blanks and semicolons part the addresses of a MAILTO too" {
    printf 'MAILTO="ann  bob;cy@example.org"\n@daily one\nMAILTO=Dee Dee <d@example.org>\n@daily two\n' | import
    yaml_has "to: [ann, bob, cy@example.org]" "Dee Dee <d@example.org>"
}

@test "what has no equivalent is warned of" {
    printf 'LOGNAME=x\nCONTENT_TYPE=text/html\n-@daily one\n@daily -q -s two\n# caf\xe9\nHOME=/nowhere\n' | import
    warned "crontab:1: warning: cron does not let" "crontab:2: warning: rota's mail" \
        "crontab:3: warning: rota logs every run" "crontab:4: warning: rota logs every run" \
        "crontab:5: warning: this comment is not UTF-8" "crontab:6: warning: this machine has no such folder"
    yaml_has $'run: two\n    overlap: skip'
}

@test "every bad line is reported, and nothing is written" {
    printf '%s\n' '61 * * * * a' '* * * *' '* * * * *' '* * * * * * a' 'export A=1' 'A="b' \
        'CRON_TZ=Berlin' 'RANDOM_DELAY=soon' '@often a' '  --flag' $'@daily caf\xe9' '0 9 * * 1–5 a' \
        $'\e[32m# green\e[0m' >./crontab
    run -2 rota import crontab
    output_has "crontab:1: minute 61 is out of range" "crontab:2: this line is too short" \
        "crontab:3: this job has no command" 'crontab:4: "*" looks like a sixth field' \
        'crontab:5: a crontab has no `export`' "crontab:6: the value of A does not end" \
        'crontab:7: CRON_TZ: unknown time zone "Berlin"' "crontab:8: RANDOM_DELAY must be" \
        "crontab:9: unknown schedule name" "crontab:10: this line is no job" \
        "crontab:11: this line is not UTF-8" "crontab:12: the schedule has an en dash" \
        "crontab:13: this line has a terminal's colour codes"
    output_lacks "jobs:"
}

@test "a file that cannot be read, or is no UTF-8, is named" {
    run -2 rota import missing
    output_has "cannot read missing: No such file"
    run -2 rota import .
    output_has "name the files in it"
    echo '@daily true' | iconv -t UTF-16 >wide
    run -2 rota import wide
    output_has "wide:1:" "UTF-16"
}

@test "a crontab without jobs keeps its comments, and says so" {
    run -0 rota import <<<'# nothing yet'
    output_has "# nothing yet" "jobs: {}" "there are no jobs to import"
}

@test "input past a limit is refused" {
    run -2 rota import /dev/zero
    output_has "larger than the limit of 1 MB"
    run -2 rota import <(yes '@daily true' | head -n 10001)
    output_has ":10001: the file is past the limit of 10000 lines"
    run -2 rota import <(seq -f 'V%g=1' 1001)
    output_has "past the limit of 1000 variables"
    run -2 rota import <(printf '@daily a\nA=%0500000d\n' 0; yes '@daily a' | head -n 200)
    output_has "past rota's limits of 64 MB"
    run -2 rota import --from cronie <(printf 'A=%0600d\nMAILTO=$A$A\n@daily a\n' 0)
    output_has "address is past the limit of 1000 bytes"
    run -2 rota import --from systemd <(echo '[Timer]'; yes OnCalendar=daily | head -n 1100; printf '[Service]\nExecStart=a\n')
    output_has "the job has too many of these"
}

@test "under the daemon, @reboot runs once a boot, at home and with its input" {
    import <<'END'
MAILTO=""
GREETING = " hello "
@reboot { pwd; echo "<$GREETING>"; cat; } >>out%first%100\%
END
    echo '  witness: {at: startup, delay: 100ms, run: "true"}' >>rota.yaml
    for _ in first second; do
        start_daemon
        wait_until logged "witness.* ok in"
        wait_until has_lines home/out 4
        wait_until has_no_run_going
        stop_daemon
    done
    [ "$(<home/out)" = "$HOME"$'\n< hello >\nfirst\n100%' ]
}


@test "under the daemon, runs overlap and output is mailed, also that of a failure" {
    import <<'END'
MAILTO=ops@example.org
* * * * * echo >>started; test $(wc -l <started) -ge 3 || sleep 600; echo no luck; exit 3
END
    catch_mail
    sed -i 's/schedule: .*/every: 50ms/' rota.yaml
    start_daemon
    wait_until grep -qs "no luck" letters
    grep -q "^To: ops@example.org" letters
}

@test "cronie mails output to an address with the user's name, and after -n only that of a failure" {
    import --from cronie <<'END'
MAILTO=$USER@example.org
MAILFROM=cron-${USER}@example.org
@daily echo the disk is nearly full
@daily false
@daily -n echo all is well
@daily -n false
@daily -n echo no luck; false
END
    catch_mail
    start_daemon
    for job in false false-2 echo-all echo-the echo-no; do
        rota trigger --wait "$job" || true
    done
    wait_until grep -qs "no luck" letters
    wait_until grep -qs "the disk is nearly full" letters
    stop_daemon TERM
    [ "$(grep -c "^To: $(id -un)@example.org" letters)" = 2 ]
    grep -q "^From: cron-$(id -un)@example.org" letters
}

@test "under --from cron, what only cronie has does what it did on Debian" {
    import --from cron <<'END'
CRON_TZ=Asia/Tokyo
RANDOM_DELAY=5
MAILTO=$USER@example.org
0 9 * * mon#2 one
0 9 * * sat-sun two
END
    yaml_has 'schedule: "0 9 * * mon"' $'two:\n    run: two'
    output_lacks timezone jitter on-output
    warned "crontab:1: warning: CRON_TZ means nothing" "crontab:4: warning: Debian's cron reads mon#2 as mon" \
        "does not use a MAILTO with a \$"
    run -2 rota import --from cron <<<$'@daily -n one\n1~5 * * * * two'
    output_has "<stdin>:1: Debian's cron has no -n" "<stdin>:2: Debian's cron has no ~" "--from cronie"
}

@test "a boot job waits for what it starts in the background, wherever the & stands" {
    import <<'END'
MAILTO=""
@reboot one >log 2>&1 & # start it
@reboot two & two '#'
@reboot three "a & b" \& && three &>log
@reboot four & wait
@reboot (five &)
END
    yaml_has 'run: "one >log 2>&1 & wait # start it"' "two & two '#'; wait"
    [ "$(grep -o wait rota.yaml | wc -l)" = 3 ]
    [ "$(grep background warnings | cut -d: -f2)" = 6 ]
}

@test "a server that @reboot has started comes back after a stop and after a crash" {
    import <<'END'
@reboot echo >>front; exec sleep 600
@reboot { echo >>back; exec sleep 600; } >/dev/null 2>&1 &
@reboot screen -dm true
END
    warned "crontab:3: warning: a server that puts itself in the background"
    sed -i 's/screen -dm //' rota.yaml
    for starts in 1 2 3; do
        start_daemon
        wait_until has_lines home/front $starts
        wait_until has_lines home/back $starts
        if ((starts == 2)); then crash_daemon; else stop_daemon; fi
    done
    [ "$(cat home/front home/back | wc -l)" = 6 ]
}
