#!/usr/bin/env bats
# The sun plugin, against published times.

load ../support/common

setup() {
    enter_scratch
}

# Usage: slots OPTIONS FROM DURATION
slots() {
    echo "jobs: {it: {run: x, schedule: {plugin: sun, with: {$1}}}}" >rota.yaml
    rota agenda --from "$2" --for "$3" --json | jq -r '.[].due'
}

@test "its times are within a minute of the Naval Observatory's, and polar days and nights have none" {
    python3 - "$SRCDIR/tests/data/sun.txt" <<'END'
import json, subprocess, sys
from datetime import datetime

rows = [line.split() for line in open(sys.argv[1]) if line[0] != "#"]
with open("rota.yaml", "w") as file:
    print("jobs:", file=file)
    for latitude, longitude, event in {tuple(row[:3]) for row in rows}:
        options = f"event: {event}, latitude: {latitude}, longitude: {longitude}"
        print(f"  {event}{latitude}: {{run: x, schedule: {{plugin: sun, with: {{{options}}}}}}}", file=file)

agenda = {}
for day in {row[3] for row in rows}:
    agenda[day] = json.loads(subprocess.check_output(["rota", "agenda", "--from", day, "--json"]))

errors = []
for latitude, _, event, day, time in rows:
    found = [run["due"] for run in agenda[day] if run["job"] == event + latitude]
    assert len(found) == (time != "-"), (latitude, event, day, time, found)
    if found:
        error = datetime.fromisoformat(found[0][:-1]) - datetime.fromisoformat(f"{day}T{time}")
        errors.append((abs(error.total_seconds()), latitude, event, day))
print(len(errors), "times; the worst:", sorted(errors)[-3:])
assert len(errors) > 40 and max(errors)[0] <= 60
END
}

@test "at a pole the sun rises once a year, just before an equinox" {
    [[ $(slots 'event: sunrise, latitude: 90, longitude: 0' 2027-01-01 365d | xargs) == 2027-03-18T??:??:??Z ]]
    [[ $(slots 'event: sunrise, latitude: -90, longitude: 0' 2027-01-01 365d | xargs) == 2027-09-2[01]T??:??:??Z ]]
}

@test "each day has one noon, on both sides of the date line and in the polar night" {
    for place in 'latitude: 0, longitude: 180' 'latitude: 0, longitude: -180' 'latitude: 80, longitude: 0'; do
        [ "$(slots "event: noon, $place" 2027-01-01T06:00:00Z 365d | wc -l)" = 365 ]
    done
    # The sun is 16 minutes fast in early November.
    [[ $(slots 'event: noon, latitude: 51.48, longitude: 0' 2027-11-03 1d) == 2027-11-03T11:43:??Z ]]
}

@test "an offset moves each slot, across midnight too" {
    local place='event: sunrise, latitude: 52.52, longitude: 13.40' plain moved
    plain=$(slots "$place" 2027-06-21 1d)
    moved=$(slots "$place, offset: -5h" 2027-06-20 1d)
    (($(date -d "$plain" +%s) - $(date -d "$moved" +%s) == 5 * 3600))
}
