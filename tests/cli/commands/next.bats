#!/usr/bin/env bats
# rota next.

load ../support/common

setup() {
    enter_scratch
}

@test "it prints one instant a line, with the zone's offset" {
    run -0 rota next '30 2 * * *' --tz Europe/Berlin --from '2027-03-27 00:00' -n 3
    [ "$output" = $'2027-03-27T02:30:00+01:00\n2027-03-28T03:00:00+02:00\n2027-03-29T02:30:00+02:00' ]
}

@test "--utc prints Z, and options may come first" {
    run -0 rota next --utc -n 1 --tz Asia/Tokyo --from 2026-12-31T12:00:00Z '0 9 * * *'
    [ "$output" = 2027-01-01T00:00:00Z ]
}

@test "without options it prints five times after now, in \$TZ" {
    local before
    before=$(date +%s)
    TZ=:Asia/Kolkata run -0 rota next @hourly
    [ "${#lines[@]}" = 5 ]
    [[ ${lines[0]} == *:00:00+05:30 ]]
    (($(date -d "${lines[0]}" +%s) > before))
}

@test "a \$TZ that counts leap seconds does not shift the times of another zone" {
    TZ=right/UTC run -0 rota next @daily --tz UTC --from 2040-02-28 -n 2 --utc
    [ "$output" = $'2040-02-29T00:00:00Z\n2040-03-01T00:00:00Z' ]
}

@test "an expression's own zone is that of --from and of the output" {
    run -0 rota next 'TZ=Asia/Tokyo 0 9 * * *' --tz Europe/Berlin --from '2027-01-01 08:00' -n 1
    [ "$output" = 2027-01-01T09:00:00+09:00 ]
}

@test "an interval counts from --from" {
    run -0 rota next '@every 1.5s' --from 2027-01-01 -n 2 --utc
    [ "$output" = $'2027-01-01T00:00:01.500Z\n2027-01-01T00:00:03Z' ]
}

@test "--json prints an array of objects" {
    run -0 rota next @daily --tz Europe/Berlin --from 2027-01-01 -n 2 --json
    [ "$(tr -d ' \n' <<<"$output")" = '[{"due":"2027-01-01T23:00:00Z","local":"2027-01-02T00:00:00+01:00"},{"due":"2027-01-02T23:00:00Z","local":"2027-01-03T00:00:00+01:00"}]' ]
}

@test "years that have run out are no error" {
    run -0 rota next '0 0 0 1 1 * 2028' --from 2027-01-01 --utc
    [ "$output" = 2028-01-01T00:00:00Z ]
    run -0 rota next '0 0 0 1 1 * 2020'
    output_has "the schedule has no time after"
    run -0 --separate-stderr rota next '0 0 0 1 1 * 2020' --json
    [ "$output" = '[]' ]
}

@test "an expression that the shell split is shown quoted" {
    run -2 rota next 30 2 '*' '*' 1-5
    output_has "quote it: rota next '30 2 * * 1-5'"
}

@test "an expression that the shell expanded is explained" {
    run -2 sh -c 'rota next 30 2 * * *'
    output_has "the shell put file names in place of the expression's stars"
}

@test "bad input is bad usage, with its cause" {
    run -2 rota next @reboot
    output_has "@reboot names no times"
    run -2 rota next '0 24 * * *'
    output_has "hour 24 is out of range"
    run -2 rota next @daily --tz Berlin
    output_has 'did you mean "Europe/Berlin"?'
    run -2 rota next @daily --from tomorrow
    output_has '--from: "tomorrow" is not an instant'
    run -2 rota next @daily -n 0
    output_has "not a whole number above zero"
}

@test "an endless count ends when the output cannot be written" {
    run -1 bash -c "rota next '* * * * * *' -n 999999999999 >/dev/full"
    output_has "cannot write the output"
}
