# What the guest's tests share. Each starts with the shipped unit stopped, and with no state.

load ../cli/support/common

SERVICE=/sys/fs/cgroup/system.slice/rota.service
OVERRIDES=/run/systemd/system/rota.service.d

# A command that goes on until ./go exists.
# shellcheck disable=SC2034
HOLD='touch began; until [ -e go ]; do sleep 0.2; done'

setup() {
    systemctl stop rota
    rm -rf /var/lib/rota /etc/rota
    install -D -t /etc/rota /srv/hog.so
    cd /etc/rota || return
    systemctl reset-failed
    if [ -d "$OVERRIDES" ]; then
        rm -r "$OVERRIDES"
        systemctl daemon-reload
    fi
}

# The log is shown only if the test has failed.
teardown() {
    touch go
    journalctl --quiet --unit rota --lines 25 --output cat
}

# Starts the service with the file on standard input.
start_service() {
    cat >rota.yaml
    echo 'drain: 0s' >>rota.yaml
    systemctl start rota
}

# Adds these lines to the unit.
override_unit() {
    mkdir "$OVERRIDES"
    printf '%s\n' '[Service]' "$@" >"$OVERRIDES/test.conf"
    systemctl daemon-reload
}

property() {
    systemctl show --value --property "$1" rota
}

daemon_pid() {
    pgrep --parent "$(property MainPID)" --exact rota
}

# Usage: last_run JOB JQ_EXPRESSION
last_run() {
    rota history "$1" -n 1 --json | tee /dev/stderr | jq_holds ".[0] | $2"
}

# What the job's last run has printed, without rota's own line.
output_of() {
    rota logs "$1" | grep -v '^exit status'
}

start_run() {
    rota trigger "$1"
    wait_until test -e began
}

# Lets the run of start_run end, and checks that it was the job's only one, and a success.
run_goes_on_to_its_end() {
    last_run "$1" '.status == "running"'
    touch go
    wait_until last_run "$1" '.status != "running"'
    rota history "$1" --json | jq_holds 'map(.status) == ["ok"]'
}

# Usage: has_run_cgroups COUNT [FOLDER]
has_run_cgroups() {
    [ "$(find "${2:-$SERVICE}" -mindepth 1 -type d -name 'run-*' | wc -l)" = "$1" ]
}

is_alive() {
    ! is_gone "$1"
}
