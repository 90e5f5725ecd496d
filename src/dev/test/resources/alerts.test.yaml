# Each alert is quiet on a healthy fleet, and fires once its fault has lasted.
rule_files: [../../../../helm/keepwarm/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'keepwarm_redis_up{job="k"}', values: 1x5 stale}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmFleetDown",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmFleetDown",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_kafka_up{job="k",instance="w"}', values: 1x5 0x30}
      - {series: 'keepwarm_redis_up{job="k",instance="w"}', values: 1x40}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmServerUnreachable",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmServerUnreachable",alertstate="firing",job="k",severity="critical",instance="w"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_lag_seconds{job="k",group="k.planner"}', values: 1x5 60x30}
      - {series: 'keepwarm_lag_seconds{job="k",group="k.invalidator.after-60000ms"}', values: 60x40}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmLagHigh",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmLagHigh",alertstate="firing",job="k",severity="warning",group="k.planner"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_lag_seconds{job="k",group="k.invalidator"}', values: 0x5 20x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmInvalidationsDelayed",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmInvalidationsDelayed",alertstate="firing",job="k",severity="critical",group="k.invalidator"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_origin_breaker_open{job="k",origin="db"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmBreakerOpen",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmBreakerOpen",alertstate="firing",job="k",severity="warning",origin="db"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_rebuilds_total{job="k",cache="c",outcome="failed"}', values: 0x5 0+50x30}
      - {series: 'keepwarm_rebuilds_total{job="k",cache="c",outcome="rebuilt"}', values: 0+100x40}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmRebuildsFailing",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmRebuildsFailing",alertstate="firing",job="k",severity="warning",cache="c"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_rebuilds_total{job="k",cache="c",outcome="shed"}', values: 0x5 0+50x30}
      - {series: 'keepwarm_rebuilds_total{job="k",cache="c",outcome="rebuilt"}', values: 0+100x40}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmShedding",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmShedding",alertstate="firing",job="k",severity="warning",cache="c"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_rebuilds_late_total{job="k",cache="c"}', values: 0x5 0+50x30}
      - {series: 'keepwarm_rebuilds_total{job="k",cache="c",outcome="rebuilt"}', values: 0+100x40}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmRebuildsLate",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmRebuildsLate",alertstate="firing",job="k",severity="warning",cache="c"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_keys_evicted_total{job="k",cache="c"}', values: 0x5 0+50x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmTooManyKeys",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmTooManyKeys",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_events_dropped_total{job="k",reason="malformed"}', values: 0x5 0+50x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmEventsDropped",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmEventsDropped",alertstate="firing",job="k",severity="warning",reason="malformed"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_client_dropped_reports_total{job="k",cache="c"}', values: 0x5 0+50x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmReportsDropped",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmReportsDropped",alertstate="firing",job="k",severity="warning",cache="c"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_paused{job="k",cache="c"}', values: 0x5 1x90}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname!="KeepwarmNeverStarted"}', exp_samples: []}
      - eval_time: 80m
        expr: 'ALERTS{alertname="KeepwarmPaused",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmPaused",alertstate="firing",job="k",severity="info",cache="c"}'}
  - interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmNeverStarted",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmNeverStarted",alertstate="firing",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="redis-writes"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmRedisRefusesWrites",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmRedisRefusesWrites",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="kafka-writes"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmKafkaRefusesWrites",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmKafkaRefusesWrites",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="planner-stuck",instance="w"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmPlannerStuck",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmPlannerStuck",alertstate="firing",job="k",severity="critical",instance="w"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="sweep"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmSweepBehind",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmSweepBehind",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_events_total{job="k",cache="c"}', values: 0+100x5 500x50}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 45m
        expr: 'ALERTS{alertname="KeepwarmNoEvents",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmNoEvents",alertstate="firing",job="k",cache="c",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_invalidations_missed_total{job="k",cache="c"}', values: 0x20 1x10}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmMissedInvalidations",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmMissedInvalidations",alertstate="firing",job="k",cache="c",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_gateway_requests_seconds_count{job="k",status="503"}', values: 0x5 0+50x30}
      - {series: 'keepwarm_gateway_requests_seconds_count{job="k",status="200"}', values: 0+100x40}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmGatewayFailing",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmGatewayFailing",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="form"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmWrongForm",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmWrongForm",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="origin-reads-cache"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmOriginReadsCache",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmOriginReadsCache",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="no-rows"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmOriginFindsNoRows",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmOriginFindsNoRows",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="ttl"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmTtlDiffers",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmTtlDiffers",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="no-keys"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmNoKeysMatch",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmNoKeysMatch",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="follow"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmFollowBroken",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmFollowBroken",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="audit"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmAuditFailed",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmAuditFailed",alertstate="firing",job="k",severity="critical"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="renewal"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmRenewalStopped",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmRenewalStopped",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="memory"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmGivingWay",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmGivingWay",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="readers-differ"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmReadersDiffer",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmReadersDiffer",alertstate="firing",job="k",severity="warning"}'}
  - interval: 1m
    input_series:
      - {series: 'keepwarm_problems{job="k",kind="file",owner="depot"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 25m
        expr: 'ALERTS{alertname="KeepwarmFileRefused",alertstate="firing"}'
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="KeepwarmFileRefused",alertstate="firing",job="k",owner="depot",severity="warning"}'}
