# What every bats file shares: a scratch folder, the rota under test, and ways to wait and to judge.

bats_require_minimum_version 1.5.0

export SRCDIR=${G_TEST_SRCDIR:?run the tests through make check}
export BUILDDIR=${G_TEST_BUILDDIR:?run the tests through make check}

# Enters an empty folder, with the uninstalled rota on PATH and none of the user's own settings.
enter_scratch() {
    umask 022
    cd "$BATS_TEST_TMPDIR" || return
    export PATH=$BUILDDIR:$PATH TZ=UTC HOME=$PWD/home
    unset ROTA_FILE ROTA_STATE ROTA_PLUGIN_PATH XDG_CONFIG_HOME XDG_STATE_HOME NOTIFY_SOCKET
    mkdir "$HOME"
}

# Switches to the staged install, for the program and for pkg-config.
use_installed_rota() {
    export PATH=$BUILDDIR/stage/bindir:$PATH LD_LIBRARY_PATH=$BUILDDIR/stage/libdir
    export PKG_CONFIG_PATH=$BUILDDIR/stage/libdir/pkgconfig
}

# Usage: preload NAME. Puts tests/preload/NAME.c before the C library, for all later commands.
preload() {
    cc -D_GNU_SOURCE -shared -fPIC "$SRCDIR/tests/preload/$1.c" -o preload.so
    export LD_PRELOAD=$PWD/preload.so ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
}

# Writes each YAML block of the page NAME.md to a file: NAME-1.yaml, NAME-2.yaml and so on.
extract_yaml() {
    awk -v name="$(basename "$1" .md)" \
        '/^```$/ { file = "" } file { print >file } /^```yaml$/ { file = name "-" ++n ".yaml" }' "$1"
}

# Repeats a command until it succeeds, and fails after a minute. The pauses grow, since most waits are
# short, and a long one would otherwise keep a processor busy.
wait_until() {
    local deadline=$((SECONDS + 60)) tries=0 pauses=(0.01 0.02 0.05 0.05 0.1 0.1 0.1 0.2 0.2 0.2 0.3)
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "gave up waiting for: $*" >&2
            return 1
        fi
        sleep "${pauses[tries++]:-${pauses[-1]}}"
    done
}

# Takes jq's arguments, and checks that the filter is true. It fails on empty input, such as that from
# a command that failed, which `jq -e` lets pass in jq 1.6.
jq_holds() {
    local answer
    answer=$(jq -e "$@") && [ -n "$answer" ]
}

# Whether a file has at least this many lines.
has_lines() {
    [ -f "$1" ] && (($(wc -l <"$1") >= $2))
}

is_gone() {
    [[ $(cut -d ' ' -f 3 "/proc/$1/stat" 2>/dev/null || echo Z) == Z ]]
}

# Checks that the output of the last `run` holds each of the given texts.
# shellcheck disable=SC2154
output_has() {
    local text
    for text; do
        if [[ $output != *"$text"* ]]; then
            echo "the output lacks: $text" >&2
            return 1
        fi
    done
}

# Checks that the output of the last `run` holds none of the given texts.
output_lacks() {
    local text
    for text; do
        if [[ $output == *"$text"* ]]; then
            echo "the output has: $text" >&2
            return 1
        fi
    done
}

all_threads_stopped() {
    ! grep -L '^State:.T' "/proc/$1/task/"*/status | grep -q .
}

# The daemon that a `rota run` of this pid, which is the supervisor, has just now.
daemon_of() {
    pgrep --parent "$1" --exact rota
}

# Stops a process. Its threads go on for a moment after the signal, so this waits for them.
freeze() {
    kill -STOP "$1"
    wait_until all_threads_stopped "$1"
}
