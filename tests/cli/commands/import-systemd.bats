#!/usr/bin/env bats
# rota import --from systemd: timers, and the services that they start.
# shellcheck disable=SC2016

load ../support/import

# Imports a daily a.timer, whose service runs as this user and has the lines on standard input.
import_service() {
    printf '[Timer]\nOnCalendar=daily\n' >a.timer
    { printf '[Service]\nType=oneshot\nUser=%s\n' "$(id -un)"; cat; } >a.service
    import_files --from systemd a.timer
}

# Imports a.timer with these lines.
import_timer() {
    printf '%s\n' '[Timer]' "$@" >a.timer
    printf '[Service]\nExecStart=true\n' >a.service
    import_files --from systemd a.timer
}

needs_systemd() {
    command -v systemd-analyze >/dev/null || skip "systemd-analyze is not installed"
}

@test "a timer and its service become one job" {
    printf '%s\n' '[Timer]' 'OnCalendar=Mon..Fri 6:30 Europe/Berlin' Persistent=yes 'RandomizedDelaySec=1h 30' \
        AccuracySec=1 Unit=work.service '[Install]' WantedBy=timers.target >report.timer
    cat >work.service <<'END'
[Unit]
Description=The %N report
After=network.target
Wants=network-online.target
ConditionPathExists=/srv/shop

[Service]
Type=oneshot
User=nobody
WorkingDirectory=/srv/shop
Environment=A=1 "B=two words"
ExecStart=/opt/report \
# not this
    --daily
SuccessExitStatus=3 TEMPFAIL
Nice=5
TimeoutStartSec=20min
TimeoutStopSec=30
MemoryMax=1.5G
CPUQuota=50%
TasksMax=64
PrivateTmp=no
END
    import_files --from systemd report.timer
    diff - rota.yaml <<'END'
defaults:
  timezone: Europe/Berlin
  jitter: 1h30s
  catch-up: latest
  overlap: queue
  user: nobody
  dir: /srv/shop
  env-file: ["-/etc/default/locale", "-/etc/locale.conf"]
  env:
    A: "1"
    B: two words

jobs:
  report:
    description: The work report
    schedule: "30 6 * * mon-fri"
    if: test -e /srv/shop
    run: /opt/report --daily
    ok-exit: [0, 3, 75]
    nice: 5
    timeout: 20m
    grace: 30s
    limits: {memory: 1536MiB, cpu: 50%, processes: 64}
END
    [ ! -s warnings ]
    { echo "# /etc/systemd/system/report.timer"; cat report.timer work.service; } | rota import --from systemd | cmp - rota.yaml
    sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' report.timer work.service
    rota import --from systemd report.timer | cmp - rota.yaml
}

@test "each timer in the text of systemctl cat gets its own service" {
    printf '%s \n' '# /etc/systemd/system/two.service' '[Service]' ExecStart=second '' \
        '# /lib/systemd/system/one.timer' '# /home/ann/copied.timer' '[Timer]' OnCalendar=1:00 '' \
        '# /etc/systemd/system/two.timer' '[Timer]' OnCalendar=2:00 '' \
        '# /lib/systemd/system/one.service' '[Service]' ExecStart=first '' \
        '# /etc/systemd/system/one.service.d/override.conf' '[Service]' Nice=3 '' \
        '# /lib/systemd/system/dump@.timer' '[Timer]' OnCalendar=3:00 | import --from systemd
    yaml_has $'one:\n    schedule: "0 1 * * *"\n    run: first\n    nice: 3' $'two:\n    schedule: "0 2 * * *"\n    run: second'
    warned "crontab:22: warning: a template is left out"
    { printf '\xef\xbb\xbf'; sed 's/$/\r/' crontab; } | rota import --from systemd | cmp - rota.yaml

    run -2 rota import --from systemd < <(printf '[Timer]\nOnCalendar=daily\n[Service]\nExecStart=%s\n' a b)
    output_has "these units cannot be told apart"
    run -2 rota import --from systemd <<<'0 5 * * * true'
    output_has "for a crontab, leave out --from systemd"
}

