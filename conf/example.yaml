# Try it with `rota run conf/example.yaml`, and end it with Ctrl-C. The jobs write only to scratch/,
# beside this file, so copy an installed one to a folder of your own first.
#
# All of these plugins work on the daemon's one main loop. The checksum takes all the time that it
# can get, but in slices of 5 ms. So while its bar fills, each heartbeat still starts within a slice
# of the full second: read the milliseconds in the log.

jobs:
  heartbeat:
    description: Shows that urgent work keeps its time
    schedule: "* * * * * *"
    priority: high
    run: [echo, tick]

  prepare:
    description: Makes a large file of zeros, which takes no room on the disk
    at: startup
    run: mkdir -p scratch && truncate --size 4G scratch/zeros

  checksum:
    description: Hashes it, and gives way between slices
    after: [prepare]
    priority: low
    plugin: checksum
    with: {dir: scratch}

  tidy:
    description: Removes it again
    after: [checksum]
    plugin: prune
    with: {dir: scratch, match: zeros, max-count: 0}
