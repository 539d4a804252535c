# The jobs of this machine. rota.yaml(5) describes every key.
#
# After a change, `rota check` finds mistakes and shows when each job will run, and
# `systemctl reload rota` puts it in force. Then see `rota status`, `rota history` and
# `rota logs JOB`.

# Each file in this folder may hold more jobs, under a `jobs` key of its own.
include: [jobs.d/*.yaml]

# The zone of the schedules. The default is the machine's.
#timezone: Europe/Berlin

# How long running jobs are left alone when the service is stopped or upgraded.
#drain: 1m

# Keys for the jobs that do not set them, here and in the included files.
#defaults:
#  timeout: 1h

# The dashboard, the API and the metrics, on 127.0.0.1. `rota web` prints the link.
#web:
#  listen: 8080

# Commands run as root, unless their job names a `user`.
#jobs:
#  backup:
#    schedule: "30 2 * * *"
#    run: [tar, -czf, /var/backups/etc.tar.gz, -C, /, etc]
#    catch-up: latest                  # make up for a night when the machine was off
#    retry: {attempts: 3, delay: 5m}