@test "generated calendars have the slots that systemd-analyze finds" {
    needs_systemd
    python3 "$SRCDIR/tests/cli/support/on-calendar.py" "${ROTA_TEST_SEED:-1}" "${ROTA_TEST_CALENDARS:-80}"
}

@test "calendars become the schedules that one would write" {
    import_timer OnCalendar={weekly,quarterly,'Sat *-*-1..7 3:00','Fri *-*~7/1','*-02~03','2099-*-* 1:2:3.000',@4102444800}
    yaml_has '[0 0 * * mon, 0 0 1 */3 *, 0 3 * * sat#1, 0 0 * * friL, 0 0 L-2 2 *, 3 2 1 * * * 2099, TZ=UTC 0 0 0 1 1 * 2100]'
    import_timer OnBootSec=1 OnCalendar= 'OnCalendar=Fri *-*-13'
    yaml_has $'"0 0 13 * *"\n    except: [mon, tue, wed, thu, sat, sun]\n    run:'
}

@test "a time that has no equivalent, or that systemd cannot read, is refused by name" {
    run -1 import_timer OnCalendar={'*:*:0/0.5','*:*/5','Fri..Mon','02-30','12:00 Berlin',daily,'Fri *-13'} OnBootSec=soon
    output_has "a.timer:2: a schedule has no fractions of a second" 'a.timer:3: systemd cannot read "*/5" as the minute' \
        'a.timer:4: "Fri..Mon" is no weekday' "a.timer:5:" 'a.timer:6: "12:00 Berlin" is no time' \
        "a.timer:8: days of the month that must also be certain weekdays" "a.timer:9: OnBootSec= is no span"
    run -1 import_timer Persistent=true
    output_has "has no OnCalendar="
}

@test "monotonic timers become a run after the boot and an interval" {
    import_timer OnBootSec=15min OnUnitActiveSec=1d
    yaml_has $'every: 1d\n    at: boot\n    delay: 15m'
    [ ! -s warnings ]
    import_timer OnActiveSec=2weeks OnBootSec=1M 'OnUnitInactiveSec=1.5 hours' WakeSystem=true
    yaml_has $'every: 1h30m\n    at: startup\n    delay: 14d'
    warned "a.timer:3: warning: a job has one such span" 'a.timer:4: warning: `every` counts from start to start' \
        "a.timer:5: warning: WakeSystem= is not carried over"
}

@test "the run after the boot and the first of the interval are one" {
    import_service <<<'ExecStart=true'
    printf '[Timer]\nOnBootSec=20ms\nOnUnitActiveSec=1d\n' >a.timer
    import_files --from systemd a.timer
    echo '  witness: {at: startup, delay: 40ms, run: "true"}' >>rota.yaml
    start_daemon
    wait_until logged "witness.* ok in"
    wait_until logged "a #.* ok in"
    stop_daemon TERM
    rota history a --json | jq_holds 'length == 1'
}

