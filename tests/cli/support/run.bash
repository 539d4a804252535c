# What the tests of `rota run` share.
# shellcheck disable=SC2154

load ../support/daemon

MODES=(loop thread process)

setup() {
    enter_daemon_scratch
    export ROTA_PLUGIN_PATH=$BUILDDIR/tests/plugins/.libs
}

# The file "go" ends whatever is held, so that a failed test leaves nothing behind.
teardown() {
    touch "$BATS_TEST_TMPDIR/go"
    end_daemon
}

# Writes a file with one job an argument.
write_jobs() {
    printf '%s\n' 'jobs:' "${@/#/  }" >rota.yaml
}

# Writes those jobs once for each mode, with its name in place of every MODE.
write_jobs_in_modes() {
    local mode all=()
    for mode in "${MODES[@]}"; do
        all+=("${@//MODE/$mode}")
    done
    write_jobs "${all[@]}"
}

# Whether the log matches for each mode, with its name in place of every MODE.
logged_in_modes() {
    local mode
    for mode in "${MODES[@]}"; do
        logged "${1//MODE/$mode}" || return
    done
}

not_logged() {
    ! grep -E -- "$1" log
}

logged_times() {
    (($(grep -cE -- "$2" log) >= $1))
}

# Writes ./hold: a command that says "holding", and ends when the file "go" appears.
write_hold() {
    printf '%s\n' '#!/bin/sh' 'echo holding' \
        'until [ -e go ] || [ ! -e hold ]; do sleep 0.05; done' >hold
    chmod +x hold
}

# Waits for the daemon, and checks its exit status.
daemon_exits_with() {
    local status=0
    await_daemon || status=$?
    ((status == $1))
}

# Whether the daemon has taken every signal that was sent. One that is still pending would swallow
# a second of its kind.
has_taken_signals() {
    grep -q '^ShdPnd:[[:space:]]*0*$' "/proc/$daemon/status" &&
        grep -q '^ShdPnd:[[:space:]]*0*$' "/proc/$(daemon_pid)/status"
}

needs_root() {
    ((EUID == 0)) || skip "only root can do this"
}

# Sets $contain to a command that makes what follows it PID 1, with mounts of its own.
needs_namespaces() {
    contain=(unshare --pid --kill-child --mount-proc)
    ((EUID == 0)) || contain+=(--map-root-user)
    "${contain[@]}" true 2>/dev/null || skip "no PID namespace can be made here"
}

child_of() {
    grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d / -f 3
}
