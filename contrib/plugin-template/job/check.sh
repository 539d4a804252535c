#!/bin/sh
# Tests the plugin by running the jobs of rota.yaml. `make check` calls this.

status=0

# Usage: expect TEXT ARGUMENT...
# Passes if rota succeeds with those arguments, and prints the text.
expect() {
    text=$1
    shift
    if output=$("${ROTA:-rota}" -f rota.yaml "$@" 2>&1) &&
        printf '%s\n' "$output" | grep -qF -- "$text"; then
        echo "ok: rota $*"
    else
        printf 'FAILED: rota %s\nwanted "%s", and got:\n%s\n' "$*" "$text" "$output"
        status=1
    fi
}

expect "the sum is 5050" once myplugin

# Yielding at every chance finds state that does not survive from one step to the next.
expect "the sum is 5050" once myplugin --yield-always

exit "$status"
