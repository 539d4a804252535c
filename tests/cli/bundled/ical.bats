#!/usr/bin/env bats
# The ical plugin, on files in the forms that calendar programs export.

load ../support/bundled

# Usage: use FILE [OPTIONS]. The job is in Berlin.
use() {
    [ "$1" = it.ics ] || cp "$SRCDIR/tests/data/$1" it.ics
    printf 'timezone: Europe/Berlin\njobs:\n  it: {run: "true", schedule: {plugin: ical, with: {%s}}}\n' \
        "file: it.ics${2:+, $2}" >rota.yaml
}

# Writes a calendar of one event, with these lines.
event() {
    printf '%s\r\n' BEGIN:VCALENDAR BEGIN:VEVENT SUMMARY:Party "$@" END:VEVENT END:VCALENDAR >new.ics
    mv new.ics it.ics
    use it.ics
}

# Checks all the slots of 2027, as Berlin's clocks show them.
slots_are() {
    diff <(rota agenda --from 2026-12-31T12:00:00Z --for 365d | cut -c 6-16) <(printf '%s\n' "$@")
}

@test "Google's series keeps its time in its own zone, but for what was deleted, moved or cancelled" {
    use google.ics
    slots_are 03-01T15:00 03-08T15:00 03-10T23:00 03-15T14:00 03-30T20:00 04-12T15:00
    use google.ics 'match: ["*network and the printers", nothing], offset: -15m'
    slots_are 03-01T14:45 03-08T14:45 03-15T13:45 04-12T14:45
}

@test "Outlook's zones, folded exceptions and days from midnight to midnight are understood" {
    use outlook.ics
    slots_are 01-29T17:00 03-31T17:00 04-30T17:00 06-30T17:00 07-01T00:00 07-02T00:00
}

@test "each day of a holiday has a slot, at the same time on the clock when summer time begins" {
    use holidays.ics 'offset: 9h'
    slots_are 01-01T09:00 03-27T09:00 03-28T09:00 03-29T09:00 05-01T09:00 05-06T09:00
    use holidays.ics 'days: first, match: FRÜH*'
    slots_are 03-27T00:00
}

@test "a time that the clock skips or repeats has one slot, and a date ends or interrupts a series" {
    event DTSTART:20270327T023000 'RRULE:FREQ=DAILY;UNTIL=20270330' 'EXDATE;VALUE=DATE:20270329'
    slots_are 03-27T02:30 03-28T03:30 03-30T02:30
    event 'DTSTART;TZID=Europe/Berlin:20271031T023000'
    [ "$(rota agenda --from 2027-10-31)" = "2027-10-31T02:30:00+02:00  it" ]
}

@test "a series from long ago has the slots that it has when it is counted from its start" {
    for rule in 'WEEKLY;INTERVAL=3;BYDAY=SU,TU;WKST=SU' 'DAILY;INTERVAL=11' 'DAILY;BYDAY=FR;BYMONTHDAY=13'; do
        for count in '' ';COUNT=9999'; do
            event 'DTSTART;VALUE=DATE:20170113' DURATION:P2D "RRULE:FREQ=$rule$count"
            rota agenda --from 2020-03-14T00:00:00+14:00 --for 900d >"slots$count"
        done
        [ -s slots ]
        diff slots 'slots;COUNT=9999'
    done
}

# The lines that end an event, and begin another of the same title.
NEXT=(END:VEVENT BEGIN:VEVENT SUMMARY:Party)

@test "a holiday site's empty rule and a server's repeated one change nothing" {
    event DTSTART:20270106 DTEND:20270106 RRULE: EXDATE:
    slots_are 01-06T00:00
    event DTSTART:20270106T090000 'RRULE:FREQ=DAILY;COUNT=2' 'RRULE:FREQ=DAILY;COUNT=2'
    slots_are 01-06T09:00 01-07T09:00
}

@test "an all-day series ends on the day that its owner meant, in whatever zone that was" {
    for end in 20270602T{11,22,23}0000Z 20270603T{00,07,10}0000Z 20270603T{21,23}5959Z 20270604T065959Z; do
        event 'DTSTART;VALUE=DATE:20270601' "RRULE:FREQ=DAILY;UNTIL=$end"
        slots_are 06-0{1,2,3}T00:00
    done
}

@test "Exchange's whole days may be times in UTC, or in a zone that the file lacks" {
    event DTSTART:20270531T140000Z DTEND:20270602T140000Z X-MICROSOFT-CDO-ALLDAYEVENT:TRUE
    slots_are 06-01T00:00 06-02T00:00
    event UID:1 'DTSTART;VALUE=DATE:20270601' 'RRULE:FREQ=DAILY;COUNT=4' EXDATE:20270601T220000Z \
        "${NEXT[@]}" UID:1 'RECURRENCE-ID;TZID=GMT Standard Time:20270603T000000' 'DTSTART;VALUE=DATE:20270609'
    slots_are 06-0{1,4,9}T00:00
}

@test "a zone may be the calendar's own, Exchange's name for UTC, or a name with escaped commas" {
    event DTSTART:20270601T090000 "${NEXT[@]}" 'DTSTART;VALUE=DATE:20270602' \
        "${NEXT[@]}" 'DTSTART;TZID="tzone://Microsoft/Utc":20270603T090000'
    sed -i '1a X-WR-TIMEZONE:America/New_York' it.ics
    slots_are 06-01T15:00 06-02T00:00 06-03T11:00
    use outlook.ics 'match: Monats*'
    sed -i -E 's/"?W. Europe Standard Time"?/Amsterdam\\, Berlin/' it.ics
    slots_are 01-29T17:00 03-31T17:00 04-30T17:00 06-30T17:00
}

