# For `promtool test rules`: when the example alerts fire, and when they do not.

rule_files: [../../../conf/alerts.yaml]
evaluation_interval: 10m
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

  # A daemon is down for two hours, and has missed two slots of one job when it is back.
  - interval: 10m
    input_series:
      - {series: 'rota_start_timestamp_seconds', values: 0 _x11 7200x12}
      - {series: 'rota_runs_total{job_name="hourly", status="missed"}', values: 0 _x11 2x12}
      - {series: 'rota_runs_total{job_name="daily", status="missed"}', values: 0 _x11 0x12}
    alert_rule_test:
      - alertname: RotaSlotsMissed
        eval_time: 130m
        exp_alerts:
          - exp_labels: {job_name: hourly, status: missed, severity: warning}
            exp_annotations: {summary: hourly has missed a slot}
      - {alertname: RotaSlotsMissed, eval_time: 200m, exp_alerts: []}
