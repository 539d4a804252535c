#!/bin/bash
# The command of every job. It keeps its own account of what it does: a line in ./ledger for its
# start and for its end, and a copy of its output in ./printed.
#
# Usage: command.sh KIND SEED

# Squared, since neighbouring seeds give bash similar numbers.
mixed=$((($2 * 100003 + ROTA_RUN) * 48271 % 2147483647))
RANDOM=$((mixed * mixed % 2147483647))
copy=printed/$ROTA_RUN
lines=0

# One short write to a file that is open for appending, so the ledger has the true order.
record() {
    echo "$1 $ROTA_RUN ${*:2}" >>ledger
}

say() {
    printf %s "$1" >>"$copy"
    printf %s "$1"
}

# For fewer than so many hundredths of a second.
nap() {
    local time=$((RANDOM % $1))

    printf -v time %d.%02d $((time / 100)) $((time % 100))
    sleep "$time"
}

line() {
    say "line $((++lines))"$'\n'
}

slow_lines() {
    local left

    for ((left = $1; left > 0; left--)); do
        nap 25
        line >&$((1 + RANDOM % 2))
    done
}

# The pause falls inside a line, and inside the secret.
broken_line() {
    local cut=$((1 + RANDOM % (${#SECRET} - 1)))

    say "line $((++lines)) has ${SECRET:0:cut}"
    nap 30
    say "${SECRET:cut} in it"$'\n'
}

# So many lines of 500 bytes, in writes that end anywhere in a line.
flood() {
    local padding

    printf -v padding %0470d 0
    seq -f "line %.0f has $SECRET before $padding" $((lines + 1)) $((lines + $1)) | tee -a "$copy"
    ((lines += $1))
}

# With an exit status, or by the signal of that name.
finish() {
    local token=$ROTA_RUN-$RANDOM

    echo "result token=$token" >>"$ROTA_REPORT"
    record end "$1" "$token"
    [[ $1 == [A-Z]* ]] && kill -s "$1" $$
    exit "$1"
}

finish_at_random() {
    local outcomes=(0 0 0 0 0 1 $((2 + RANDOM % 254)) TERM KILL USR1)

    finish "${outcomes[RANDOM % ${#outcomes[@]}]}"
}

short() {
    line
    finish_at_random
}

long() {
    slow_lines $((2 + RANDOM % 12))
    broken_line
    say "line $((++lines)) has no end"
    finish_at_random
}

chatty() {
    flood $((1 + RANDOM % 600))
    broken_line
    flood 2400
    broken_line
    finish_at_random
}

background() {
    local seed=$RANDOM

    line
    record leaves
    {
        RANDOM=$seed
        slow_lines $((2 + RANDOM % 12))
        ((RANDOM % 8)) || flood 1200
        broken_line
        record left
    } &
    finish 0
}

# It outlasts every daemon. It also ends with the test's folder.
lasting() {
    until [ -e enough ] || [ ! -e ledger ]; do slow_lines 1; done
    finish 0
}

: >>"$copy"
record begin "$ROTA_JOB" "$ROTA_NODE" "$ROTA_DUE" "${TOKEN:-${ROTA_FAILED_RUN:--}}"
"$1"
