#!/usr/bin/env bats
# `except` with the days of a calendar file.

load ../support/bundled
load ../support/run

# Writes holidays.ics, with an all-day event on each of these dates.
write_holidays() {
    local date
    {
        printf '%s\r\n' BEGIN:VCALENDAR
        for date; do
            printf '%s\r\n' BEGIN:VEVENT "UID:$date" SUMMARY:Holiday "DTSTART;VALUE=DATE:$date" END:VEVENT
        done
        printf '%s\r\n' END:VCALENDAR
    } >new.ics
    mv new.ics holidays.ics
}

@test "the recipe pays on the last working day of each month" {
    extract_yaml "$SRCDIR/docs/recipes.md"
    cp "$(grep -l payroll recipes-*.yaml)" rota.yaml
    write_holidays 20270531 20271231 20271230 21270101
    diff <(rota agenda --from 2027-01-01 --for 365d | cut -c 6-16) <(printf '%sT18:00\n' \
        01-29 02-26 03-31 04-30 05-28 06-30 07-30 08-31 09-30 10-29 11-30 12-29)
    run -0 rota check
    output_has "the days of holidays.ics"
    output_lacks warning
}

@test "check warns of a calendar that ends this year, and refuses one that is missing" {
    write_jobs 'it: {every: 1h, run: "true", except: holidays.ics}'
    run -2 rota check
    output_has rota.yaml:2 holidays.ics
    write_holidays "$(date -u +%Y)1225"
    run -0 rota check
    output_has "no date after $(date -u +%Y)"
}

@test "a reload takes up a changed calendar, and what it had left out was not missed" {
    write_holidays "$(date -u -d yesterday +%Y%m%d)" "$(date -u +%Y%m%d)" "$(date -u -d tomorrow +%Y%m%d)"
    write_jobs 'it: {every: 100ms, timezone: UTC, run: touch ran, except: holidays.ics}'
    start_daemon
    rota status --json | jq_holds ".[0].next > \"$(date -u -d tomorrow +%F)\""
    write_holidays 21270101
    rota reload
    wait_until test -e ran
    rota history --json | jq_holds 'all(.status != "missed")'
}
