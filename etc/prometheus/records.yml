# What the alerts and the Grafana dashboards are made of.
#
# With scrapes a minute apart, a window of 1m has no rate. That of the last two samples stands in,
# for as long as the series is there.
groups:
  - name: warmwire-records
    rules:
      - record: path:warmwire_throughput_bits:rate1m
        expr: >
          8 * (
            rate(warmwire_path_received_bytes_total[1m])
            or irate(warmwire_path_received_bytes_total[5m]) and warmwire_path_received_bytes_total
          )

      # The counters stand still while a path rests. A window that is mostly rest says too little.
      - record: path:warmwire_warm:ratio5m
        expr: avg without (state) (avg_over_time(warmwire_path_state{state="warm"}[5m]))

      - record: path:warmwire_target_share:ratio5m
        expr: >
          rate(warmwire_path_received_bytes_total[5m])
            / (rate(warmwire_path_target_bytes_total[5m]) > 0)
          and path:warmwire_warm:ratio5m > 0.25

      - record: path:warmwire_loss:ratio5m
        expr: >
          rate(warmwire_path_lost_messages_total[5m])
            / (rate(warmwire_path_sent_messages_total[5m]) > 0)

      - record: path:warmwire_rtt_seconds:p50_5m
        expr: histogram_quantile(0.5, rate(warmwire_path_rtt_seconds_bucket[5m])) >= 0

      - record: path:warmwire_rtt_seconds:p99_5m
        expr: histogram_quantile(0.99, rate(warmwire_path_rtt_seconds_bucket[5m])) >= 0

      - record: path:warmwire_devices:info
        expr: max by (instance, path, peer, tx_device, rx_device) (warmwire_path_info)

      # Below 0 is worse, whether the cell is of a throughput or of a latency.
      - record: cell:warmwire_change:ratio
        expr: >
          warmwire_sweep_throughput_bytes_per_second / warmwire_sweep_baseline_bytes_per_second - 1
          or warmwire_sweep_baseline_latency_seconds / warmwire_sweep_latency_seconds - 1

      - record: cpu:warmwire_foreign:ratio5m
        expr: rate(warmwire_cpu_foreign_seconds_total[5m])

      # The receiver of a path with a peer is on that host's CPUs.
      - record: cpu:warmwire_useful:ratio1m
        expr: >
          sum by (instance, cpu) (
            rate(warmwire_worker_useful_seconds_total{end="tx"}[1m])
            or rate(warmwire_worker_useful_seconds_total{peer=""}[1m])
            or irate(warmwire_worker_useful_seconds_total[5m]) and (
              warmwire_worker_useful_seconds_total{end="tx"}
              or warmwire_worker_useful_seconds_total{peer=""}
            )
          )

      - record: port:warmwire_link_use:ratio1m
        expr: >
          (
            rate(warmwire_port_phy_rx_bytes_total[1m]) > rate(warmwire_port_phy_tx_bytes_total[1m])
            or rate(warmwire_port_phy_tx_bytes_total[1m])
            or irate(warmwire_port_phy_rx_bytes_total[5m]) > irate(warmwire_port_phy_tx_bytes_total[5m])
            or irate(warmwire_port_phy_tx_bytes_total[5m])
          ) / warmwire_port_speed_bytes_per_second

      # A daemon of the first release has no incidents, so they are inferred from its counters, and
      # those of a path have no size. One burst stays in a ratio for five minutes, so it takes more
      # than one. A sweep of a DPDK path restarts its ports.
      - record: incident:warmwire_inferred:size
        expr: >
          max by (job, instance, kind, path, peer, device, netns) (
            NaN * label_replace(
              max_over_time(warmwire_path_up[2m]) == 0 and warmwire_path_up offset 2m == 0
              unless on (instance, path, peer) warmwire_path_state{state=~"paused|peer_paused"} == 1,
              "kind", "down", "", "")
            or NaN * label_replace(
              count_over_time((path:warmwire_loss:ratio5m > 1e-4)[20m:1m]) > 10
              unless rate(warmwire_path_lost_messages_total[2m])
                < 1e-4 * rate(warmwire_path_sent_messages_total[2m]),
              "kind", "loss", "", "")
            or NaN * label_replace(
              count_over_time((path:warmwire_target_share:ratio5m < 0.9)[20m:1m]) > 10
              unless rate(warmwire_path_received_bytes_total[2m])
                > 0.9 * rate(warmwire_path_target_bytes_total[2m]),
              "kind", "rate", "", "")
            or label_replace(
              avg_over_time(warmwire_port_pre_fec_error_ratio[15m]) > 1e-5
                and warmwire_port_pre_fec_error_ratio offset 15m
              or avg_over_time(warmwire_port_pre_fec_error_ratio[15m]) > 1e-8
                > 10 * avg_over_time(warmwire_port_pre_fec_error_ratio[1d] offset 1h),
              "kind", "fec_margin", "", "")
            or label_replace(
              increase(warmwire_port_fec_uncorrectable_blocks_total[15m]) > 0
              or increase(warmwire_port_crc_errors_total[15m]) > 0,
              "kind", "link_errors", "", "")
            or label_replace(
              changes(warmwire_port_link_downs_total[15m]) >= 2
              unless on (instance, device, netns) (
                warmwire_path_port_rank{transport="dpdk"}
                and on (instance) max_over_time(warmwire_sweep_running[16m]) == 1
              ),
              "kind", "link_flap", "", "")
          )
          unless on (instance) max_over_time(warmwire_incidents_total{kind="down"}[20m])
