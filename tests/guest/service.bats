#!/usr/bin/env bats
# The shipped unit, and upgrading the package, with a command going.

load guest

start_with_a_run() {
    start_service <<<"jobs: {held: {run: 'echo before; $HOLD; echo after', limits: {memory: 64MiB}}}"
    start_run held
    main=$(property MainPID)
    daemon=$(daemon_pid)
}

has_new_daemon() {
    local now
    now=$(daemon_pid) && [ "$now" != "$daemon" ] && rota status >/dev/null
}

only_the_daemon_was_replaced() {
    wait_until has_new_daemon
    [ "$(property MainPID) $(property ActiveState) $(property NRestarts)" = "$main active 0" ]
    grep -x 67108864 "$SERVICE"/run-*/memory.max
    run_goes_on_to_its_end held
    [ "$(output_of held | xargs)" = 'before after' ]
    systemctl reload rota
}

the_service_was_restarted() {
    [ "$(property ActiveState)" = active ]
    [ "$(property MainPID)" != "$main" ]
    last_run held '.status == "interrupted"'
    touch go
    rota trigger held --wait
}

upgrade() {
    run -0 dpkg --install /srv/debs/rota_*.deb
}

# Has the unit start a copy of rota, which a test can make pass for an earlier release.
use_copy() {
    cp /usr/bin/rota /opt/rota
    override_unit ExecStart= 'ExecStart=/opt/rota run /etc/rota/rota.yaml'
}

@test "systemctl reload takes up a new file, and fails for a bad one" {
    start_with_a_run
    sed -i 's/^jobs: {/&added: {run: "true", limits: {cpu: 50%}}, /' rota.yaml
    systemctl reload rota
    rota trigger added --wait
    echo nonsense >rota.yaml
    run ! systemctl reload rota
    [ "$(property ActiveState)" = active ]
    run_goes_on_to_its_end held
}

@test "rota restart keeps a command going" {
    start_with_a_run
    rota restart
    only_the_daemon_was_replaced
}

@test "a killed daemon is replaced, and the command goes on" {
    start_with_a_run
    kill -KILL "$daemon"
    only_the_daemon_was_replaced
}

@test "a frozen daemon is replaced before systemd's watchdog ends the service" {
    override_unit WatchdogSec=15s
    start_with_a_run
    kill -STOP "$daemon"
    only_the_daemon_was_replaced
}

@test "after a killed supervisor, systemd starts the service anew" {
    start_with_a_run
    kill -KILL "$main"
    wait_until has_new_daemon
    wait_until systemctl is-active rota
    has_run_cgroups 0
    the_service_was_restarted
}

@test "systemctl stop gives a command its drain" {
    echo "{drain: 5m, jobs: {held: {run: '$HOLD'}}}" >rota.yaml
    systemctl start rota
    start_run held
    systemctl stop --no-block rota
    wait_until sh -c 'systemctl status rota | grep -q "running jobs have 5m"'
    run_goes_on_to_its_end held
    systemctl stop rota
    [ "$(property Result)" = success ]
    [ ! -e "$SERVICE" ]
}

@test "systemctl restart ends commands" {
    start_with_a_run
    systemctl restart rota
    the_service_was_restarted
}

@test "an upgrade keeps a command going" {
    start_with_a_run
    upgrade
    [ "$(readlink "/proc/$(daemon_pid)/exe")" = /usr/bin/rota ]
    only_the_daemon_was_replaced
}

@test "an upgrade with a bad file leaves the daemon running, and says so" {
    start_with_a_run
    echo nonsense >rota.yaml
    upgrade
    output_has rota.yaml:1 'The earlier rota is still running'
    [ "$(daemon_pid)" = "$daemon" ]
    run_goes_on_to_its_end held
}

@test "an upgrade restarts the service if its daemon has no such operation" {
    use_copy
    sed -i 's/restart\x00/rest-rt\x00/g' /opt/rota
    start_with_a_run
    upgrade
    output_has 'has no operation'
    the_service_was_restarted
}

@test "an upgrade restarts the service if its supervisor has another protocol" {
    use_copy
    start_with_a_run
    cat >rota <<'END'
#!/bin/sh
[ -z "$ROTA_RESTART_CHECK" ] || export ROTA_RESTART_CHECK="0 0"
exec /usr/bin/rota "$@"
END
    install rota /opt/rota
    upgrade
    output_has 'supervisor protocol 0'
    the_service_was_restarted
}

@test "an upgrade leaves the daemon alone where policy-rc.d says so" {
    start_with_a_run
    install /dev/stdin /usr/sbin/policy-rc.d <<<$'#!/bin/sh\nexit 101'
    upgrade
    rm /usr/sbin/policy-rc.d
    [ "$(daemon_pid)" = "$daemon" ]
}
