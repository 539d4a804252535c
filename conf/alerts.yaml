# Example alert rules for Prometheus. List this file under rule_files, and adjust the limits.

groups:
  - name: rota
    rules:
      - alert: RotaJobFailing
        expr: rota_job_failing == 1 unless rota_job_paused == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} is failing"

      # For jobs that the clock starts at least daily; copy it with a job_name for the others. A job
      # that has never succeeded counts from the daemon's start.
      - alert: RotaJobHasNotSucceeded
        expr: |
          (
              time() - (rota_job_last_success_timestamp_seconds > 0) > 26 * 3600
            or
              rota_job_last_success_timestamp_seconds == 0
              and on (job, instance) time() - rota_start_timestamp_seconds > 26 * 3600
          )
          and rota_job_next_run_timestamp_seconds
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has not succeeded for 26 hours"

      # Slots that passed while the daemon was down are counted before its first scrape, so they
      # show as no increase.
      - alert: RotaSlotsMissed
        expr: |
          increase(rota_runs_total{status="missed"}[1h]) > 0
          or
            rota_runs_total{status="missed"} > 0
            and on (job, instance) time() - rota_start_timestamp_seconds < 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} has missed a slot"

      - alert: RotaRunsLate
        expr: histogram_quantile(0.9, rate(rota_run_lateness_seconds_bucket[15m])) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One run in ten starts over 30 s late on {{ $labels.instance }}"

      - alert: RotaLoopStalled
        expr: rate(rota_loop_stalled_seconds_total[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A plugin is holding the main loop on {{ $labels.instance }}"

      - alert: RotaStoreFailing
        expr: rota_store_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "History is not being kept on {{ $labels.instance }}"

      - alert: RotaDown
        expr: up{job="rota"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "rota does not answer on {{ $labels.instance }}"
