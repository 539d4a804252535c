#!/bin/sh
# Tests the plugin by listing the slots that it gives to rota.yaml. `make check` calls this.

status=0

# Usage: expect FROM DURATION SLOT...
# Passes if those are all the slots in that time.
expect() {
    from=$1 duration=$2
    shift 2
    if listed=$("${ROTA:-rota}" -f rota.yaml agenda --from "$from" --for "$duration") &&
        [ "$(echo "$listed" | cut -d ' ' -f 1)" = "$(printf '%s\n' "$@")" ]; then
        echo "ok: $duration from $from"
    else
        printf 'FAILED: %s from %s\nwanted %s, and got:\n%s\n' "$duration" "$from" "$*" "$listed"
        status=1
    fi
}

expect 2027-01-01T00:00:02Z 10s 2027-01-01T00:00:05+00:00 2027-01-01T00:00:10+00:00

# A slot is not after itself.
expect 2027-01-01T00:00:05Z 5s 2027-01-01T00:00:10+00:00

exit "$status"
