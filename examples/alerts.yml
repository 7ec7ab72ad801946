# Prometheus alert rules for Detent, scraped as the job "detent". docs/api.md lists the metrics.
groups:
  - name: detent
    rules:
      - alert: DetentDown
        expr: absent(up{job="detent"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Detent node answers, so nothing is being fired.

      - alert: DetentStoreFailing
        expr: detent_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store, so it fires nothing."

      - alert: DetentOverdue
        expr: detent_oldest_overdue_seconds > 30
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "A trigger has waited {{ $value | humanizeDuration }} for {{ $labels.instance }}."

      - alert: DetentRunsFailing
        expr: sum by (status) (increase(detent_runs_total{status=~"failed|timed_out|interrupted"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Runs ended as {{ $labels.status }} in the last 15 minutes. See: detent runs --failed"

      - alert: DetentTimesSkipped
        expr: sum(increase(detent_skipped_times_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Due times did not run in the last 15 minutes. See: detent runs --status skipped"

      - alert: DetentLate
        expr: histogram_quantile(0.99, sum by (le) (rate(detent_lateness_seconds_bucket[10m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than 1 run in 100 starts over 5 seconds late.

      - alert: DetentPoolFull
        expr: avg_over_time(detent_pool_busy_threads[10m]) / detent_pool_threads > 0.9
        labels: { severity: warning }
        annotations:
          summary: "The threads of {{ $labels.instance }} are nearly always busy. Raise --threads."
