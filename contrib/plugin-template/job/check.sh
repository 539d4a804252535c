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

# Yields, restarts and stops must not change the job's outcome or its results.
"${ROTA:-rota}" -f rota.yaml test myplugin || status=1

exit "$status"
