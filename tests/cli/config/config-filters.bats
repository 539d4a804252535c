#!/usr/bin/env bats
# What `rota check` and `rota agenda` say of except, shift, from and until.

load ../support/common

setup() {
    enter_scratch
}

job_with() {
    printf 'timezone: Europe/Berlin\njobs:\n  it: {run: "true", %s}\n  top: {run: "true"}\n' "$1" >rota.yaml
}

# Usage: refused KEYS MESSAGE
refused() {
    job_with "$1"
    run -2 rota check
    output_has "$2"
}

@test "check says them in words" {
    job_with 'schedule: "0 18 L * *", except: [sat..sun, 2127-12-24..2128-01-02, "22:00..06:00"], shift: earlier'
    run -0 rota check
    output_has "except Saturday to Sunday, 2127-12-24 to 2128-01-02 and 22:00 to 06:00, when it moves to an earlier day"
    job_with 'every: 2w, from: 2127-01-05 09:00, until: 2127-06-30'
    run -0 rota check
    output_has "from 2127-01-05 09:00, until 2127-06-30"
    output_lacks warning
    job_with 'if: "cd /mnt\ntest -e disk"'
    run -0 rota check
    output_has "only if \`cd /mnt ...\` succeeds"
    job_with "every: 1h, except: [$(seq -s , -f '2127-01-%02g' 20)]"
    run -0 rota check
    output_has "2127-01-06 and 14 more"
}

@test "a fortnight keeps its time of day through summer time, and until has its whole day" {
    job_with 'every: 2w, from: 2027-03-09 09:00, until: 2027-04-20'
    diff <(rota agenda --from 2027-01-01 --for 365d | cut -c 6-25) - <<'END'
03-09T09:00:00+01:00
03-23T09:00:00+01:00
04-06T09:00:00+02:00
04-20T09:00:00+02:00
END
}

@test "what cannot be meant is refused, with its cause" {
    refused 'every: 1h, except: weekends' 'write a weekday such as sat'
    refused 'every: 1h, except: "sat, sun"' 'put several in brackets'
    refused 'every: 1h, except: 12-25' 'write the year first'
    refused 'every: 1h, except: 2027-02-30' 'there is no such day'
    refused 'every: 1h, except: 2028-01-02..2027-12-24' 'ends before it begins'
    refused 'every: 1h, except: 2027-12-24..' 'a range such as'
    refused 'every: 1h, except: "22:00-06:00"' '22:00..06:00'
    refused 'every: 1h, except: "22:00..25:00"' '"25:00" is not a time of day'
    refused 'every: 1h, except: "2027-12-24..06:00"' 'give both ends a date'
    refused 'every: 1h, shift: later' 'this job has no "except"'
    refused 'every: 1h, except: sat, shift: back' earlier
    refused 'every: 1h, from: 2027-02-01, until: 2027-01-31' 'before "from"'
    refused 'every: 1h, from: tomorrow' 'is not an instant'
    refused 'every: 1h, except: https://example.org/h.ics' 'save it as a file'
    refused 'schedule: "TZ=Asia/Tokyo 0 3 * * *", except: sat' 'write "timezone: Asia/Tokyo"'
    refused 'after: top, except: sat' 'put it on the job that this one follows'
}

@test "a schedule that is emptied is refused" {
    local empty='leaves out every slot'
    refused 'schedule: "0 9 * * sat", except: [sat, sun]' "$empty"
    refused 'schedule: "* * * * * *", except: [mon-sun], shift: later' "$empty"
    refused 'schedule: "0 3 * * *", except: "22:00..06:00", shift: earlier' "$empty"
    refused 'every: 1ms, except: "00:00..24:00"' "$empty"
    refused 'every: 1w, from: 2027-01-02, except: sat' "$empty"
    refused 'at: 2027-12-25 10:00, except: 2027-12-24..2027-12-26' "$empty"
    job_with 'schedule: "0 9 * * sat", except: [sat, sun], shift: later'
    rota check
}

@test "check warns of an interval with no anchor, and of a job that has ended" {
    job_with 'every: 2w, at: 2127-01-05 09:00'
    run -0 rota check
    output_has 'the interval does not count from it; for that, write "from"'
    job_with 'every: 1w, except: sat'
    run -0 rota check
    output_has 'say where it begins with "from"'
    job_with 'schedule: "@daily", until: 2020-01-01'
    run -0 rota check
    output_has 'no slot left before its "until"'
}

@test "check warns of an alert that is sure to come or cannot, and of a mistyped condition" {
    job_with 'schedule: "@daily", except: [sat, sun], expect-success: 26h'
    run -0 rota check
    output_has 'so it will be late'
    job_with 'schedule: "@daily", expect-success: 26h, warn-after: 1h, timeout: 2h, if: test -e x'
    run -0 rota check
    output_lacks warning
    job_with 'warn-after: 2h, timeout: 1h, if: [ -e /mnt/x ]'
    run -0 rota check
    output_has '"timeout" stops a run before' "taken for a program's name"
    job_with "if: 'test -e \"/mnt'"
    run -0 rota check
    output_has 'never closes'
}

@test "defaults are for the jobs with slots, and a job can take them back" {
    cat >rota.yaml <<'END'
timezone: UTC
defaults: {except: 2027-01-05, shift: later, until: 2027-01-06, run: "true"}
jobs:
  frozen: {schedule: "@daily"}
  free: {schedule: "@daily", except: [], until: none}
  follower: {after: free}
END
    diff <(rota agenda --from 2027-01-04T12:00:00Z --for 3d | cut -c 9-10,26- | sort) - <<'END'
05  free
06  free
06  frozen
07  free
END
}
