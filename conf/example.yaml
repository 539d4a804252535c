# Try it with `rota run conf/example.yaml --for 10s`.
#
# Both plugins work on the daemon's one main loop. The checksum takes all the time that it can get,
# but in slices of 5 ms, so the heartbeat is never late by more than one of them.

jobs:
  heartbeat:
    description: Shows that urgent work keeps its time
    every: 1s
    priority: high
    run: date "+beat at %T.%3N, due at $ROTA_DUE"

  prepare:
    description: Makes the one folder that this example writes to
    at: startup
    run: [mkdir, -p, scratch]

  fingerprint:
    description: Hashes a large tree, and gives way between slices
    after: [prepare]
    priority: low
    plugin: checksum
    with:
      dir: /usr/lib
      manifest: scratch/usr-lib.sha256
      skip-unreadable: true
