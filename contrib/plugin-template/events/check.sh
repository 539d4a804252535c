#!/bin/sh
# Tests the plugin in a daemon of its own, in a scratch folder. `make check` calls this.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp rota.yaml myplugin.so "$scratch" && cd "$scratch" || exit
touch seen.txt
status=0

# Usage: expect WHAT
# Runs the daemon until the job has seen all that lines.txt has, or for ten seconds.
expect() {
    "${ROTA:-rota}" run -f rota.yaml --state state >>log 2>&1 &
    for _ in $(seq 100); do
        sleep 0.1
        cmp -s lines.txt seen.txt && break
    done
    kill $! && wait $!
    if cmp -s lines.txt seen.txt; then
        echo "ok: $1"
    else
        echo "FAILED: $1" && cat log
        status=1
    fi
}

printf 'one\ntwo\n' >lines.txt
expect "each line gets a run, in order"

echo three >>lines.txt
expect "after a restart, only the new line does"

printf '%02000d\n' 4 >>lines.txt
expect "a long line gets one run"

: >seen.txt
echo five >lines.txt
expect "a file that has become shorter is read from its start"

exit "$status"
