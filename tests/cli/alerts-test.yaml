# For `promtool test rules`: who has and who has not gone too long without success.

rule_files: [../../conf/alerts.yaml]
evaluation_interval: 1h
tests:
  - interval: 1h
    input_series:
      - {series: 'rota_start_timestamp_seconds', values: 0x30}
      - {series: 'rota_job_last_success_timestamp_seconds{job_name="stale"}', values: 60x30}
      - {series: 'rota_job_last_success_timestamp_seconds{job_name="never"}', values: 0x30}
      - {series: 'rota_job_last_success_timestamp_seconds{job_name="fine"}', values: 1+3600x30}
      - {series: 'rota_job_last_success_timestamp_seconds{job_name="by-hand"}', values: 60x30}
      - {series: 'rota_job_next_run_timestamp_seconds{job_name="stale"}', values: 1x30}
      - {series: 'rota_job_next_run_timestamp_seconds{job_name="never"}', values: 1x30}
      - {series: 'rota_job_next_run_timestamp_seconds{job_name="fine"}', values: 1x30}
    alert_rule_test:
      - {alertname: RotaJobHasNotSucceeded, eval_time: 25h, exp_alerts: []}
      - alertname: RotaJobHasNotSucceeded
        eval_time: 27h
        exp_alerts:
          - exp_labels: {job_name: stale, severity: critical}
            exp_annotations: {summary: stale has not succeeded for 26 hours}
          - exp_labels: {job_name: never, severity: critical}
            exp_annotations: {summary: never has not succeeded for 26 hours}