@test "only the newest version of an event counts, but events may share a UID" {
    event UID:1 SEQUENCE:2 DTSTART:20270602T090000 "${NEXT[@]}" UID:1 SEQUENCE:1 DTSTART:20270601T090000 \
        "${NEXT[@]}" UID:2 DTSTART:20270701T090000 "${NEXT[@]}" UID:2 DTSTART:20270702T090000
    slots_are 06-02T09:00 07-01T09:00 07-02T09:00
}

@test "a moved occurrence does not repeat by its copy of the series' rule" {
    event UID:1 DTSTART:20270601T090000 'RRULE:FREQ=DAILY;COUNT=3' "${NEXT[@]}" \
        UID:1 SEQUENCE:1 RECURRENCE-ID:20270602T090000 DTSTART:20270602T100000 'RRULE:FREQ=DAILY;COUNT=3'
    slots_are 06-01T09:00 06-02T10:00 06-03T09:00
}

@test "every exception counts, however many a line has" {
    dates=$(seq -f '2025-01-01 +%g days' 0 799 | date -f - +%Y%m%dT090000 | paste -s -d ,)
    event DTSTART:20250101T090000 'RRULE:FREQ=DAILY;COUNT=801' "$(fold -w 70 <<<"EXDATE:$dates" | sed '2,$s/^/ /')"
    slots_are 03-12T09:00
}

@test "a change to all later occurrences is refused, whether the series or the change is wanted" {
    event UID:1 DTSTART:20270601T090000 RRULE:FREQ=DAILY END:VEVENT BEGIN:VEVENT SUMMARY:Feast UID:1 \
        'RECURRENCE-ID;RANGE=THISANDFUTURE:20270603T090000' DTSTART:20270603T100000
    for title in Party Feast; do
        use it.ics "match: $title"
        run -2 rota check
        output_has "event \"$title\": it is changed with RANGE=THISANDFUTURE"
    done
}

@test "a byte order mark, other line ends and joined files change nothing" {
    use it.ics 'match: [Freeze, Neujahr]'
    { printf '\xef\xbb\xbf' && cat "$SRCDIR"/tests/data/{google,holidays}.ics && echo; } | tr -d '\r' >it.ics
    slots_are 01-01T00:00 03-10T23:00
}

@test "an event that cannot be followed is refused by its title, at the option's line" {
    while IFS='|' read -r first second message; do
        event "$first" "$second"
        run -2 rota check
        output_has "rota.yaml:3:59: file: " 'it.ics: event "Party": ' "$message"
    done <<'END'
DTSTART:31.01.2027|UID:1|its DTSTART cannot be read
DTSTART:20270230T090000|UID:1|its DTSTART is no real date
DTSTART;TZID=Mars/Olympus:20270131T090000|UID:1|"Mars/Olympus" has no VTIMEZONE
DTSTART:20270131T090000|RRULE:FREQ=FORTNIGHTLY|its RRULE cannot be read
DTSTART:20270131T090000|RRULE:FREQ=SECONDLY|by the minute or the second
DTSTART:20270131T090000|EXDATE:tomorrow|its EXDATE cannot be read
DTSTART:20270131T090000|EXRULE:FREQ=WEEKLY|it has an EXRULE
RRULE:FREQ=DAILY|RRULE:FREQ=WEEKLY|two different RRULEs
DTEND:20270131T090000|UID:1|it has no DTSTART
END
}

@test "a file that is missing, cut short, in another encoding or no calendar is refused" {
    use it.ics
    run -2 rota check
    output_has "cannot read" "No such file"
    head -n 30 "$SRCDIR/tests/data/google.ics" >it.ics
    run -2 rota check
    output_has "does not end with END:VCALENDAR"
    iconv -f UTF-8 -t UTF-16 "$SRCDIR/tests/data/holidays.ics" >it.ics
    run -2 rota check
    output_has "save it as UTF-8"
    iconv -f UTF-8 -t LATIN1 "$SRCDIR/tests/data/holidays.ics" >it.ics
    use it.ics 'match: Früh*'
    run -2 rota check
    output_has "a title that is not in UTF-8"
    echo '<html>Sign in</html>' >it.ics
    run -2 rota check
    output_has "does not begin with BEGIN:VCALENDAR"
}

next_is() {
    rota status it --json | jq_holds ".[0].next == \"$1\""
}

@test "--watch follows the file, keeps the schedule if it is bad, and misses no event that is added for the past" {
    event DTSTART:22000101T000000Z
    start_daemon
    stop_daemon
    sqlite3 state/state.db "UPDATE jobs SET cursor = cursor - $((3 * 3600 * 10 ** 9))"
    start_daemon --watch
    echo broken >it.ics
    wait_until logged "does not begin with"
    next_is 2200-01-01T00:00:00Z
    event DTSTART:21000101T000000Z "RDATE:$(date -d '1 hour ago' +%Y%m%dT%H%M%SZ)"
    wait_until next_is 2100-01-01T00:00:00Z
    rota history it --json | jq_holds 'length == 0'
}

@test "a day follows the machine into another zone, even one without a name" {
    event 'DTSTART;VALUE=DATE:22000102'
    sed -i /^timezone/d rota.yaml
    ln -s /usr/share/zoneinfo/Etc/UTC localtime
    TZ=:$PWD/localtime start_daemon
    next_is 2200-01-02T00:00:00Z
    cp --remove-destination /usr/share/zoneinfo/Asia/Tokyo localtime
    wait_until next_is 2200-01-01T15:00:00Z
}

@test "a daemon that takes over from a crash fails the job whose calendar has gone bad" {
    event DTSTART:22000101T000000Z
    start_daemon
    echo broken >it.ics
    kill_daemon
    wait_until logged 'it.* failed.*schedule plugin "ical".*does not begin with'
}
