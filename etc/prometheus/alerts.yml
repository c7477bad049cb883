# Only a dead daemon and a bad link have the severity "page". The warnings say what is wrong with
# it. Needs records.yml.
groups:
  - name: warmwire-alerts
    rules:
      - alert: WarmwireDaemonDown
        expr: up{job="warmwire"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.instance }} does not answer, so nothing is measured there.
          action: >-
            Run "systemctl status warmwire" and "journalctl -u warmwire" on that host.
          runbook: docs/alerts.md#warmwiredaemondown

      - alert: WarmwirePathDown
        expr: >
          (
            warmwire_path_up == 0
            unless on (instance, path, peer) warmwire_path_state{state=~"paused|peer_paused"} == 1
          ) * on (instance, path, peer) group_left (tx_device, rx_device)
            path:warmwire_devices:info
        for: 2m
        labels: {severity: warning, shows: path}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.path }} ({{ $labels.tx_device }} to
            {{ $labels.rx_device }}{{ with $labels.peer }} at {{ . }}{{ end }})
            has failed or is stalled.
          action: >-
            Run "warmwire status" on that host, which gives the cause.
          runbook: docs/alerts.md#warmwirepathdown

      # This and the next count bad minutes. "for" would begin anew after every sweep.
      - alert: WarmwireRateUnderTarget
        expr: >
          (
            min_over_time(path:warmwire_target_share:ratio5m[30m])
            and count_over_time((path:warmwire_target_share:ratio5m < 0.9)[30m:1m]) > 10
            unless path:warmwire_target_share:ratio5m >= 0.9
          ) * on (instance, path, peer) group_left (tx_device, rx_device)
            path:warmwire_devices:info
        labels: {severity: warning, shows: path}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.path }} ({{ $labels.tx_device }} to
            {{ $labels.rx_device }}{{ with $labels.peer }} at {{ . }}{{ end }})
            carries {{ $value | humanizePercentage }} of its set rate.
          action: >-
            Run "warmwire sweep --path {{ $labels.path }}", and see what it is limited by.
          runbook: docs/alerts.md#warmwirerateundertarget

      # One burst stays in the window for five minutes, so it takes more than one.
      - alert: WarmwireLoss
        expr: >
          (
            max_over_time(path:warmwire_loss:ratio5m[30m])
            and count_over_time((path:warmwire_loss:ratio5m > 1e-4)[30m:1m]) > 10
            unless path:warmwire_loss:ratio5m <= 1e-4
          ) * on (instance, path, peer) group_left (tx_device, rx_device)
            path:warmwire_devices:info
        labels: {severity: warning, shows: path}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.path }} ({{ $labels.tx_device }} to
            {{ $labels.rx_device }}{{ with $labels.peer }} at {{ . }}{{ end }})
            loses {{ $value | humanizePercentage }} of its messages.
          action: >-
            See where they go in warmwire_path_drops_total, and run "warmwire ports".
          runbook: docs/alerts.md#warmwireloss

      # The daemon has rerun the cell already. An import, or a peer that only the sweep names, has
      # no devices here.
      - alert: WarmwireSweepRegressed
        expr: >
          count by (instance, sweep, path, peer) (warmwire_sweep_regressed == 1)
            * on (instance, path, peer) group_left (tx_device, rx_device) path:warmwire_devices:info
          or on (instance, sweep, path, peer)
            count by (instance, sweep, path, peer) (warmwire_sweep_regressed == 1)
        labels: {severity: warning, shows: path}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.path }}{{ with $labels.tx_device }} ({{ . }} to
            {{ $labels.rx_device }}){{ end }}{{ with $labels.peer }} to {{ . }}{{ end }}
            has regressed in {{ $value }} of the cells of
            {{ $labels.sweep }}.
          action: >-
            Read /api/v1/regressions on that host, which says what changed. If the new level is
            right, pin a sweep at it.
          runbook: docs/alerts.md#warmwiresweepregressed

      - alert: WarmwireNotOnTheWire
        expr: >
          (max by (instance, path, peer) (warmwire_path_wire{verdict="not_crossed"}) == 1)
            * on (instance, path, peer) group_left (tx_device, rx_device) path:warmwire_devices:info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.path }} ({{ $labels.tx_device }} to
            {{ $labels.rx_device }}{{ with $labels.peer }} at {{ . }}{{ end }})
            does not cross its cable, so it measures nothing of it.
          action: >-
            Give each port a network namespace of its own, as "warmwire loopback up" does.
          runbook: docs/alerts.md#warmwirenotonthewire

      # A result that the host only disturbed still has its throughput.
      - alert: WarmwireSweepInvalid
        expr: >
          count by (instance, sweep, path, peer) (
            warmwire_sweep_valid == 0 unless warmwire_sweep_throughput_bytes_per_second
          )
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.sweep }} failed on
            {{ $labels.path }}{{ with $labels.peer }} to {{ . }}{{ end }}, or gave an invalid
            result.
          action: >-
            Find it with "warmwire list --name {{ $labels.sweep }}", and read its notes with
            "warmwire show".
          runbook: docs/alerts.md#warmwiresweepinvalid

      - alert: WarmwireScheduleStopped
        expr: >
          time() - max by (instance, sweep) (warmwire_sweep_last_run_timestamp_seconds)
            > on (instance, sweep) 2.5 * warmwire_sweep_period_seconds
          unless on (instance) avg_over_time(warmwire_sweep_running[15m]) > 0.5
          unless on (instance) warmwire_paused == 1
          unless on (instance, sweep) 2.5 * warmwire_sweep_period_seconds
            > on (instance) group_left time() - warmwire_sweep_excused_timestamp_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.sweep }} has given no result for
            {{ $value | humanizeDuration }}.
          action: >-
            Run "warmwire status" and "warmwire list" on that host, and read its log.
          runbook: docs/alerts.md#warmwireschedulestopped

      - alert: WarmwireStoreDown
        expr: warmwire_store_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} cannot store sweeps, and so cannot judge them.
          action: >-
            Run "warmwire status" on that host, which gives the cause and the remedy.
          runbook: docs/alerts.md#warmwirestoredown

      # Over HTTPS, Prometheus cannot scrape a host whose certificate has expired.
      - alert: WarmwireCertificateExpiring
        expr: >
          last_over_time(warmwire_certificate_expiry_timestamp_seconds[1h]) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: its {{ $labels.key }}
            {{ if gt $value 0.0 }}expires in {{ $value | humanizeDuration }}{{ else }}has
            expired{{ end }}.
          action: >-
            Renew it, and run "systemctl reload warmwire" on that host.
          runbook: docs/alerts.md#warmwirecertificateexpiring

      # The second half finds daemons that have no peer in common.
      - alert: WarmwireNameConflict
        expr: >
          (warmwire_name_conflict == 1) * on (instance) group_left (host) warmwire_host_info
          or on (instance) warmwire_host_info and on (host) count by (host) (warmwire_host_info) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}, which calls itself {{ $labels.host }}, or one of its peers has
            the name of another daemon.
          action: >-
            Run "warmwire status" on that host, and give each daemon its own self in [fleet].
          runbook: docs/alerts.md#warmwirenameconflict

      - alert: WarmwireFecErrorsRising
        expr: >
          avg_over_time(warmwire_port_pre_fec_error_ratio[15m]) > 1e-5
          or avg_over_time(warmwire_port_pre_fec_error_ratio[15m]) > 1e-8
            > 10 * avg_over_time(warmwire_port_pre_fec_error_ratio[1d] offset 1h)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.device }} has an error ratio of
            {{ $value | printf "%.1e" }} before FEC.
          action: >-
            Nothing is lost yet. Clean and reseat the cable, and compare lanes with "warmwire
            ports".
          runbook: docs/alerts.md#warmwirefecerrorsrising

      - alert: WarmwireUncorrectableErrors
        expr: >
          increase(warmwire_port_fec_uncorrectable_blocks_total[15m]) > 0
          or increase(warmwire_port_crc_errors_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.device }} has received damaged frames.
          action: >-
            If it goes on, replace the cable or the module.
          runbook: docs/alerts.md#warmwireuncorrectableerrors

      # A sweep of a DPDK path restarts its ports.
      - alert: WarmwireLinkFlapping
        expr: >
          changes(warmwire_port_link_downs_total[15m]) >= 2
          unless on (instance, device, netns) (
            warmwire_path_port_rank{transport="dpdk"}
            and on (instance) max_over_time(warmwire_sweep_running[16m]) == 1
          )
        labels: {severity: warning, shows: port}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.device }} keeps losing its link.
          action: >-
            Reseat or replace the cable. "warmwire doctor" gives the reason, if the driver has
            one.
          runbook: docs/alerts.md#warmwirelinkflapping

      - alert: WarmwireCoreContended
        expr: >
          cpu:warmwire_foreign:ratio5m > 0.2
          and on (instance, cpu) (
            rate(warmwire_worker_cpu_seconds_total{end="tx"}[2m])
            or rate(warmwire_worker_cpu_seconds_total{peer=""}[2m])
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: other tasks have {{ $value | humanizePercentage }} of CPU
            {{ $labels.cpu }}, which a path is pinned to.
          action: >-
            Move them or the path, or isolate the CPU. "warmwire doctor" checks the isolation.
          runbook: docs/alerts.md#warmwirecorecontended

  # These rules run in order, and end in the one alert that a bad cable pages with.
  - name: warmwire-blame
    rules:
      - record: port:warmwire_faulty:bool
        expr: >
          group by (instance, device, netns) (
            ALERTS{alertstate="firing", shows="port"}
            or changes(warmwire_port_fec_uncorrectable_blocks_total[30m]) >= 3
            or changes(warmwire_port_crc_errors_total[30m]) >= 3
          )

      # A path belongs to its sender, and each of its ports to the instance that has it. A peer
      # that is not scraped under its own name stands for itself.
      - record: path:warmwire_port:rank
        expr: >
          max by (sender, path, peer, instance, device, netns) (
            label_replace(warmwire_path_port_rank, "sender", "$1", "instance", "(.*)")
          ) or max by (sender, path, peer, instance, device, netns) (
            label_replace(warmwire_path_peer_port_rank, "sender", "$1", "instance", "(.*)")
              * on (peer) group_left (instance)
                topk by (peer) (1, label_replace(warmwire_host_info, "peer", "$1", "host", "(.*)"))
            or on (sender, path, peer) label_replace(
              label_replace(warmwire_path_peer_port_rank, "sender", "$1", "instance", "(.*)"),
              "instance", "$1", "peer", "(.*)"
            )
          )

      # A peer's dead daemon pages by itself, and is no fault of a link.
      - record: path:warmwire_troubled:bool
        expr: >
          group by (sender, path, peer) (
            label_replace(ALERTS{alertstate="firing", shows="path"}, "sender", "$1", "instance", "(.*)")
            or path:warmwire_port:rank and on (instance, device, netns) port:warmwire_faulty:bool
          )
          unless on (sender, path, peer) label_replace(
            warmwire_path_wire{verdict="local"} == 1 or min_over_time(warmwire_path_peer_up[1m]) == 0,
            "sender", "$1", "instance", "(.*)"
          )

      # A port that has been named keeps the blame. Next its own faults weigh, and its warnings.
      # Then each troubled path on it counts against it, and each sound one for it.
      - record: port:warmwire_suspicion:score
        expr: >
          sum by (instance, device, netns) (
            1e6 * group by (instance, device, netns) (
              ALERTS{alertstate="firing", alertname="WarmwireLinkBad"}
            )
            or 1e5 * port:warmwire_faulty:bool
            or 1e4 * group by (instance, device, netns) (
              ALERTS{alertstate="firing", alertname=~"Warmwire(FecErrorsRising|Uncorrectable.*)"}
            )
            or (
              0 * path:warmwire_port:rank + 1
              and on (sender, path, peer) path:warmwire_troubled:bool
            )
            or 0 * path:warmwire_port:rank - 1
          )

      # Each troubled path blames the more suspect of its two ports.
      - alert: WarmwireLinkBad
        expr: >
          group by (instance, device, netns) (
            topk by (sender, path, peer) (1,
              (path:warmwire_port:rank and on (sender, path, peer) path:warmwire_troubled:bool)
                + on (instance, device, netns) group_left port:warmwire_suspicion:score
            )
            or port:warmwire_faulty:bool unless on (instance, device, netns) path:warmwire_port:rank
          )
        for: 2m
        keep_firing_for: 30m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.device }} is in trouble, or the paths through it are.
          action: >-
            The host's warnings say how. Start with "warmwire status" and "warmwire ports" there.
          runbook: docs/alerts.md#warmwirelinkbad
