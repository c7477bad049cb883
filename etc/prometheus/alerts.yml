# Only a dead daemon, a host's bad link and a fault of the fabric have the severity "page". The
# warnings say what is wrong with it. Needs records.yml.
#
# Scrapes may be a minute apart. A window of 1m can then be empty, and one of 2m have no rate, so
# where that matters the latest samples stand in. "keep_firing_for" bridges a missed scrape.
groups:
  - name: warmwire-alerts
    rules:
      # "up", of Warmwire's targets: all of a job of that name, and in any other job those that
      # have answered as Warmwire. One that is down is remembered for as long as it is a target.
      - record: instance:warmwire_up:bool
        expr: >
          up{job=~"(.*/)?warmwire"}
          or up and on (job, instance) warmwire_build_info
          or up == 0 and on (job, instance) last_over_time(instance:warmwire_up:bool[1h])

      - alert: WarmwireDaemonDown
        expr: instance:warmwire_up:bool == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.instance }} does not answer, so nothing is measured there.
          action: >-
            Run "systemctl status warmwire" and "journalctl -u warmwire" on that host.
          runbook: docs/alerts.md#warmwiredaemondown

      # The daemon has rerun the cell already. An import, or a peer that only the sweep names, has
      # no devices here. A record of them could lag, and the alert would then fire twice.
      - alert: WarmwireSweepRegressed
        expr: >
          count by (instance, sweep, path, peer) (warmwire_sweep_regressed == 1)
            * on (instance, path, peer) group_left (tx_device, rx_device)
              max by (instance, path, peer, tx_device, rx_device) (warmwire_path_info)
          or on (instance, sweep, path, peer)
            count by (instance, sweep, path, peer) (warmwire_sweep_regressed == 1)
        keep_firing_for: 30s
        labels: {severity: warning, shows: path}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.path }}{{ with $labels.tx_device }} ({{ . }} to
            {{ $labels.rx_device }}){{ end }}{{ with $labels.peer }} to {{ . }}{{ end }}
            has regressed in {{ $value }} of the cells of {{ $labels.sweep }}.
            {{- range printf `floor(warmwire_incident_began_timestamp_seconds{kind="regressed",
            instance=%q, path=%q, peer=%q})` $labels.instance $labels.path $labels.peer | query }}
            The path's first regression was at {{ .Value | humanizeTimestamp }}.{{ end }}
          action: >-
            Run "warmwire regressions" on that host, which says what changed. If the new level is
            right, pin a sweep at it.
          runbook: docs/alerts.md#warmwiresweepregressed

      - alert: WarmwireNotOnTheWire
        expr: >
          (max by (instance, path, peer) (warmwire_path_wire{verdict="not_crossed"}) == 1)
            * on (instance, path, peer) group_left (tx_device, rx_device) path:warmwire_devices:info
        for: 5m
        keep_firing_for: 30s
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
        keep_firing_for: 30s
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
        keep_firing_for: 30s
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
        keep_firing_for: 30s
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
          or on (instance) warmwire_host_info
            and on (fleet, host) count by (fleet, host) (warmwire_host_info) > 1
        for: 10m
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}, which calls itself {{ $labels.host }}, or one of its peers has
            the name of another daemon.
          action: >-
            Run "warmwire status" on that host, and give each daemon its own self in [fleet].
          runbook: docs/alerts.md#warmwirenameconflict

      - alert: WarmwireReloadRefused
        expr: warmwire_config_reload_success == 0
        for: 5m
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} has refused its config file, and runs on the one before.
          action: >-
            Run "warmwire status" on that host, which gives the cause. Mend the file, and reload.
          runbook: docs/alerts.md#warmwirereloadrefused

      # The targets of several fleets are told apart by a label "fleet".
      - alert: WarmwireConfigDiffers
        expr: >
          (warmwire_config_info and on (instance) warmwire_fleet_hosts)
          unless on (fleet, hash) (
            count by (fleet, hash) (warmwire_config_info and on (instance) warmwire_fleet_hosts)
              > on (fleet) group_left count by (fleet) (warmwire_fleet_hosts) / 2
          )
        for: 15m
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} runs the config {{ $labels.hash }}, which most hosts do not.
          action: >-
            Run "warmwire fleet", which lists each host's hash. Copy the right file, and reload.
          runbook: docs/alerts.md#warmwireconfigdiffers

      - alert: WarmwireHostsUnreadable
        expr: warmwire_fleet_hosts_success == 0
        for: 10m
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} cannot read its list of hosts, and keeps the last one.
          action: >-
            Run "warmwire fleet", which gives the cause, and check hosts_file or hosts_dns.
          runbook: docs/alerts.md#warmwirehostsunreadable

      - alert: WarmwireCoreContended
        expr: >
          cpu:warmwire_foreign:ratio5m > 0.2
          and on (instance, cpu) (
            rate(warmwire_worker_cpu_seconds_total{end="tx"}[2m])
            or rate(warmwire_worker_cpu_seconds_total{peer=""}[2m])
            or irate(warmwire_worker_cpu_seconds_total[5m]) and (
              warmwire_worker_cpu_seconds_total{end="tx"} or warmwire_worker_cpu_seconds_total{peer=""}
            )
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
  #
  # None has a "for", which trouble that comes and goes would begin anew each time: the daemon adds
  # up an incident's duration. "keep_firing_for" only bridges a missed scrape or a restart.
  - name: warmwire-blame
    rules:
      - record: path:warmwire_ends:info
        expr: max by (instance, path, peer, transport, tx_device, rx_device) (warmwire_path_info)

      # The incidents that are worth an alert. A job's load delays a host for minutes.
      - record: incident:warmwire_lasting:bool
        expr: >
          group without () (
            warmwire_incident_duration_seconds{kind!~"host_delay|regressed"} >= 120
            or warmwire_incident_duration_seconds{kind="host_delay"} >= 900
            or warmwire_incident_duration_seconds{kind=~"mtu|remarked|link_.*|fec_margin|module"}
          )

      # A fault lasts with an incident of a path that it hurts. One that is too light for that lasts
      # when it has hurt a warm path for 2 minutes. The first minute is for its place to settle.
      - record: fault:warmwire_lasting:bool
        expr: >
          group by (kind, place, host, symptom) (
            warmwire_fault_path
              and on (kind, place) warmwire_fault_open offset 1m
              and on (instance, path, peer)
                incident:warmwire_lasting:bool{kind=~"down|loss|rate|retransmits|latency"}
            or warmwire_fault_path
              and warmwire_fault_path offset 2m
              and on (instance, path, peer) min_over_time(warmwire_path_state{state="warm"}[2m]) == 1
            or warmwire_fault_open and on (kind, place) fault:warmwire_lasting:bool
          )

      - alert: WarmwireFabricFault
        expr: >
          group by (kind, place) (
            fault:warmwire_lasting:bool{kind=~"link|switch|fabric", symptom!="latency"}
          )
        keep_firing_for: 30s
        labels: {severity: page}
        annotations:
          summary: &fault >-
            {{- $it := printf "{kind=%q, place=%q}" $labels.kind $labels.place -}}
            {{ if eq $labels.kind "link" }}The link from {{ $labels.place }}
            {{- else if $labels.place }}The switch {{ $labels.place }}
            {{- else }}The fabric, at a place that the routes do not show{{ end }}
            {{- range printf "topk(1, warmwire_fault_value%s)" $it | query }}:
            {{ if eq .Labels.symptom "down" }}a black hole
            {{- else if eq .Labels.symptom "latency" }}a delay of {{ humanizeDuration .Value }}
            {{- else }}{{ printf "%.3g" .Value | humanizePercentage }} lost{{ end }}{{ end }}
            {{- range printf "floor(min(warmwire_fault_began_timestamp_seconds%s))" $it | query }}
            since {{ humanizeTimestamp .Value }}{{ end }}
            {{- range printf "count(group by (instance, path, peer) (warmwire_fault_path%s))" $it
            | query }}; paths hurt: {{ .Value }}{{ end }}.
          action: >-
            Run "warmwire fleet" on any host, which gives any alternatives. Drain no host for it.
          runbook: docs/alerts.md#warmwirefabricfault

      # Jobs fill a fabric's queues.
      - alert: WarmwireFabricDelay
        expr: >
          group by (kind, place) (fault:warmwire_lasting:bool{kind=~"link|switch|fabric"})
          unless on (kind, place) fault:warmwire_lasting:bool{symptom!="latency"}
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *fault
          action: >-
            Look for a full queue there. "warmwire fleet" on any host gives any alternatives.
          runbook: docs/alerts.md#warmwirefabricdelay

      # A path's alert names its devices otherwise, and a fault of the fabric stands for those of
      # the incidents that it explains, which outlive it. A regression waits for other hosts'.
      - record: incident:warmwire_lasting:size
        expr: >
          max by (job, instance, kind, path, peer) (
            warmwire_incident_value{path!=""} and incident:warmwire_lasting:bool
            unless on (instance, kind, path, peer) (
              warmwire_incident_blame{kind=~"down|loss|rate|retransmits|latency",
                                      blame=~"fabric|unknown"}
              and on (instance, path, peer)
                max_over_time(warmwire_fault_path{kind=~"link|switch|fabric"}[5m])
            )
          )
          or warmwire_incident_value{path=""} and incident:warmwire_lasting:bool
          or NaN * incident:warmwire_lasting:bool{path=""}
          or label_replace(
            count by (job, instance, path, peer) (
              warmwire_sweep_regressed == 1
              and on (instance, path, peer) max_over_time(warmwire_sweep_regressed[2m] offset 2m) == 1
            ), "kind", "regressed", "", ""
          )
          or incident:warmwire_inferred:size

      - alert: WarmwirePathDown
        expr: >
          incident:warmwire_lasting:size{kind="down"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning, shows: path}
        annotations:
          # For every alert of this group: the symptom, size, times and blame of its incident, or
          # for WarmwireLinkBad those of up to three. It has no tense, since it outlives them.
          summary: &symptoms >-
            {{- $port := printf "device=%q, netns=%q" $labels.device $labels.netns -}}
            {{- $own := printf "instance=%q, %s" $labels.instance $port -}}
            {{- $incidents := printf "topk(3, port:warmwire_evidence:size{%s})" $own -}}
            {{- if $labels.kind }}{{ $incidents = printf
            "incident:warmwire_lasting:size{%s, kind=%q, path=%q, peer=%q}"
            $own $labels.kind $labels.path $labels.peer }}{{ end -}}
            {{ $labels.instance }}: {{ or $labels.path $labels.device }}
            {{- with $labels.netns }} in {{ . }}{{ end }}
            {{- with $labels.tx_device }} ({{ . }} to {{ $labels.rx_device }}
            {{- with $labels.peer }} at {{ . }}{{ end }}){{ end }}
            {{- if $labels.kind }}:{{ else }} is the port to look at.{{ end }}
            {{- range query $incidents | sortByLabel "kind" }}
            {{- $kind := .Labels.kind }}{{ $host := or .Labels.sender .Labels.instance }}
            {{- $share := printf "%.3g" .Value | humanizePercentage }}
            {{- if and .Labels.sender .Labels.path }} On {{ .Labels.path }}
            {{- with .Labels.peer }} from {{ $host }} to {{ . }}{{ end }}:{{ end }}
            {{ if eq (print .Value) "NaN" }}an incident of the kind {{ $kind }}
            {{- else if eq $kind "down" }}no traffic for {{ printf "%.0f" .Value | humanizeDuration }}
            {{- else if eq $kind "loss" }}{{ $share }} of messages lost
            {{- else if eq $kind "latency" }}a round trip of {{ humanizeDuration .Value }}
            {{- else if eq $kind "host_delay" }}delays of {{ humanizeDuration .Value }} in the hosts
            {{- else if eq $kind "rate" }}a rate of {{ humanize .Value }}bit/s
            {{- else if eq $kind "retransmits" }}{{ $share }} of packets sent again
            {{- else if eq $kind "mtu" }}an MTU of {{ .Value }} on the way
            {{- else if eq $kind "remarked" }}DSCP {{ .Value }} on arrival
            {{- else if eq $kind "regressed" }}a regression in {{ .Value }} of its cells
            {{- else if eq $kind "link_errors" }}{{ printf "%.0f" .Value }} link errors
            {{- else if eq $kind "link_flap" }}{{ .Value }} losses of the link
            {{- else if eq $kind "link_degraded" }}a link of {{ humanize .Value }}bit/s
            {{- else if eq $kind "fec_margin" }}an error ratio of {{ printf "%.1e" .Value }} before FEC
            {{- else if eq $kind "module" }}a reading of {{ humanize .Value }} in its module
            {{- else if eq $kind "pause" }}{{ printf "%.0f" .Value }} pause frames a second{{ end }}
            {{- $it := printf "{instance=%q, kind=%q, path=%q, peer=%q}"
            $host $kind .Labels.path .Labels.peer }}
            {{- if not .Labels.path }}{{ $it = printf "{%s, kind=%q}" $own $kind }}{{ end }}
            {{- if match "latency|host_delay|rate|mtu|remarked|link_degraded" $kind }}
            {{- range print "warmwire_incident_usual" $it | query }} instead of
            {{ if match "latency|host_delay" $kind }}{{ humanizeDuration .Value }}
            {{- else if match "mtu|remarked" $kind }}{{ .Value }}
            {{- else }}{{ humanize .Value }}bit/s{{ end }}{{ end }}{{ end }}
            {{- range printf "floor(warmwire_incident_began_timestamp_seconds%s)" $it | query }}
            since {{ humanizeTimestamp .Value }}{{ end }}
            {{- range printf "floor(warmwire_incident_last_seen_timestamp_seconds%s)" $it | query -}}
            , last seen {{ humanizeTimestamp .Value }}{{ end }}
            {{- range print "warmwire_incident_blame" $it | query }}; blame: {{ .Labels.blame }}
            {{- end }}.{{ end }}
          action: >-
            Run "warmwire status" on that host, which gives the cause.
          runbook: docs/alerts.md#warmwirepathdown

      - alert: WarmwireRateUnderTarget
        expr: >
          incident:warmwire_lasting:size{kind="rate"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning, shows: path}
        annotations:
          summary: *symptoms
          action: >-
            Run "warmwire sweep --path {{ $labels.path }}", and see what it is limited by.
          runbook: docs/alerts.md#warmwirerateundertarget

      - alert: WarmwireLoss
        expr: >
          incident:warmwire_lasting:size{kind="loss"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning, shows: path}
        annotations:
          summary: *symptoms
          action: >-
            Run "warmwire incidents" on that host, and see what moved beside it.
          runbook: docs/alerts.md#warmwireloss

      - alert: WarmwireRetransmits
        expr: >
          incident:warmwire_lasting:size{kind="retransmits"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning, shows: path}
        annotations:
          summary: *symptoms
          action: >-
            The link loses packets, or is congested. Run "warmwire incidents" on that host, and see
            what moved beside it.
          runbook: docs/alerts.md#warmwireretransmits

      - alert: WarmwireLatency
        expr: >
          incident:warmwire_lasting:size{kind="latency"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            Look for a full queue or a longer route. If the new level is right, run "warmwire
            incidents --accept ID" on that host.
          runbook: docs/alerts.md#warmwirelatency

      - alert: WarmwireHostDelay
        expr: >
          incident:warmwire_lasting:size{kind="host_delay"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            The network is not at fault. Give the path a CPU of its own on the host that "warmwire
            incidents" names.
          runbook: docs/alerts.md#warmwirehostdelay

      - alert: WarmwireMtuTooSmall
        expr: >
          incident:warmwire_lasting:size{kind="mtu"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            Give both ports, and every switch between them, the same MTU.
          runbook: docs/alerts.md#warmwiremtutoosmall

      - alert: WarmwireRemarked
        expr: >
          incident:warmwire_lasting:size{kind="remarked"}
            * on (instance, path, peer) group_left (transport, tx_device, rx_device)
              path:warmwire_ends:info
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            Have the switches trust DSCP, or run "warmwire incidents --accept ID" on that host.
          runbook: docs/alerts.md#warmwireremarked

      - alert: WarmwireFecErrorsRising
        expr: incident:warmwire_lasting:size{kind="fec_margin"}
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            Nothing is lost yet. Clean and reseat the cable, and compare lanes with "warmwire
            ports".
          runbook: docs/alerts.md#warmwirefecerrorsrising

      - alert: WarmwireUncorrectableErrors
        expr: incident:warmwire_lasting:size{kind="link_errors"}
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            If it goes on, replace the cable or the module.
          runbook: docs/alerts.md#warmwireuncorrectableerrors

      - alert: WarmwireLinkFlapping
        expr: incident:warmwire_lasting:size{kind="link_flap"}
        keep_firing_for: 30s
        labels: {severity: warning, shows: port}
        annotations:
          summary: *symptoms
          action: >-
            Reseat or replace the cable. "warmwire doctor" gives the reason, if the driver has one.
          runbook: docs/alerts.md#warmwirelinkflapping

      - alert: WarmwireLinkDegraded
        expr: incident:warmwire_lasting:size{kind="link_degraded"}
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            Reseat the cable, or for PCIe the card. "warmwire incidents" on that host says which.
          runbook: docs/alerts.md#warmwirelinkdegraded

      - alert: WarmwireModuleOutOfRange
        expr: incident:warmwire_lasting:size{kind="module"}
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            Run "warmwire ports" on that host. Clean the fibre if the light is low, and check the
            airflow if the module is hot.
          runbook: docs/alerts.md#warmwiremoduleoutofrange

      - alert: WarmwirePauseFrames
        expr: incident:warmwire_lasting:size{kind="pause"}
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: *symptoms
          action: >-
            Find the host or the switch that cannot keep up. "warmwire ports" gives the direction
            and the priority.
          runbook: docs/alerts.md#warmwirepauseframes

      # A burst of errors, as when a cable is plugged in, is no faulty port.
      - record: port:warmwire_faulty:bool
        expr: >
          group by (instance, device, netns) (
            warmwire_incident_duration_seconds{kind=~"link_errors|link_flap"} >= 120
            or changes(warmwire_incident_value{kind="link_errors"}[30m]) >= 2
              and warmwire_incident_last_seen_timestamp_seconds
                - warmwire_incident_began_timestamp_seconds >= 120
            or incident:warmwire_inferred:size{kind="link_flap"}
            or (
              changes(warmwire_port_fec_uncorrectable_blocks_total[5m]) >= 3
              or changes(warmwire_port_crc_errors_total[5m]) >= 3
            ) unless on (instance) warmwire_incidents_total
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

      # The ports whose cables the fleet accuses: 1 once that has lasted, and 0 before, and while
      # the incidents outlive the fault.
      - record: port:warmwire_accused:bool
        expr: >
          max by (instance, device) (label_replace(
            (fault:warmwire_lasting:bool{kind="cable"} or 0 * group by (kind, place, host, symptom) (
              max_over_time(warmwire_fault_open{kind="cable"}[2m])
            )) * on (host) group_left (instance) (
              topk by (host) (1, warmwire_host_info)
              or on (host) label_replace(
                group by (host) (max_over_time(warmwire_fault_open{kind="cable"}[2m])),
                "instance", "$1", "host", "(.*)"
              )
            ),
            "device", "$1", "place", "[^ ]* (.*)"
          ))

      # What a link may be the cause of, however young it is. Jobs fill a fabric's queues, a slow host
      # lowers the rate, and a peer's dead daemon and a fault of the fabric page by themselves.
      - record: path:warmwire_symptom:bool
        expr: >
          group by (sender, kind, path, peer) (label_replace(
            (
              warmwire_incident_blame{kind=~"down|loss|rate|retransmits"}
              or warmwire_incident_blame{kind="latency", blame="link"}
              or incident:warmwire_inferred:size{path!=""}
              or label_replace(warmwire_sweep_regressed == 1, "kind", "regressed", "", "")
            )
            unless on (instance, kind, path, peer) (
              max_over_time(warmwire_incident_blame{kind!="regressed", blame=~"host|peer"}[1m])
              or warmwire_incident_blame{kind!="regressed", blame=~"host|peer"}
              or max_over_time(warmwire_incident_blame{blame="fabric", kind!="latency"}[1m])
              or warmwire_incident_blame{blame="fabric", kind!="latency"}
              or label_replace(warmwire_incident_open{kind="host_delay"}, "kind", "rate", "", "")
              or label_replace(min_over_time(warmwire_path_peer_up[2m]) == 0, "kind", "down", "", "")
            )
            unless on (instance, path, peer) (
              max_over_time(warmwire_fault_path{kind!="cable"}[2m])
              unless on (instance, path, peer) warmwire_fault_path{kind="cable"}
            ),
            "sender", "$1", "instance", "(.*)"
          ))

      - record: path:warmwire_symptom:size
        expr: >
          max by (sender, kind, path, peer) (
            label_replace(incident:warmwire_lasting:size, "sender", "$1", "instance", "(.*)")
          ) and path:warmwire_symptom:bool

      - record: path:warmwire_troubled:bool
        expr: >
          group by (sender, path, peer) (
            path:warmwire_symptom:size
            or path:warmwire_port:rank and on (instance, device, netns) port:warmwire_faulty:bool
              unless on (sender, path, peer) label_replace(
                (min_over_time(warmwire_path_peer_up[1m]) or warmwire_path_peer_up) == 0,
                "sender", "$1", "instance", "(.*)"
              )
          )
          unless on (sender, path, peer)
            label_replace(warmwire_path_wire{verdict="local"} == 1, "sender", "$1", "instance", "(.*)")

      # The fleet's word weighs most. Otherwise a port that has been named keeps the blame. Next its
      # own faults weigh, and its warnings. Then each path on it that has a symptom counts against
      # it, and each sound one for it.
      - record: port:warmwire_suspicion:score
        expr: >
          sum by (instance, device, netns) (
            1e7 * group by (instance, device, netns) (
              path:warmwire_port:rank and on (instance, device) port:warmwire_accused:bool
            )
            or 1e6 * group by (instance, device, netns) (
              ALERTS{alertstate="firing", alertname="WarmwireLinkBad"}
            )
            or 1e5 * port:warmwire_faulty:bool
            or 1e4 * group by (instance, device, netns) (
              ALERTS{alertstate="firing", alertname=~"Warmwire(FecErrorsRising|Uncorrectable.*)"}
            )
            or (
              0 * path:warmwire_port:rank + 1
              and on (sender, path, peer) (path:warmwire_troubled:bool or path:warmwire_symptom:bool)
            )
            or 0 * path:warmwire_port:rank - 1
          )

      # Each troubled path blames the more suspect of its two ports, but no other than the fleet does.
      - record: path:warmwire_blamed_port:score
        expr: >
          topk by (sender, path, peer) (1,
            (path:warmwire_port:rank and on (sender, path, peer) path:warmwire_troubled:bool)
              + on (instance, device, netns) group_left port:warmwire_suspicion:score
            unless (
              path:warmwire_port:rank and on (sender, path, peer) label_replace(
                max_over_time(warmwire_fault_path{kind="cable"}[2m]), "sender", "$1", "instance", "(.*)"
              )
              unless on (instance, device) port:warmwire_accused:bool
            )
          )

      # What the page tells.
      - record: port:warmwire_evidence:size
        expr: >
          path:warmwire_symptom:size
            + on (sender, path, peer) group_left (instance, device, netns)
              0 * path:warmwire_blamed_port:score
          or incident:warmwire_lasting:size{path=""}

      - alert: WarmwireLinkBad
        expr: >
          group by (instance, device, netns) (
            path:warmwire_blamed_port:score
            or port:warmwire_faulty:bool unless on (instance, device, netns) path:warmwire_port:rank
            or (
              path:warmwire_port:rank and on (instance, device) port:warmwire_accused:bool == 1
              or on (instance, device) port:warmwire_accused:bool == 1
            )
          )
        keep_firing_for: 30s
        labels: {severity: page}
        annotations:
          summary: *symptoms
          action: >-
            Run "warmwire incidents" on the host that sends, and "warmwire ports" on this one.
          runbook: docs/alerts.md#warmwirelinkbad
