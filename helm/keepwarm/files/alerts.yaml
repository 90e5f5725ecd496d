# The chart narrows each ".+" to its release, and sets the runbook's address and the thresholds.
groups:
  - name: keepwarm
    rules:
      - alert: KeepwarmFleetDown
        expr: |
          max by (namespace, job) (max_over_time(keepwarm_redis_up{job=~".+"}[1d]))
          unless max by (namespace, job) (keepwarm_redis_up{job=~".+"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.job }} is running."
          runbook_url: http://localhost:8080/runbook#keepwarmfleetdown
          runbook: http://localhost:8080/runbook#keepwarmfleetdown
      - alert: KeepwarmServerUnreachable
        expr: |
          min by (namespace, job, instance, redis) (keepwarm_redis_up{job=~".+"}) == 0
          or min by (namespace, job, instance) (keepwarm_kafka_up{job=~".+"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Worker {{ $labels.instance }} cannot reach Kafka or Redis{{ with $labels.redis }} {{ . }}{{ end }}."
          runbook_url: http://localhost:8080/runbook#keepwarmserverunreachable
          runbook: http://localhost:8080/runbook#keepwarmserverunreachable
      - alert: KeepwarmLagHigh
        expr: |
          max by (namespace, job, group) (keepwarm_lag_seconds{job=~".+", group!~".*\\.invalidator.*"}) > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} is {{ $value | humanizeDuration }} behind."
          runbook_url: http://localhost:8080/runbook#keepwarmlaghigh
          runbook: http://localhost:8080/runbook#keepwarmlaghigh
      - alert: KeepwarmInvalidationsDelayed
        expr: |
          max by (namespace, job, group) (keepwarm_lag_seconds{job=~".+", group=~".*\\.invalidator"}) > 15
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Invalidations have waited {{ $value | humanizeDuration }}, so readers may see old values."
          runbook_url: http://localhost:8080/runbook#keepwarminvalidationsdelayed
          runbook: http://localhost:8080/runbook#keepwarminvalidationsdelayed
      - alert: KeepwarmBreakerOpen
        expr: |
          max by (namespace, job, origin) (keepwarm_origin_breaker_open{job=~".+"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Loads from origin {{ $labels.origin }} keep failing."
          runbook_url: http://localhost:8080/runbook#keepwarmbreakeropen
          runbook: http://localhost:8080/runbook#keepwarmbreakeropen
      - alert: KeepwarmRebuildsFailing
        expr: |
          sum by (namespace, job, cache, owner) (rate(keepwarm_rebuilds_total{job=~".+", outcome="failed"}[5m]))
          / sum by (namespace, job, cache, owner) (rate(keepwarm_rebuilds_total{job=~".+"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the rebuilds of cache {{ $labels.cache }} fail."
          runbook_url: http://localhost:8080/runbook#keepwarmrebuildsfailing
          runbook: http://localhost:8080/runbook#keepwarmrebuildsfailing
      - alert: KeepwarmShedding
        expr: |
          sum by (namespace, job, cache, owner) (rate(keepwarm_rebuilds_total{job=~".+", outcome="shed"}[5m]))
          / sum by (namespace, job, cache, owner) (rate(keepwarm_rebuilds_total{job=~".+"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the rebuilds of cache {{ $labels.cache }} are shed."
          runbook_url: http://localhost:8080/runbook#keepwarmshedding
          runbook: http://localhost:8080/runbook#keepwarmshedding
      - alert: KeepwarmRebuildsLate
        expr: |
          sum by (namespace, job, cache, owner) (rate(keepwarm_rebuilds_late_total{job=~".+"}[5m]))
          / sum by (namespace, job, cache, owner) (rate(keepwarm_rebuilds_total{job=~".+", outcome="rebuilt"}[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the rebuilds of cache {{ $labels.cache }} land after the old value has expired."
          runbook_url: http://localhost:8080/runbook#keepwarmrebuildslate
          runbook: http://localhost:8080/runbook#keepwarmrebuildslate
      - alert: KeepwarmTooManyKeys
        expr: |
          sum by (namespace, job) (rate(keepwarm_keys_evicted_total{job=~".+"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The planner is at maxTrackedKeys, and forgets keys early."
          runbook_url: http://localhost:8080/runbook#keepwarmtoomanykeys
          runbook: http://localhost:8080/runbook#keepwarmtoomanykeys
      - alert: KeepwarmEventsDropped
        expr: |
          sum by (namespace, job, reason) (rate(keepwarm_events_dropped_total{job=~".+"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Events are dropped as {{ $labels.reason }}."
          runbook_url: http://localhost:8080/runbook#keepwarmeventsdropped
          runbook: http://localhost:8080/runbook#keepwarmeventsdropped
      - alert: KeepwarmReportsDropped
        expr: |
          sum by (namespace, job, cache, owner) (rate(keepwarm_client_dropped_reports_total{cache=~".+"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Readers of cache {{ $labels.cache }} cannot report to Kafka."
          runbook_url: http://localhost:8080/runbook#keepwarmreportsdropped
          runbook: http://localhost:8080/runbook#keepwarmreportsdropped
      - alert: KeepwarmPaused
        expr: |
          max by (namespace, job, cache, owner) (keepwarm_paused{job=~".+"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Cache {{ $labels.cache }} is still paused."
          runbook_url: http://localhost:8080/runbook#keepwarmpaused
          runbook: http://localhost:8080/runbook#keepwarmpaused
      - alert: KeepwarmNeverStarted
        expr: |
          absent_over_time(keepwarm_redis_up{job=~".+"}[1d])
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No worker has been scraped for a day, or ever."
          runbook_url: http://localhost:8080/runbook#keepwarmneverstarted
          runbook: http://localhost:8080/runbook#keepwarmneverstarted
      - alert: KeepwarmRedisRefusesWrites
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="redis-writes"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Redis refuses writes, so nothing is rebuilt."
          runbook_url: http://localhost:8080/runbook#keepwarmredisrefuseswrites
          runbook: http://localhost:8080/runbook#keepwarmredisrefuseswrites
      - alert: KeepwarmKafkaRefusesWrites
        expr: |
          max by (namespace, job) (keepwarm_problems{job=~".+", kind="kafka-writes"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Kafka does not take the workers' records."
          runbook_url: http://localhost:8080/runbook#keepwarmkafkarefuseswrites
          runbook: http://localhost:8080/runbook#keepwarmkafkarefuseswrites
      - alert: KeepwarmPlannerStuck
        expr: |
          max by (namespace, job, instance) (keepwarm_problems{job=~".+", kind="planner-stuck"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The planner of worker {{ $labels.instance }} makes no progress."
          runbook_url: http://localhost:8080/runbook#keepwarmplannerstuck
          runbook: http://localhost:8080/runbook#keepwarmplannerstuck
      - alert: KeepwarmNoEvents
        expr: |
          sum by (namespace, job, cache, owner) (increase(keepwarm_events_total{job=~".+"}[15m])) == 0
          and sum by (namespace, job, cache, owner) (increase(keepwarm_events_total{job=~".+"}[1d])) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Events for cache {{ $labels.cache }} have stopped arriving."
          runbook_url: http://localhost:8080/runbook#keepwarmnoevents
          runbook: http://localhost:8080/runbook#keepwarmnoevents
      - alert: KeepwarmMissedInvalidations
        expr: |
          sum by (namespace, job, cache, owner) (increase(keepwarm_invalidations_missed_total{job=~".+"}[15m])) > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: "Values of cache {{ $labels.cache }} change with no invalidation."
          runbook_url: http://localhost:8080/runbook#keepwarmmissedinvalidations
          runbook: http://localhost:8080/runbook#keepwarmmissedinvalidations
      - alert: KeepwarmSweepBehind
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="sweep"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Watching Redis misses reads."
          runbook_url: http://localhost:8080/runbook#keepwarmsweepbehind
          runbook: http://localhost:8080/runbook#keepwarmsweepbehind
      - alert: KeepwarmGatewayFailing
        expr: |
          sum by (namespace, job) (rate(keepwarm_gateway_requests_seconds_count{job=~".+", status=~"5.."}[5m]))
          / sum by (namespace, job) (rate(keepwarm_gateway_requests_seconds_count{job=~".+"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Many of the gateway's requests fail."
          runbook_url: http://localhost:8080/runbook#keepwarmgatewayfailing
          runbook: http://localhost:8080/runbook#keepwarmgatewayfailing
      - alert: KeepwarmWrongForm
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="form"}) > 0
        for: 0m
        labels: {severity: critical}
        annotations:
          summary: "A cache is not kept warm, as its origin's answers differ in form from its values."
          runbook_url: http://localhost:8080/runbook#keepwarmwrongform
          runbook: http://localhost:8080/runbook#keepwarmwrongform
      - alert: KeepwarmOriginReadsCache
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="origin-reads-cache"}) > 0
        for: 0m
        labels: {severity: critical}
        annotations:
          summary: "A cache is not kept warm, as its origin hands the old values back."
          runbook_url: http://localhost:8080/runbook#keepwarmoriginreadscache
          runbook: http://localhost:8080/runbook#keepwarmoriginreadscache
      - alert: KeepwarmOriginFindsNoRows
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="no-rows"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "An origin finds no row for any key of a cache."
          runbook_url: http://localhost:8080/runbook#keepwarmoriginfindsnorows
          runbook: http://localhost:8080/runbook#keepwarmoriginfindsnorows
      - alert: KeepwarmTtlDiffers
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="ttl"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A watched cache's ttl is not its service's."
          runbook_url: http://localhost:8080/runbook#keepwarmttldiffers
          runbook: http://localhost:8080/runbook#keepwarmttldiffers
      - alert: KeepwarmReadersDiffer
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="readers-differ"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A cache's readers have stricter settings than its workers."
          runbook_url: http://localhost:8080/runbook#keepwarmreadersdiffer
          runbook: http://localhost:8080/runbook#keepwarmreadersdiffer
      - alert: KeepwarmNoKeysMatch
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="no-keys"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No key in Redis fits a watched cache."
          runbook_url: http://localhost:8080/runbook#keepwarmnokeysmatch
          runbook: http://localhost:8080/runbook#keepwarmnokeysmatch
      - alert: KeepwarmFollowBroken
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="follow"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A followed table's changes do not reach their keys."
          runbook_url: http://localhost:8080/runbook#keepwarmfollowbroken
          runbook: http://localhost:8080/runbook#keepwarmfollowbroken
      - alert: KeepwarmAuditFailed
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="audit"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A value changed though its proof said that it had not, so its cache is no longer renewed."
          runbook_url: http://localhost:8080/runbook#keepwarmauditfailed
          runbook: http://localhost:8080/runbook#keepwarmauditfailed
      - alert: KeepwarmRenewalStopped
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="renewal"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A cache's renewal is held back, so its origin gets more loads."
          runbook_url: http://localhost:8080/runbook#keepwarmrenewalstopped
          runbook: http://localhost:8080/runbook#keepwarmrenewalstopped
      - alert: KeepwarmGivingWay
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="memory"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Redis is nearly full, so a cache's least read keys are left to expire."
          runbook_url: http://localhost:8080/runbook#keepwarmgivingway
          runbook: http://localhost:8080/runbook#keepwarmgivingway
      - alert: KeepwarmFileRefused
        expr: |
          max by (namespace, job, owner) (keepwarm_problems{job=~".+", kind="file"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A team's file is not in force as it was written."
          runbook_url: http://localhost:8080/runbook#keepwarmfilerefused
          runbook: http://localhost:8080/runbook#keepwarmfilerefused
