# Try it with `rota run conf/example.yaml --for 10s`. The jobs write only to scratch/, beside this
# file, so copy an installed one to a folder of your own first.
#
# Both plugins work on the daemon's one main loop. The checksum takes all the time that it can get,
# but in slices of 5 ms. So while its bar fills, each heartbeat still starts within a slice of the
# full second: read the milliseconds in the log, and WORST DELAY in the summary.

jobs:
  heartbeat:
    description: Shows that urgent work keeps its time
    schedule: "* * * * * *"
    priority: high
    run: [echo, tick]

  prepare:
    description: Makes the one folder that this example writes to
    at: startup
    run: [mkdir, -p, scratch]

  checksum:
    description: Hashes a large tree, and gives way between slices
    after: [prepare]
    priority: low
    plugin: checksum
    with:
      dir: /usr/lib
      manifest: scratch/usr-lib.sha256
      skip-unreadable: true
