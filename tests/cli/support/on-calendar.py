"""Compares the slots of imported OnCalendar= values with those of `systemd-analyze calendar`.

Usage: on-calendar.py SEED COUNT, in an empty folder. It prints each difference, and then a summary.
"""

import json
import os
import random
import re
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

WEEKDAYS = ["Mon", "tuesday", "WED", "Thu", "Friday", "sat", "Sun"]
NAMES = ["minutely", "hourly", "daily", "weekly", "monthly", "quarterly", "semiannually", "yearly"]
WEEKS = ["1..7", "8..14", "15..21", "22..28", "29..31", "07/1"]

ZONES = ["UTC", "Asia/Kathmandu", "Europe/Berlin", "America/New_York"]
SLOTS = 6
OUTCOMES = ["same", "refused", "unanswered", "different"]

# When Berlin and New York change their offsets, in UTC.
CHANGES = [datetime(2027, *when) for when in [(3, 28, 1), (10, 31, 1), (3, 14, 7), (11, 7, 6)]]


def item(low, high):
    first, last = sorted(random.randint(low, high + (random.random() < 0.05)) for _ in "ab")
    step = random.randint(1, max(2, (high - low) // 2))
    return random.choice(
        [f"{first}", f"{last:02}", f"{first}..{last}", f"{first}/{step}", f"{first}..{last}/{step}"]
    )


def field(low, high, stars=0.3):
    if random.random() < stars:
        return "*"
    return ",".join(item(low, high) for _ in range(random.choice([1, 1, 1, 2, 3])))


def weekdays():
    first, last = sorted(random.choices(range(7), k=2))
    ranged = WEEKDAYS[first] + random.choice(["..", "-"]) + WEEKDAYS[last]
    return random.choice([WEEKDAYS[first], ranged, ",".join(random.sample(WEEKDAYS, 3))])


def date():
    year = random.choice(["", "*-", "*-", field(2026, 2045, 0) + "-", field(27, 45, 0) + "-"])
    week = random.choice(WEEKS)
    days = ["-" + field(1, 31), "-" + field(1, 28), "-" + week, "~" + week, "~" + field(1, 20)]
    return year + field(1, 12, 0.6) + random.choice(days)


def time():
    return field(0, 23) + ":" + field(0, 59) + random.choice(["", ":" + field(0, 59)])


def generate():
    chances = {weekdays: 0.4, date: 0.7, time: 0.8}
    parts = [make() for make, chance in chances.items() if random.random() < chance]
    if not parts or random.random() < 0.05:
        parts = [random.choice(NAMES)]
    return " ".join(parts + random.choices(ZONES, k=random.random() < 0.5))


def run(*words, **more):
    return subprocess.run(words, capture_output=True, text=True, check=False, **more)


def ask_systemd(value, start):
    """The next slots, or None if systemd refuses the value."""
    options = [f"--iterations={SLOTS}", f"--base-time={start} UTC"]
    answer = run("systemd-analyze", "calendar", *options, value)
    if "Resource deadlock avoided" in answer.stderr:
        raise TimeoutError  # its search goes round in circles at some changes of offset
    found = re.findall(r"(?:Next elapse|#\d+): \w+ (\S+ \S+) UTC", answer.stdout)
    return None if answer.returncode else [datetime.fromisoformat(slot) for slot in found]


def ask_rota(value, start, end):
    """The slots up to the end, or the message with which rota refuses the value."""
    unit = f"[Timer]\nOnCalendar={value}\n[Service]\nExecStart=true\n"
    imported = run("rota", "import", "--from", "systemd", input=unit)
    if imported.returncode:
        return imported.stderr
    with open("rota.yaml", "w", encoding="utf-8") as file:
        file.write(imported.stdout)
    seconds = int((end - start).total_seconds())
    agenda = run("rota", "agenda", "--json", "--from", f"{start:%FT%TZ}", "--for", f"{seconds}s")
    if agenda.returncode:
        return agenda.stderr
    slots = [datetime.fromisoformat(slot["due"][:19]) for slot in json.loads(agenda.stdout)]
    return [slot for slot in slots if start < slot < end]


def ends_gap(slot, value):
    """Whether the zone jumps ahead at the slot. A time that it skips is due then in rota."""
    zone = ZoneInfo(value.split()[-1] if value.split()[-1] in ZONES else "UTC")
    before, after = (slot.replace(tzinfo=timezone.utc) - timedelta(seconds=n) for n in (1, 0))
    return before.astimezone(zone).utcoffset() < after.astimezone(zone).utcoffset()


def is_passed_over(slot, value):
    """After midnight systemd may pass over a step, which it names when asked just before."""
    return ask_systemd(value, slot - timedelta(seconds=1))[:1] == [slot]


def compare(value):
    start = random.choice(CHANGES) - timedelta(seconds=int(3601 * 10 ** random.uniform(0, 3.5)))
    try:
        theirs = ask_systemd(value, start)
    except TimeoutError:
        return "unanswered"
    goes_on = theirs and len(theirs) == SLOTS
    end = theirs[-1] + timedelta(seconds=1) if goes_on else datetime(2199, 1, 1)
    ours = ask_rota(value, start, end)
    if theirs is not None and isinstance(ours, list):
        extra = [slot for slot in ours if slot not in theirs][:100]
        excused = {slot for slot in extra if ends_gap(slot, value) or is_passed_over(slot, value)}
        ours = [slot for slot in ours if slot not in excused]
    if ours == theirs:
        return "same"
    if not theirs and isinstance(ours, str):
        return "refused"  # systemd refuses it too, or finds no time for it
    print(f"{value!r} after {start}:\n  systemd {theirs and list(map(str, theirs))}")
    print(f"  rota {ours if isinstance(ours, str) else list(map(str, ours[:SLOTS]))}")
    return "different"


os.environ.update(TZ="UTC", LC_ALL="C")
random.seed(sys.argv[1])
results = [compare(generate()) for _ in range(int(sys.argv[2]))]
print(", ".join(f"{results.count(kind)} {kind}" for kind in OUTCOMES))
sys.exit("different" in results or results.count("same") < len(results) / 2)
