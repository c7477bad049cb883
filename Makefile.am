AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	-DCHART_JS='"$(CHART_JS)"' -DSBINDIR='"$(sbindir)"' $(RDMA_CFLAGS) $(OFI_CFLAGS) \
	$(JSON_CFLAGS) $(SYSTEMD_CFLAGS) $(HTTPD_CFLAGS) $(CURL_CFLAGS) $(MNL_CFLAGS) \
	$(SQLITE_CFLAGS) $(GNUTLS_CFLAGS) $(CMOCKA_CFLAGS)
# Tables of operations and callbacks fix the parameters of many functions.
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter -Wshadow \
	-Wmissing-prototypes -Wvla -fstack-protector-strong $(CHECK_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro,-z,now
ARFLAGS = cr

sbin_PROGRAMS = warmwired
bin_PROGRAMS = warmwire
pkglibexec_PROGRAMS = warmwire-socket warmwire-probe
noinst_LIBRARIES = libcommon.a libworker.a libwarmwire.a libdaemon.a libexporters.a

COMMON = libcommon.a $(JSON_LIBS) -lm
DAEMON = libexporters.a libdaemon.a libwarmwire.a $(COMMON) $(SYSTEMD_LIBS) $(HTTPD_LIBS) $(MNL_LIBS) \
	$(SQLITE_LIBS) $(CURL_LIBS) $(GNUTLS_LIBS)

warmwired_SOURCES = daemon/warmwired/main.c
warmwired_LDADD = $(DAEMON)

warmwire_probe_SOURCES = daemon/probe/main.c
warmwire_probe_LDADD = libwarmwire.a $(COMMON) $(MNL_LIBS)

warmwire_LDADD = libwarmwire.a $(COMMON) $(CURL_LIBS) $(MNL_LIBS)
warmwire_SOURCES = \
	cli/accept.c \
	cli/cable.c cli/cable.h \
	cli/capture.c cli/capture.h \
	cli/changes.c \
	cli/check.c \
	cli/column.c cli/column.h \
	cli/command.h \
	cli/compare.c \
	cli/doctor.c cli/doctor.h \
	cli/doctor_gpu.c \
	cli/doctor_host.c \
	cli/doctor_pci.c \
	cli/doctor_ports.c \
	cli/doctor_providers.c \
	cli/doctor_rails.c \
	cli/fleet.c \
	cli/health.c cli/health.h \
	cli/host_group.c cli/host_group.h \
	cli/import.c \
	cli/incident_text.c cli/incident_text.h \
	cli/incidents.c \
	cli/interrupt.c cli/interrupt.h \
	cli/inventory.c cli/inventory.h \
	cli/job.c cli/job.h \
	cli/list.c \
	cli/loopback.c \
	cli/loopback_setup.c cli/loopback_setup.h \
	cli/main.c \
	cli/merge.c \
	cli/mesh.c cli/mesh.h \
	cli/mesh_command.c cli/mesh_command.h \
	cli/mesh_take.c \
	cli/pairs.c \
	cli/pause.c \
	cli/port_table.c cli/port_table.h \
	cli/ports.c \
	cli/regressions.c \
	cli/results.c cli/results.h \
	cli/show.c \
	cli/standalone.c cli/standalone.h \
	cli/status.c \
	cli/sweep.c \
	cli/tool.c cli/tool.h

warmwire_socket_LDADD = libworker.a $(COMMON) $(MNL_LIBS)
warmwire_socket_SOURCES = \
	transports/socket/main.c \
	transports/socket/probe.c transports/socket/probe.h \
	transports/socket/route.c transports/socket/route.h \
	transports/socket/sockets.c transports/socket/sockets.h \
	transports/socket/stamping.c transports/socket/stamping.h \
	transports/socket/tcp.c transports/socket/tcp.h \
	transports/socket/tcp_connection.c transports/socket/tcp_connection.h \
	transports/socket/tcp_receive.c \
	transports/socket/tcp_send.c \
	transports/socket/tcp_setup.c transports/socket/tcp_setup.h \
	transports/socket/udp.c transports/socket/udp.h \
	transports/socket/udp_receive.c \
	transports/socket/udp_send.c

if WITH_RDMA
pkglibexec_PROGRAMS += warmwire-rdma
endif
warmwire_rdma_LDADD = libworker.a $(COMMON) $(MNL_LIBS) $(RDMA_LIBS)
warmwire_rdma_SOURCES = transports/rdma/main.c $(RDMA_PARTS)
RDMA_PARTS = \
	transports/rdma/by_name.c \
	transports/rdma/completions.c \
	transports/rdma/connection.c \
	transports/rdma/data_direct.c transports/rdma/data_direct.h \
	transports/rdma/device.c \
	transports/rdma/introduction.c \
	transports/rdma/memory.c \
	transports/rdma/queue_pair.c \
	transports/rdma/rdma.h \
	transports/rdma/reach.h \
	transports/rdma/receive.c \
	transports/rdma/routes.c \
	transports/rdma/send.c

if WITH_OFI
pkglibexec_PROGRAMS += warmwire-ofi
endif
warmwire_ofi_LDADD = libworker.a $(COMMON) $(MNL_LIBS) $(OFI_LIBS)
warmwire_ofi_SOURCES = \
	transports/ofi/channel.c \
	transports/ofi/introduction.c \
	transports/ofi/main.c \
	transports/ofi/network.c \
	transports/ofi/ofi.h \
	transports/ofi/providers.c \
	transports/ofi/receive.c \
	transports/ofi/send.c \
	transports/ofi/shared_memory.c

if WITH_DPDK
pkglibexec_PROGRAMS += warmwire-dpdk
endif
warmwire_dpdk_CFLAGS = $(AM_CFLAGS) $(DPDK_CFLAGS)
warmwire_dpdk_LDADD = libworker.a $(COMMON) $(MNL_LIBS) $(DPDK_LIBS)
warmwire_dpdk_SOURCES = \
	transports/dpdk/dpdk.h \
	transports/dpdk/eal.c \
	transports/dpdk/external.c \
	transports/dpdk/frame.c transports/dpdk/frame.h \
	transports/dpdk/host.c \
	transports/dpdk/main.c \
	transports/dpdk/nic.c \
	transports/dpdk/receive.c \
	transports/dpdk/report.c \
	transports/dpdk/send.c \
	transports/dpdk/steering.c

# The module shows only its table, and has its own copy of the little that it needs of common/.
if WITH_CUDA
pkglibexec_PROGRAMS += warmwire-gpu.so warmwire-gpu-test
noinst_LIBRARIES += libgpu.a
endif
libgpu_a_CFLAGS = $(AM_CFLAGS) $(CUDA_CFLAGS) -fPIC -fvisibility=hidden
libgpu_a_SOURCES = \
	common/error.c common/text.c common/util.c \
	gpu/compute.c gpu/device.c gpu/engine.c gpu/gpu.h gpu/internal.h gpu/nvml.c
warmwire_gpu_so_SOURCES =
warmwire_gpu_so_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,--undefined=warmwire_gpu
warmwire_gpu_so_LDADD = libgpu.a $(CUDA_LIBS) -lm
warmwire_gpu_test_SOURCES = gpu/selftest.c
warmwire_gpu_test_CFLAGS = $(AM_CFLAGS) $(CUDA_CFLAGS)
warmwire_gpu_test_LDADD = libgpu.a $(CUDA_LIBS) -lm

libcommon_a_SOURCES = \
	common/address.c common/address.h \
	common/clock.h \
	common/counter.h \
	common/cpulist.c common/cpulist.h \
	common/dpdk.h \
	common/encoding.c common/encoding.h \
	common/end_messages.c common/end_messages.h \
	common/error.c common/error.h \
	common/failure.c common/failure.h \
	common/file.c common/file.h \
	common/depth.c common/depth.h \
	common/flows.h \
	common/gpu_use.h \
	common/histogram.c common/histogram.h \
	common/hostlist.c common/hostlist.h \
	common/json.c common/json.h \
	common/json_writer.c common/json_writer.h \
	common/list.c common/list.h \
	common/log.c common/log.h \
	common/netlink.c common/netlink.h \
	common/packet.c common/packet.h \
	common/pci.c common/pci.h \
	common/pcie.h \
	common/peer_protocol.h \
	common/privilege.c common/privilege.h \
	common/programs.c common/programs.h \
	common/protocol.c common/protocol.h \
	common/settings.c common/settings.h \
	common/shape.c common/shape.h \
	common/spelling.c common/spelling.h \
	common/statistics.c common/statistics.h \
	common/tally.c common/tally.h \
	common/text.c common/text.h \
	common/thread.c common/thread.h \
	common/tokens.c common/tokens.h \
	common/transport.c common/transport.h \
	common/units.c common/units.h \
	common/util.c common/util.h \
	common/workload.h

libworker_a_SOURCES = \
	transports/accelerator.c transports/accelerator.h \
	transports/adapter.c transports/adapter.h \
	transports/burst.h \
	transports/echo.c transports/echo.h \
	transports/feeder.c transports/feeder.h \
	transports/flow_ports.c transports/flow_ports.h \
	transports/frames.h \
	transports/message.c transports/message.h \
	transports/meter.h \
	transports/mtu_search.c transports/mtu_search.h \
	transports/pacer.c transports/pacer.h \
	transports/pinning.c transports/pinning.h \
	transports/pool.c transports/pool.h \
	transports/prober.c transports/prober.h \
	transports/trace.c transports/trace.h \
	transports/trace_socket.c transports/trace_socket.h \
	transports/tracer.c transports/tracer.h \
	transports/rdma/flow_plan.c transports/rdma/flow_plan.h \
	transports/receiver.c \
	transports/sender.c \
	transports/sequence.c transports/sequence.h \
	transports/shared_thread.c transports/shared_thread.h \
	transports/shared_worker.c \
	transports/site.c transports/site.h \
	transports/source.c transports/source.h \
	transports/stamps.c transports/stamps.h \
	transports/stream.c transports/stream.h \
	transports/windows.c transports/windows.h \
	transports/worker_private.h transports/worker_steps.c \
	transports/worker.c transports/worker.h

# What the daemon and the command line share. None of it needs the event loop.
libwarmwire_a_SOURCES = \
	results/assessment.c results/assessment.h \
	results/baseline.c results/baseline.h \
	results/causes.c results/causes.h \
	results/cell.c results/cell.h \
	results/change_groups.c \
	results/cliffs.c results/cliffs.h \
	results/environment.c results/environment.h \
	results/flags.c results/flags.h \
	results/history.c results/history.h \
	results/identity.c results/identity.h \
	results/json.c \
	results/latest.c results/latest.h \
	results/limits.c results/limits.h \
	results/measures.c results/measures.h \
	results/merge.c results/merge.h \
	results/mesh.c results/mesh.h results/mesh_heading.h results/mesh_json.c \
	results/mesh_conclude.c \
	results/mesh_grade.c results/mesh_grade.h \
	results/mesh_judge.c results/mesh_judge.h \
	results/mesh_retests.c results/mesh_retests.h \
	results/mesh_comparison.c results/mesh_comparison.h \
	results/outcome.c results/outcome.h \
	results/pair_changes.c results/pair_changes.h \
	results/pairs.c results/pairs.h \
	results/regression.c results/regression.h \
	results/sample.c results/sample.h \
	results/series.c results/series.h \
	results/sweep.c results/sweep.h \
	results/trial.c results/trial.h \
	results/worse_hosts.c results/worse_hosts.h \
	config/certificates.c config/certificates.h \
	config/config.c config/config.h \
	config/devices.c config/devices.h \
	config/dpdk.c config/dpdk.h \
	config/fleet.c config/fleet.h \
	config/hash.c config/hash.h \
	config/host_list.c config/host_list.h \
	config/ini.c config/ini.h \
	config/keys.c config/keys.h \
	config/secrets.c config/secrets.h \
	config/spread.c config/spread.h \
	host/cgroup.c host/cgroup.h \
	host/cputime.c host/cputime.h \
	host/facts.c host/facts.h \
	host/interrupts.c host/interrupts.h \
	host/netns.c host/netns.h \
	host/placement.c host/placement.h \
	host/tasks.c host/tasks.h \
	host/topology.c host/topology.h \
	host/ports/board.h \
	host/ports/drivers.c host/ports/drivers.h \
	host/ports/drops.c host/ports/drops.h \
	host/ports/ethtool_ioctl.c host/ports/ethtool_ioctl.h \
	host/ports/ethtool_netlink.c host/ports/ethtool_netlink.h \
	host/ports/ethtool_numbers.h \
	host/ports/fec.c host/ports/fec.h \
	host/ports/module.c host/ports/module.h \
	host/ports/port.c host/ports/port.h \
	host/ports/port_settings.c host/ports/port_settings.h \
	host/ports/qdisc.c host/ports/qdisc.h \
	host/ports/rdma.c host/ports/rdma.h \
	host/ports/reader.c host/ports/reader.h \
	host/ports/report.c host/ports/report.h \
	host/ports/sampler.c host/ports/sampler.h \
	host/ports/statistics.c host/ports/statistics.h \
	host/ports/wire.c host/ports/wire.h \
	fabric/aliases.c fabric/aliases.h \
	fabric/evidence.c fabric/evidence.h \
	fabric/explain.c fabric/explain.h \
	fabric/fault.c fabric/fault.h \
	fabric/host_faults.c fabric/host_faults.h \
	fabric/likelihood.c fabric/likelihood.h \
	fabric/localise.c fabric/localise.h \
	fabric/loss.c fabric/loss.h \
	fabric/map.c fabric/map.h \
	fabric/numbering.c fabric/numbering.h \
	fabric/reach.c fabric/reach.h \
	fabric/summary.c fabric/summary.h \
	fabric/survey.c fabric/survey.h \
	fabric/suspects.c fabric/suspects.h \
	fabric/unplaced.c fabric/unplaced.h \
	watch/count_detector.c watch/count_detector.h \
	watch/delay_detector.c watch/delay_detector.h \
	watch/episode.c watch/episode.h \
	watch/event.c watch/event.h \
	watch/fec_margin.c watch/fec_margin.h \
	watch/finding.c watch/finding.h \
	watch/flow_history.c watch/flow_history.h \
	watch/incident.c watch/incident.h \
	watch/link_degraded.c watch/link_degraded.h \
	watch/last_minute.c watch/last_minute.h \
	watch/link_errors.c watch/link_errors.h \
	watch/link_interval.c watch/link_interval.h \
	watch/module_health.c watch/module_health.h \
	watch/movements.c watch/movements.h \
	watch/outage.c watch/outage.h \
	watch/path_delay.c \
	watch/path_detectors.c watch/path_detectors.h \
	watch/path_interval.c watch/path_interval.h \
	watch/path_judges.h \
	watch/path_loss.c \
	watch/path_rate.c \
	watch/pause_frames.c watch/pause_frames.h \
	watch/port_detectors.c watch/port_detectors.h \
	watch/port_observations.c watch/port_observations.h \
	watch/recording.c watch/recording.h \
	watch/recurrence.c watch/recurrence.h \
	watch/regressed.c watch/regressed.h \
	watch/resample.c watch/resample.h \
	watch/timeseries.c watch/timeseries.h \
	watch/usual.h \
	plan/naming.c plan/naming.h \
	plan/plan.c plan/plan.h \
	plan/presets.c plan/presets.h \
	plan/request.c plan/request.h \
	plan/schedule.c plan/schedule.h \
	plan/shard.c plan/shard.h \
	plan/values.c plan/values.h \
	import/arguments.c import/arguments.h \
	import/columns.c import/columns.h \
	import/copies.c import/copies.h \
	import/export.c \
	import/glue.c import/glue.h \
	import/import.c import/import.h \
	import/iperf3.c import/iperf3.h \
	import/iperf3_json.c \
	import/iperf3_report.c import/iperf3_report.h \
	import/iperf3_text.c \
	import/launch.c import/launch.h \
	import/nccl.c \
	import/nccl_ranks.c import/nccl_ranks.h \
	import/nvshmem.c \
	import/options.c import/options.h \
	import/osu.c \
	import/perftest.c \
	import/perftest_options.c import/perftest_options.h \
	import/rccl.c \
	import/reader.c import/reader.h \
	import/row.c import/row.h \
	import/span.c import/span.h \
	import/variants.c import/variants.h \
	import/words.c import/words.h \
	report/accept.c \
	report/cell_text.c report/cell_text.h \
	report/csv.c report/csv.h \
	report/junit.c report/junit.h \
	report/junit_sweep.c report/junit_sweep.h \
	report/mesh.h report/mesh_junit.c report/mesh_text.c \
	report/mesh_comparison_report.c report/mesh_comparison_report.h \
	report/name_index.c report/name_index.h \
	report/pairs.c \
	report/report.c report/report.h \
	report/report_grid.c \
	report/report_remarks.c \
	report/report_rows.c \
	report/report_whole.c \
	report/side_by_side.c report/side_by_side.h \
	report/table.c report/table.h \
	client/call.c client/call.h \
	client/client.c client/client.h \
	client/fleet.c client/fleet.h \
	client/status.c client/status.h

libdaemon_a_SOURCES = \
	daemon/loop/child.c daemon/loop/child.h \
	daemon/loop/job.c daemon/loop/job.h \
	daemon/loop/launcher.c daemon/loop/launcher.h \
	daemon/loop/loop.c daemon/loop/loop.h \
	daemon/loop/state_file.c daemon/loop/state_file.h \
	daemon/monitor/cores.c daemon/monitor/cores.h \
	daemon/monitor/monitor.c daemon/monitor/monitor.h \
	daemon/monitor/source.c daemon/monitor/source.h \
	daemon/monitor/watched.c daemon/monitor/watched.h \
	daemon/locks/lock.c daemon/locks/lock.h \
	daemon/locks/pauses.c daemon/locks/pauses.h \
	daemon/peer_client/lock_set.c daemon/peer_client/lock_set.h \
	daemon/peer_client/messages.c daemon/peer_client/messages.h \
	daemon/peer_client/names.c daemon/peer_client/names.h \
	daemon/peer_client/peer_client.c daemon/peer_client/peer_client.h \
	daemon/peer_client/remote.c daemon/peer_client/remote.h \
	daemon/peer_client/resolver.c daemon/peer_client/resolver.h \
	daemon/paths/end.c daemon/paths/end.h \
	daemon/paths/end_port.c daemon/paths/end_port.h \
	daemon/paths/flow_routes.c daemon/paths/flow_routes.h \
	daemon/paths/trace_budget.c daemon/paths/trace_budget.h \
	daemon/paths/path.c daemon/paths/path.h \
	daemon/paths/path_fsm.c daemon/paths/path_fsm.h \
	daemon/paths/path_totals.c daemon/paths/path_totals.h \
	daemon/paths/paths.c daemon/paths/paths.h \
	daemon/paths/port_check.c daemon/paths/port_check.h \
	daemon/paths/requests.c daemon/paths/requests.h \
	daemon/paths/run_meter.c daemon/paths/run_meter.h \
	daemon/paths/runner.c daemon/paths/runner.h \
	daemon/paths/shared_workers.c daemon/paths/shared_workers.h \
	daemon/peer_server/admission.c daemon/peer_server/admission.h \
	daemon/peer_server/peer_server.c daemon/peer_server/peer_server.h \
	daemon/peer_server/served_end.c daemon/peer_server/served_end.h \
	daemon/store/archive.c daemon/store/archive.h \
	daemon/store/cells.c daemon/store/cells.h \
	daemon/store/event_log.c daemon/store/event_log.h \
	daemon/store/blocks.c daemon/store/blocks.h \
	daemon/store/history.c daemon/store/history.h \
	daemon/store/imports.c daemon/store/imports.h \
	daemon/store/incident_rows.c daemon/store/incident_rows.h \
	daemon/store/latest.c daemon/store/latest.h \
	daemon/store/schema.c daemon/store/schema.h \
	daemon/store/series.c daemon/store/series.h \
	daemon/store/sql.c daemon/store/sql.h \
	daemon/store/standing.c daemon/store/standing.h \
	daemon/store/store.c daemon/store/store.h \
	daemon/store/store_thread.c daemon/store/store_thread.h \
	daemon/store/update.h \
	daemon/store/watch_expiry.c daemon/store/watch_expiry.h \
	daemon/sweeps/calendar.c daemon/sweeps/calendar.h \
	daemon/sweeps/evidence.c daemon/sweeps/evidence.h \
	daemon/sweeps/executor_fsm.c daemon/sweeps/executor_fsm.h \
	daemon/sweeps/far_trial.c daemon/sweeps/far_trial.h \
	daemon/sweeps/importer.c daemon/sweeps/importer.h \
	daemon/sweeps/joint_trial.c daemon/sweeps/joint_trial.h \
	daemon/sweeps/judge.c daemon/sweeps/judge.h \
	daemon/sweeps/judge_gpu.c \
	daemon/sweeps/judge_host.c \
	daemon/sweeps/judge_link.c \
	daemon/sweeps/live_sweep.c daemon/sweeps/live_sweep.h \
	daemon/sweeps/queue.c daemon/sweeps/queue.h \
	daemon/sweeps/record.c daemon/sweeps/record.h \
	daemon/sweeps/scheduler.c daemon/sweeps/scheduler.h \
	daemon/sweeps/search.c daemon/sweeps/search.h \
	daemon/sweeps/sweep_executor.c daemon/sweeps/sweep_executor.h \
	daemon/sweeps/trial_path.c daemon/sweeps/trial_path.h \
	daemon/sweeps/trial_ports.c daemon/sweeps/trial_ports.h \
	daemon/sweeps/trial_runner.c daemon/sweeps/trial_runner.h \
	daemon/sweeps/trial_messages.c daemon/sweeps/trial_messages.h \
	daemon/sweeps/trial_server.c daemon/sweeps/trial_server.h \
	daemon/sweeps/view.c daemon/sweeps/view.h \
	daemon/watch/events.c daemon/watch/events.h \
	daemon/watch/flow_watch.c daemon/watch/flow_watch.h \
	daemon/watch/host_recorder.c daemon/watch/host_recorder.h \
	daemon/watch/incident_saver.c daemon/watch/incident_saver.h \
	daemon/watch/incidents.c daemon/watch/incidents.h \
	daemon/watch/levels.c daemon/watch/levels.h \
	daemon/watch/path_watch.c daemon/watch/path_watch.h \
	daemon/watch/port_watch.c daemon/watch/port_watch.h \
	daemon/watch/recorder.c daemon/watch/recorder.h \
	daemon/watch/regressions.c daemon/watch/regressions.h \
	daemon/watch/watched_path.h \
	daemon/fleet/fault_history.c daemon/fleet/fault_history.h \
	daemon/fleet/fault_watch.c daemon/fleet/fault_watch.h \
	daemon/fleet/findings.c daemon/fleet/findings.h \
	daemon/fleet/gatherer.c daemon/fleet/gatherer.h \
	daemon/fleet/host_call.c daemon/fleet/host_call.h \
	daemon/fleet/host_report.c daemon/fleet/host_report.h \
	daemon/fleet/host_source.c daemon/fleet/host_source.h \
	daemon/fleet/self_finder.c daemon/fleet/self_finder.h \
	daemon/fleet/fan_out.c daemon/fleet/fan_out.h \
	daemon/daemon.c daemon/daemon.h

libexporters_a_SOURCES = \
	exporters/api.c exporters/api.h \
	exporters/api_comparisons.c \
	exporters/api_events.c \
	exporters/api_fleet.c \
	exporters/api_history.c \
	exporters/api_imports.c \
	exporters/api_incidents.c \
	exporters/api_pauses.c \
	exporters/api_peers.c \
	exporters/api_routes.c \
	exporters/api_series.c \
	exporters/api_sweeps.c \
	exporters/catalogue.c exporters/catalogue.h \
	exporters/connections.c exporters/connections.h \
	exporters/engine.c exporters/engine.h \
	exporters/exposition.c exporters/exposition.h \
	exporters/fleet_metrics.c \
	exporters/gpu_metrics.c \
	exporters/guard.c exporters/guard.h \
	exporters/http.c exporters/http.h \
	exporters/incident_metrics.c \
	exporters/listeners.c exporters/listeners.h \
	exporters/metric_rows.h \
	exporters/metrics.c exporters/metrics.h \
	exporters/openapi.c exporters/openapi.h \
	exporters/openapi_schemas.c \
	exporters/port_metrics.c exporters/port_metrics.h \
	exporters/query.c exporters/query.h \
	exporters/reply.c exporters/reply.h \
	exporters/status.c exporters/status.h \
	exporters/sweep_body.c exporters/sweep_body.h \
	exporters/sweep_metrics.c \
	exporters/web.c

# The assembler reads the page's files, which the compiler's list of dependencies cannot know.
WEB_FILES = exporters/web/index.html exporters/web/style.css exporters/web/api.js \
	exporters/web/cells.js exporters/web/charts.js exporters/web/curves.js \
	exporters/web/dom.js exporters/web/fleet.js exporters/web/format.js \
	exporters/web/headline.js exporters/web/history.js exporters/web/incident.js \
	exporters/web/json.js exporters/web/main.js exporters/web/now.js exporters/web/patch.js \
	exporters/web/plot.js exporters/web/regressions.js exporters/web/result.js \
	exporters/web/series.js exporters/web/storage.js exporters/web/sweeps.js \
	exporters/web/tables.js exporters/web/tiers.js exporters/web/time.js \
	exporters/web/timeline.js exporters/web/trend.js exporters/web/trouble.js \
	exporters/web/variation.js
exporters/web.$(OBJEXT): $(WEB_FILES)
AM_CFLAGS += -Wa,-I$(srcdir)

systemdsystemunit_DATA = $(CLEANFILES) units/warmwire.socket units/warmwire-gpu.service \
	etc/slurm/warmwire-benchmarks@.timer
dropindir = $(pkgdatadir)/drop-ins
dropin_DATA = units/dpdk.conf units/gpu.conf units/ofi.conf units/rdma.conf units/secrets.conf
slurmdir = $(pkgdatadir)/slurm
slurm_SCRIPTS = etc/slurm/prolog etc/slurm/epilog etc/slurm/health etc/slurm/sweep.sbatch \
	etc/slurm/benchmarks
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = etc/completion/warmwire etc/completion/warmwired
dist_man_MANS = docs/man/warmwire.1 docs/man/warmwire.conf.5 docs/man/warmwired.8
nobase_pkgdata_DATA = etc/dpdk-memif.conf \
	etc/prometheus/alerts.yml etc/prometheus/prometheus.yml etc/prometheus/records.yml \
	etc/grafana/dashboards/fabric.json \
	etc/grafana/dashboards/fleet.json etc/grafana/dashboards/host.json \
	etc/grafana/dashboards/regressions.json etc/grafana/provisioning/dashboards/warmwire.yml \
	etc/grafana/provisioning/datasources/warmwire.yml
CLEANFILES = units/warmwire.service units/warmwire-loopback.service \
	etc/slurm/warmwire-benchmarks@.service
EXTRA_DIST = CONTRIBUTING.md LICENSE README.md bootstrap debian docs etc rpm tests units \
	Containerfile .dockerignore .ci .clang-format .clang-tidy .flake8 $(WEB_FILES) exporters/web/types.d.ts

dist-hook:
	find '$(distdir)' -depth \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) \
		-exec rm -rf {} +

%.service: %.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|@sbindir[@]|$(sbindir)|g' \
		-e 's|@bindir[@]|$(bindir)|g' -e 's|@sysconfdir[@]|$(sysconfdir)|g' \
		-e 's|@pkgdatadir[@]|$(pkgdatadir)|g' $< >$@

# A config file that is there already is never replaced, and only an unchanged one is removed.
CONFIG = $(DESTDIR)$(sysconfdir)/warmwire/warmwire.conf

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)/warmwire'
	test -e '$(CONFIG)' || $(INSTALL_DATA) $(srcdir)/etc/warmwire.conf '$(CONFIG)'

uninstall-local:
	! cmp -s $(srcdir)/etc/warmwire.conf '$(CONFIG)' || rm '$(CONFIG)'

include tests/checks.am
