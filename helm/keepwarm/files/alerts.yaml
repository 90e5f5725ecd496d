groups:
  - name: keepwarm
    rules:
      - alert: KeepwarmFleetDown
        expr: |
          max by (namespace, job) (max_over_time(keepwarm_redis_up[1d]))
          unless max by (namespace, job) (keepwarm_redis_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.job }} is running."
          runbook: docs/runbook.md#keepwarmfleetdown
      - alert: KeepwarmServerUnreachable
        expr: |
          min by (namespace, job, instance) (keepwarm_kafka_up * keepwarm_redis_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Worker {{ $labels.instance }} cannot reach Kafka or Redis."
          runbook: docs/runbook.md#keepwarmserverunreachable
      - alert: KeepwarmLagHigh
        expr: |
          max by (namespace, job, group) (keepwarm_lag_seconds{group!~".*\\.invalidator.*"}) > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} is over 30 s behind."
          runbook: docs/runbook.md#keepwarmlaghigh
      - alert: KeepwarmInvalidationsDelayed
        expr: |
          max by (namespace, job, group) (keepwarm_lag_seconds{group=~".*\\.invalidator"}) > 15
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Invalidations have waited over 15 s, so readers may see old values."
          runbook: docs/runbook.md#keepwarminvalidationsdelayed
      - alert: KeepwarmBreakerOpen
        expr: |
          max by (namespace, job, origin) (keepwarm_origin_breaker_open) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Loads from origin {{ $labels.origin }} keep failing."
          runbook: docs/runbook.md#keepwarmbreakeropen
      - alert: KeepwarmRebuildsFailing
        expr: |
          sum by (namespace, job, cache) (rate(keepwarm_rebuilds_total{outcome="failed"}[5m]))
          / sum by (namespace, job, cache) (rate(keepwarm_rebuilds_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 10% of the rebuilds of cache {{ $labels.cache }} fail."
          runbook: docs/runbook.md#keepwarmrebuildsfailing
      - alert: KeepwarmShedding
        expr: |
          sum by (namespace, job, cache) (rate(keepwarm_rebuilds_total{outcome="shed"}[5m]))
          / sum by (namespace, job, cache) (rate(keepwarm_rebuilds_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the rebuilds of cache {{ $labels.cache }} are shed."
          runbook: docs/runbook.md#keepwarmshedding
      - alert: KeepwarmRebuildsLate
        expr: |
          sum by (namespace, job, cache) (rate(keepwarm_rebuilds_late_total[5m]))
          / sum by (namespace, job, cache) (rate(keepwarm_rebuilds_total{outcome="rebuilt"}[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 25% of the rebuilds of cache {{ $labels.cache }} land after the old value has expired."
          runbook: docs/runbook.md#keepwarmrebuildslate
      - alert: KeepwarmTooManyKeys
        expr: |
          sum by (namespace, job) (rate(keepwarm_keys_evicted_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The planner is at maxTrackedKeys, and forgets keys early."
          runbook: docs/runbook.md#keepwarmtoomanykeys
      - alert: KeepwarmEventsDropped
        expr: |
          sum by (namespace, job, reason) (rate(keepwarm_events_dropped_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Events are dropped as {{ $labels.reason }}."
          runbook: docs/runbook.md#keepwarmeventsdropped
      - alert: KeepwarmReportsDropped
        expr: |
          sum by (namespace, job, cache) (rate(keepwarm_client_dropped_reports_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Readers of cache {{ $labels.cache }} cannot report to Kafka."
          runbook: docs/runbook.md#keepwarmreportsdropped
      - alert: KeepwarmPaused
        expr: |
          max by (namespace, job, cache) (keepwarm_paused) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Cache {{ $labels.cache }} has been paused for an hour."
          runbook: docs/runbook.md#keepwarmpaused