@test "a command gets the words that systemd would give it" {
    import_service <<'END'
Environment=TWO="a  *" 'QUOTED=x "y z"' EMPTY=
ExecStart=printf [%%s] $TWO ${TWO} $QUOTED $EMPTY ${EMPTY} pre${TWO}$TWO $$HOME ; printf \\n
ExecStart=printf [%%s] * > "a b"'c\'d' \x41\101\u00e9 "t\tt" \; ";" %n ${x:-y} `id` \d ; printf \\n
ExecStart=:printf [%%s] $TWO ${TWO} ; @sh name -c "echo $$0 $$PWD"
END
    job_prints a '[a][*][a  *][x][y z][][prea  *$TWO][$HOME]
[*][>][a bc'"'"'d][AAé][t'$'\t''t][;][;][a.service][${x:-y}][`id`][\d]
[$TWO][${TWO}]name /'
}

@test "commands run in systemd's order, and end at a failure that is not excused" {
    import_service <<'END'
ExecStopPost=echo cleanup
ExecStartPost=sh -c "echo after; exit 3"
ExecStart=echo dropped
ExecStart=
ExecStart=sh -c "echo one; exit 3"
ExecStart=-false
ExecStop=echo never
ExecStartPre=echo before
SuccessExitStatus=3
END
    run -1 --separate-stderr rota once a
    [ "$output" = $'before\none\nafter\ncleanup' ]
    import_service <<<$'ExecStart=sh -c "exit 4"\nExecStart=echo never\nSuccessExitStatus=3'
    run -1 rota once a
    output_has "exit status 4"
}

@test "the process has the service's folder, umask, limits, priority and streams" {
    import_service <<END
WorkingDirectory=-$PWD/missing
UMask=027
LimitNOFILE=100:200
IOSchedulingClass=idle
Environment=A=1
UnsetEnvironment=A
StandardInputText=one\ttwo
StandardOutput=append:$PWD/out put
ExecStart=sh -c "pwd; umask; ulimit -n; ulimit -Hn; ionice; printenv A; cat >&2"
END
    rota once a
    [ "$(<"out put")" = $'/\n0027\n100\n200\nidle\none\ttwo' ]
}

@test "a limit that cannot be raised so far gives the closest" {
    ulimit -Sn 100
    import_service <<<$'LimitNOFILE=infinity\nExecStart=sh -c "ulimit -n >&2"\nStandardError=append:'"$PWD/out"
    rota once a
    [ "$(<out)" = "$(ulimit -Hn)" ]
    sed -i 's/=infinity/=200:infinity/' a.service
    import_files --from systemd a.timer
    rota once a
    [ "$(tail -1 out)" = 200 ]
}

@test "programs are found in the system's folders, whatever PATH the service sets" {
    echo PATH=/opt/venv/bin >vars
    for line in Environment=PATH=/opt/venv/bin "EnvironmentFile=$PWD/vars"; do
        import_service <<END
$line
IOSchedulingClass=idle
CPUSchedulingPolicy=batch
LimitCORE=0
UMask=077
ExecStart=printenv PATH
[Unit]
ConditionPathIsMountPoint=/
END
        job_prints a /opt/venv/bin
    done
}

@test "a file that systemd opened as root, and a 0 that is a limit, are warned of" {
    import_service <<<$'User=nobody\nStandardOutput=append:/var/log/a\nMemorySwapMax=0\nSendSIGKILL=no\nExecStart=true'
    warned "a.service:5: warning: systemd opened this file as root, but the job opens it as nobody" \
        "a.service:6: warning: MemorySwapMax= is not" "a.service:7: warning: SendSIGKILL= is not"
}

@test "an environment file wins over Environment=" {
    echo A=file >vars
    import_service <<END
Environment=A=unit B=unit
EnvironmentFile=$PWD/vars
EnvironmentFile=-$PWD/missing
ExecStart=echo \$A \$B
END
    job_prints a "file unit"
    warned 'a.service:5: warning: `env` wins over this file'
}

@test "a condition that does not hold skips the run, and an assertion fails it" {
    needs_systemd
    import_service <<END
ExecCondition=test -e $PWD/ready
ExecStart=echo ran
[Unit]
ConditionPathExists=!$PWD/stop
ConditionPathIsDirectory=|$PWD/one
ConditionPathExistsGlob=|$PWD/*.two
AssertPathExists=!$PWD/broken
END
    touch ready
    job_prints a ""
    touch a.two
    job_prints a ran
    touch stop
    job_prints a ""
    rm stop ready
    job_prints a ""
    touch ready broken
    run -1 rota once a
}

@test "a service that is confined in any way is disabled, with the reason" {
    for line in ProtectSystem=strict DynamicUser=yes CapabilityBoundingSet= RootDirectory=/srv SomeFutureJail=yes; do
        import_service <<<"$line"$'\nExecStart=true'
        yaml_has "# Disabled, since rota has no sandbox, and the job would run without ${line%=*}=." "enabled: false"
        warned "a.service:4: warning: a is disabled"
    done
    for line in Group=nogroup-here $'User=nobody\nExecStartPre=+true' RemainAfterExit=yes; do
        import_service <<<"$line"$'\nExecStart=true'
        yaml_has "# Disabled, since" "enabled: false"
    done
    import_service <<<$'PrivateTmp=yes\nPrivateTmp=no\nOOMScoreAdjust=5\nMemoryMax=50%\nRestart=on-failure\nExecStart=true'
    yaml_has "retry: {attempts: 5, delay: 100ms, backoff: 1}"
    output_lacks enabled
    warned "a.service:6: warning: OOMScoreAdjust= is not carried over" 'a.service:7: warning: `limits` cannot say 50%'
}

@test "units are found as systemd finds them: overridden, with drop-ins, from templates, or masked" {
    lib=lib/systemd/system etc=etc/systemd/system
    mkdir -p $lib/db-dump@.service.d $etc/{timers.target.wants,db-dump@.service.d,db-.service.d,db-dump@a\\x2db.timer.d}
    printf '[Timer]\nOnCalendar=daily\n' | tee $lib/{db-dump@,masked,unused}.timer >/dev/null
    printf '[Service]\nExecStart=echo %%i %%I %%p\n' | tee $lib/{db-dump@,masked,unused}.service >/dev/null
    ln -s /dev/null $etc/masked.timer
    ln -s ../../../../$lib/db-dump@.timer "$etc/timers.target.wants/db-dump@a\\x2db.timer"
    printf '[Timer]\nOnCalendar=\nOnCalendar=4:00\n' >"$etc/db-dump@a\\x2db.timer.d/time.conf"
    printf '[Service]\nNice=1\nPrivateTmp=yes\n' >$lib/db-dump@.service.d/10.conf
    printf '[Service]\nNice=2\nRuntimeMaxSec=1\n' >$etc/db-dump@.service.d/10.conf
    printf '[Service]\nRuntimeMaxSec=2\n' >$etc/db-.service.d/20.conf
    import_files --from systemd $etc/timers.target.wants/* $lib/*.timer $lib/unused.timer
    yaml_has $'"0 4 * * *"\n    run: echo \'a\\x2db\' a-b db-dump\n    nice: 2\n    timeout: 2s' "user: root"
    output_lacks enabled masked unused-2
    warned "masked.timer is masked" "a template is left out" "unused.timer is not enabled"
    output_lacks "b.timer is not enabled"
}

@test "a user's timer runs as that user, at home" {
    mkdir -p "$HOME/.config/systemd/user"
    printf '[Timer]\nOnStartupSec=1\n' >"$HOME/.config/systemd/user/a.timer"
    printf '[Service]\nExecStart=%%h/bin/sync %%u\n' >"$HOME/.config/systemd/user/a.service"
    import_files --from systemd "$HOME"/.config/systemd/user/*
    yaml_has "user: $(id -un)" "run: $HOME/bin/sync $(id -un)"
    output_lacks dir:
}

@test "what cannot become a job is refused at its line" {
    run -1 import_service <<<$'ExecStart=echo %m\nExecStart=echo "open\nNice=high'
    output_has "a.service:4: rota cannot fill in %m" 'a.service:5: a " is not closed' "a.service:6: Nice= must be"
    run -1 import_service </dev/null
    output_has "a.service has no ExecStart="
    run -1 import_timer OnCalendar=daily Unit=backup.target
    output_has "a.timer:3: only a service can become a job"
    run -1 import_timer OnCalendar=daily Unit=other.service
    output_has "the timer starts other.service; put that file beside it"
    run -2 rota import --from systemd <a.timer
    output_has "no service follows the timer"
}

@test "the timers of Debian's own packages import, and the confined ones are disabled" {
    local timers=() name
    for name in apt-daily apt-daily-upgrade e2scrub_all fstrim logrotate man-db systemd-tmpfiles-clean; do
        timers+=("$(compgen -G "/lib/systemd/system/$name.timer" ||
            compgen -G "${ROTA_TEST_SERVERS:-/opt/rota-test-servers}/lib/systemd/system/$name.timer")") ||
            skip "this machine has no $name.timer"
    done
    cp "${timers[@]}" "${timers[@]/%.timer/.service}" .
    import_files --from systemd ./*.timer
    rota check --json | jq_holds 'length == 7 and map(select(.enabled | not).job) == ["fstrim", "logrotate", "man-db"]'
}
