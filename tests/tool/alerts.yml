# For `promtool test rules`: one driver on which everything is wrong, and one that is only busy.
rule_files: [../../packaging/skua-alerts.yml]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - {series: 'skua_up{instance="ill"}', values: 0x60}
      - {series: 'skua_stream_backlog_bytes{instance="ill",stream_id="1"}', values: 4096x60}
      - {series: 'skua_stream_consumed_bytes_total{instance="ill",stream_id="1"}', values: 64x60}
      - {series: 'skua_stream_unconnected{instance="ill",stream_id="2"}', values: 1x60}
      - {series: 'skua_stream_bytes_total{instance="ill",stream_id="3"}', values: 0+1000x60}
      - {series: 'skua_stream_lost_bytes_total{instance="ill",stream_id="3"}', values: 0+20x60}
      - {series: 'skua_stream_waiting{instance="ill",stream_id="2"}', values: 0x60}
      - {series: 'skua_stream_back_pressured{instance="ill",stream_id="3"}', values: 1x60}
      - {series: 'skua_subscriber_lag_bytes{instance="ill",stream_id="3",subscription_id="4"}', values: 900x60}
      - {series: 'skua_skipped_bytes_total{instance="ill",reason="silence"}', values: 0x50 64x10}
      - {series: 'skua_recoveries_total{instance="ill"}', values: 0x50 1x10}
      - {series: 'skua_up{instance="unwatched"}', values: 1x10}
      - {series: 'up{instance="unwatched"}', values: 1x10 0x50}
      - {series: 'skua_errors_total{instance="ill"}', values: 0+1x60}
      - {series: 'skua_client_timeouts_total{instance="ill"}', values: 0x50 1x10}
      - {series: 'skua_storage_size_bytes{instance="ill"}', values: 100x60}
      - {series: 'skua_storage_free_bytes{instance="ill"}', values: 5x60}
      - {series: 'skua_counters_capacity{instance="ill"}', values: 100x60}
      - {series: 'skua_counters_used{instance="ill"}', values: 95x60}

      - {series: 'skua_up{instance="busy"}', values: 1x58 0 0}
      - {series: 'skua_stream_backlog_bytes{instance="busy",stream_id="1"}', values: 4096x60}
      - {series: 'skua_stream_consumed_bytes_total{instance="busy",stream_id="1"}', values: 0+64x60}
      - {series: 'skua_stream_backlog_bytes{instance="busy",stream_id="2"}', values: 0x60}
      - {series: 'skua_stream_consumed_bytes_total{instance="busy",stream_id="2"}', values: 64x60}
      - {series: 'skua_stream_unconnected{instance="busy",stream_id="2"}', values: 0x50 1x10}
      - {series: 'skua_stream_bytes_total{instance="busy",stream_id="3"}', values: 0+1000x60}
      - {series: 'skua_stream_lost_bytes_total{instance="busy",stream_id="3"}', values: 0+5x60}
      - {series: 'skua_stream_unconnected{instance="busy",stream_id="5"}', values: 1x60}
      - {series: 'skua_stream_waiting{instance="busy",stream_id="5"}', values: 1x60}
      - {series: 'skua_stream_back_pressured{instance="busy",stream_id="3"}', values: 0x55 1x5}
      - {series: 'skua_subscriber_lag_bytes{instance="busy",stream_id="3",subscription_id="4"}', values: 90x60}
      - {series: 'skua_skipped_bytes_total{instance="busy",reason="silence"}', values: 64x60}
      - {series: 'skua_recoveries_total{instance="busy"}', values: 1x60}
      - {series: 'up{instance="busy"}', values: 1x60}
      - {series: 'up{instance="no driver of ours"}', values: 0x60}
      - {series: 'skua_errors_total{instance="busy"}', values: 7x60}
      - {series: 'skua_client_timeouts_total{instance="busy"}', values: 0x10 1x50}
      - {series: 'skua_storage_size_bytes{instance="busy"}', values: 100x60}
      - {series: 'skua_storage_free_bytes{instance="busy"}', values: 50x60}
      - {series: 'skua_counters_capacity{instance="busy"}', values: 100x60}
      - {series: 'skua_counters_used{instance="busy"}', values: 50x60}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="SkuaDriverDown",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaStreamStalled",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaStreamUnconnected",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaStreamLosing",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaExporterDown",instance="unwatched"}', value: 1}
          - {labels: '{alertname="SkuaDriverRecovered",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaDataSkipped",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaStreamBackPressured",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaSubscriberLagging",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaErrors",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaClientTimedOut",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaStorageLow",instance="ill"}', value: 1}
          - {labels: '{alertname="SkuaCountersLow",instance="ill"}', value: 1}
    alert_rule_test:
      - alertname: SkuaStreamUnconnected
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: ill, stream_id: "2", severity: warning}
            exp_annotations: {summary: Stream 2 is not connected; see skua why.}
