# Prometheus alert rules for what `skua metrics` exports. Add this file to rule_files.
groups:
  - name: skua
    rules:
      - alert: SkuaDriverDown
        expr: skua_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No media driver is running; see skua health.

      # The job's name is the site's own, so the exporter is known by what it once exported.
      - alert: SkuaExporterDown
        expr: up == 0 and on (job, instance) last_over_time(skua_up[1d])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The exporter does not answer, so no other alert about this driver can fire.

      - alert: SkuaDriverRecovered
        expr: increase(skua_recoveries_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The driver crashed and was recovered; see skua events.

      - alert: SkuaDataSkipped
        expr: increase(skua_skipped_bytes_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Subscribers have missed data for good ({{ $labels.reason }}); see skua loss.

      - alert: SkuaStreamBackPressured
        expr: avg_over_time(skua_stream_back_pressured[5m]) > 0.5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The publisher of stream {{ $labels.stream_id }} mostly has to wait; see skua why.

      # The lag never fell below what the stream carries in five seconds.
      - alert: SkuaSubscriberLagging
        expr: >-
          min_over_time(skua_subscriber_lag_bytes[2m])
          > ignoring (subscription_id, client) group_left 5 * rate(skua_stream_bytes_total[2m])
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A subscriber of stream {{ $labels.stream_id }} is over 5 s behind; see skua why.

      - alert: SkuaStreamStalled
        expr: >-
          min_over_time(skua_stream_backlog_bytes[1m]) > 0
          and increase(skua_stream_consumed_bytes_total[1m]) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream_id }} has data that is not being taken; see skua why.

      - alert: SkuaStreamUnconnected
        expr: skua_stream_unconnected == 1 unless skua_stream_waiting == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream_id }} is not connected; see skua why.

      - alert: SkuaStreamLosing
        expr: rate(skua_stream_lost_bytes_total[5m]) > 0.01 * rate(skua_stream_bytes_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of stream {{ $labels.stream_id }} is lost on the way; see skua loss.

      - alert: SkuaErrors
        expr: increase(skua_errors_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The driver has logged errors; see skua errors.

      - alert: SkuaClientTimedOut
        expr: increase(skua_client_timeouts_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A client died or paused for too long, and has lost its streams.

      - alert: SkuaStorageLow
        expr: skua_storage_free_bytes < 0.1 * skua_storage_size_bytes
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The driver's file system is over 90% full; see skua check.

      - alert: SkuaCountersLow
        expr: skua_counters_used > 0.9 * skua_counters_capacity
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Over 90% of the counters are in use; raise aeron.counters.buffer.length.
