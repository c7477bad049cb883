AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	-DCHART_JS='"$(CHART_JS)"' -DSBINDIR='"$(sbindir)"' $(RDMA_CFLAGS) \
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
noinst_LIBRARIES = libcommon.a libworker.a libdaemon.a libexporters.a

COMMON = libcommon.a $(JSON_LIBS) -lm
DAEMON = libexporters.a libdaemon.a $(COMMON) $(SYSTEMD_LIBS) $(HTTPD_LIBS) $(MNL_LIBS) \
	$(SQLITE_LIBS) $(CURL_LIBS) $(GNUTLS_LIBS)

warmwired_SOURCES = daemon/main.c
warmwired_LDADD = $(DAEMON)

warmwire_probe_SOURCES = daemon/probe/main.c
warmwire_probe_LDADD = libdaemon.a $(COMMON) $(MNL_LIBS)

warmwire_LDADD = libexporters.a libdaemon.a $(COMMON) $(CURL_LIBS) $(MNL_LIBS)
warmwire_SOURCES = \
	cli/cable.c cli/cable.h \
	cli/capture.c cli/capture.h \
	cli/changes.c \
	cli/check.c \
	cli/client.c cli/client.h \
	cli/column.c cli/column.h \
	cli/command.h \
	cli/compare.c \
	cli/crowd.c cli/crowd.h \
	cli/doctor.c cli/doctor.h \
	cli/doctor_gpu.c \
	cli/doctor_host.c \
	cli/doctor_ports.c \
	cli/import.c \
	cli/interrupt.c cli/interrupt.h \
	cli/job.c cli/job.h \
	cli/list.c \
	cli/loopback.c \
	cli/main.c \
	cli/merge.c \
	cli/pairs.c \
	cli/pause.c \
	cli/port_table.c cli/port_table.h \
	cli/ports.c \
	cli/results.c cli/results.h \
	cli/rig.c cli/rig.h \
	cli/show.c \
	cli/standalone.c cli/standalone.h \
	cli/standings.c cli/standings.h \
	cli/status.c \
	cli/survey.c cli/survey.h \
	cli/sweep.c \
	cli/tool.c cli/tool.h \
	cli/tournament.c cli/tournament.h

warmwire_socket_LDADD = libworker.a $(COMMON)
warmwire_socket_SOURCES = \
	transports/socket/main.c \
	transports/socket/sockets.c transports/socket/sockets.h \
	transports/socket/tcp.c \
	transports/socket/tcp_setup.c transports/socket/tcp_setup.h \
	transports/socket/udp.c transports/socket/udp.h \
	transports/socket/udp_receive.c \
	transports/socket/udp_send.c

if WITH_RDMA
pkglibexec_PROGRAMS += warmwire-rdma
endif
warmwire_rdma_LDADD = libworker.a $(COMMON) $(RDMA_LIBS)
warmwire_rdma_SOURCES = \
	transports/rdma/connection.c \
	transports/rdma/device.c \
	transports/rdma/main.c \
	transports/rdma/memory.c \
	transports/rdma/queue_pair.c \
	transports/rdma/rdma.h \
	transports/rdma/receive.c \
	transports/rdma/send.c

if WITH_DPDK
pkglibexec_PROGRAMS += warmwire-dpdk
endif
warmwire_dpdk_CFLAGS = $(AM_CFLAGS) $(DPDK_CFLAGS)
warmwire_dpdk_LDADD = libworker.a $(COMMON) $(DPDK_LIBS)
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
	common/error.c common/error.h \
	common/file.c common/file.h \
	common/flows.h \
	common/histogram.c common/histogram.h \
	common/hostlist.c common/hostlist.h \
	common/json.c common/json.h \
	common/log.c common/log.h \
	common/privilege.c common/privilege.h \
	common/programs.c common/programs.h \
	common/protocol.c common/protocol.h \
	common/settings.c common/settings.h \
	common/spelling.c common/spelling.h \
	common/statistics.c common/statistics.h \
	common/tally.c common/tally.h \
	common/text.c common/text.h \
	common/tokens.c common/tokens.h \
	common/transport.c common/transport.h \
	common/units.c common/units.h \
	common/util.c common/util.h \
	common/workload.h

libworker_a_SOURCES = \
	transports/accelerator.c transports/accelerator.h \
	transports/burst.h \
	transports/echo.c transports/echo.h \
	transports/feeder.c transports/feeder.h \
	transports/message.c transports/message.h \
	transports/meter.h \
	transports/pacer.c transports/pacer.h \
	transports/pool.c transports/pool.h \
	transports/receiver.c \
	transports/sender.c \
	transports/sequence.c transports/sequence.h \
	transports/site.c transports/site.h \
	transports/source.c transports/source.h \
	transports/stream.c transports/stream.h \
	transports/windows.c transports/windows.h \
	transports/worker.c transports/worker.h

libdaemon_a_SOURCES = \
	daemon/analysis/baseline.c daemon/analysis/baseline.h \
	daemon/analysis/changes.c daemon/analysis/changes.h \
	daemon/analysis/circumstances.c daemon/analysis/circumstances.h \
	daemon/analysis/cliffs.c daemon/analysis/cliffs.h \
	daemon/analysis/measures.c daemon/analysis/measures.h \
	daemon/analysis/merge.c daemon/analysis/merge.h \
	daemon/analysis/pairs.c daemon/analysis/pairs.h \
	daemon/analysis/sample.c daemon/analysis/sample.h \
	daemon/analysis/verdict.c daemon/analysis/verdict.h \
	daemon/config/config.c daemon/config/config.h \
	daemon/config/dpdk.c daemon/config/dpdk.h \
	daemon/config/fleet.c daemon/config/fleet.h \
	daemon/config/ini.c daemon/config/ini.h \
	daemon/config/keys.c daemon/config/keys.h \
	daemon/config/schedule.c daemon/config/schedule.h \
	daemon/daemon.c daemon/daemon.h \
	daemon/host/cores.c daemon/host/cores.h \
	daemon/host/cputime.c daemon/host/cputime.h \
	daemon/host/facts.c daemon/host/facts.h \
	daemon/host/interrupts.c daemon/host/interrupts.h \
	daemon/host/netns.c daemon/host/netns.h \
	daemon/host/placement.c daemon/host/placement.h \
	daemon/host/source.c daemon/host/source.h \
	daemon/host/tasks.c daemon/host/tasks.h \
	daemon/host/topology.c daemon/host/topology.h \
	daemon/imports/columns.c daemon/imports/columns.h \
	daemon/imports/copies.c daemon/imports/copies.h \
	daemon/imports/export.c \
	daemon/imports/glue.c daemon/imports/glue.h \
	daemon/imports/import.c daemon/imports/import.h \
	daemon/imports/importer.c daemon/imports/importer.h \
	daemon/imports/iperf3.c daemon/imports/iperf3.h \
	daemon/imports/iperf3_json.c \
	daemon/imports/iperf3_report.c daemon/imports/iperf3_report.h \
	daemon/imports/iperf3_text.c \
	daemon/imports/launch.c daemon/imports/launch.h \
	daemon/imports/nccl.c \
	daemon/imports/nccl_ranks.c daemon/imports/nccl_ranks.h \
	daemon/imports/nvshmem.c \
	daemon/imports/options.c daemon/imports/options.h \
	daemon/imports/osu.c \
	daemon/imports/perftest.c \
	daemon/imports/perftest_options.c daemon/imports/perftest_options.h \
	daemon/imports/rccl.c \
	daemon/imports/reader.c daemon/imports/reader.h \
	daemon/imports/row.c daemon/imports/row.h \
	daemon/imports/span.c daemon/imports/span.h \
	daemon/imports/variants.c daemon/imports/variants.h \
	daemon/imports/words.c daemon/imports/words.h \
	daemon/loop.c daemon/loop.h \
	daemon/paths/audit.c daemon/paths/audit.h \
	daemon/paths/child.c daemon/paths/child.h \
	daemon/paths/end.c daemon/paths/end.h \
	daemon/paths/end_port.c daemon/paths/end_port.h \
	daemon/paths/launcher.c daemon/paths/launcher.h \
	daemon/paths/ledger.c daemon/paths/ledger.h \
	daemon/paths/path.c daemon/paths/path.h \
	daemon/paths/paths.c daemon/paths/paths.h \
	daemon/paths/pulse.c daemon/paths/pulse.h \
	daemon/paths/requests.c daemon/paths/requests.h \
	daemon/paths/runner.c daemon/paths/runner.h \
	daemon/pauses.c daemon/pauses.h \
	daemon/peers/call.c daemon/peers/call.h \
	daemon/peers/claim.c daemon/peers/claim.h \
	daemon/peers/codec.c daemon/peers/codec.h \
	daemon/peers/consent.c daemon/peers/consent.h \
	daemon/peers/courier.c daemon/peers/courier.h \
	daemon/peers/lender.c daemon/peers/lender.h \
	daemon/peers/loan.c daemon/peers/loan.h \
	daemon/peers/lock.c daemon/peers/lock.h \
	daemon/peers/names.c daemon/peers/names.h \
	daemon/peers/remote.c daemon/peers/remote.h \
	daemon/peers/terms.h \
	daemon/ports/board.h \
	daemon/ports/drivers.c daemon/ports/drivers.h \
	daemon/ports/drops.c daemon/ports/drops.h \
	daemon/ports/ethtool_ioctl.c daemon/ports/ethtool_ioctl.h \
	daemon/ports/ethtool_netlink.c daemon/ports/ethtool_netlink.h \
	daemon/ports/fec.c daemon/ports/fec.h \
	daemon/ports/module.c daemon/ports/module.h \
	daemon/ports/monitor.c daemon/ports/monitor.h \
	daemon/ports/netlink.c daemon/ports/netlink.h \
	daemon/ports/port.c daemon/ports/port.h \
	daemon/ports/rdma.c daemon/ports/rdma.h \
	daemon/ports/reader.c daemon/ports/reader.h \
	daemon/ports/report.c daemon/ports/report.h \
	daemon/ports/sampler.c daemon/ports/sampler.h \
	daemon/ports/statistics.c daemon/ports/statistics.h \
	daemon/ports/watched.c daemon/ports/watched.h \
	daemon/ports/wire.c daemon/ports/wire.h \
	daemon/certificates.c daemon/certificates.h \
	daemon/secrets.c daemon/secrets.h \
	daemon/store/archive.c daemon/store/archive.h \
	daemon/store/history.c daemon/store/history.h \
	daemon/store/latest.c daemon/store/latest.h \
	daemon/store/pins.c daemon/store/pins.h \
	daemon/store/schema.c daemon/store/schema.h \
	daemon/store/series.c daemon/store/series.h \
	daemon/store/sql.c daemon/store/sql.h \
	daemon/store/store.c daemon/store/store.h \
	daemon/sweeps/calendar.c daemon/sweeps/calendar.h \
	daemon/sweeps/causes.c daemon/sweeps/causes.h \
	daemon/sweeps/course.c daemon/sweeps/course.h \
	daemon/sweeps/evidence.c daemon/sweeps/evidence.h \
	daemon/sweeps/flags.c daemon/sweeps/flags.h \
	daemon/sweeps/identity.c daemon/sweeps/identity.h \
	daemon/sweeps/judge.c daemon/sweeps/judge.h \
	daemon/sweeps/judge_host.c \
	daemon/sweeps/judge_link.c \
	daemon/sweeps/leg.c daemon/sweeps/leg.h \
	daemon/sweeps/plan.c daemon/sweeps/plan.h \
	daemon/sweeps/presets.c daemon/sweeps/presets.h \
	daemon/sweeps/queue.c daemon/sweeps/queue.h \
	daemon/sweeps/record.c daemon/sweeps/record.h \
	daemon/sweeps/regression.c daemon/sweeps/regression.h \
	daemon/sweeps/request.c daemon/sweeps/request.h \
	daemon/sweeps/ruling.c daemon/sweeps/ruling.h \
	daemon/sweeps/scheduler.c daemon/sweeps/scheduler.h \
	daemon/sweeps/search.c daemon/sweeps/search.h \
	daemon/sweeps/shard.c daemon/sweeps/shard.h \
	daemon/sweeps/summary.c daemon/sweeps/summary.h \
	daemon/sweeps/sweep.c daemon/sweeps/sweep.h \
	daemon/sweeps/trial.c daemon/sweeps/trial.h \
	daemon/sweeps/values.c daemon/sweeps/values.h \
	daemon/sweeps/view.c daemon/sweeps/view.h

libexporters_a_SOURCES = \
	exporters/api.c exporters/api.h \
	exporters/api_history.c exporters/api_history.h \
	exporters/api_imports.c exporters/api_imports.h \
	exporters/api_pauses.c exporters/api_pauses.h \
	exporters/api_peers.c exporters/api_peers.h \
	exporters/api_sweeps.c exporters/api_sweeps.h \
	exporters/catalogue.c exporters/catalogue.h \
	exporters/cell_text.c exporters/cell_text.h \
	exporters/connections.c exporters/connections.h \
	exporters/csv.c exporters/csv.h \
	exporters/engine.c exporters/engine.h \
	exporters/exposition.c exporters/exposition.h \
	exporters/gpu_metrics.c exporters/gpu_metrics.h \
	exporters/guard.c exporters/guard.h \
	exporters/http.c exporters/http.h \
	exporters/listeners.c exporters/listeners.h \
	exporters/metrics.c exporters/metrics.h \
	exporters/openapi.c exporters/openapi.h \
	exporters/openapi_schemas.c exporters/openapi_schemas.h \
	exporters/port_metrics.c exporters/port_metrics.h \
	exporters/reply.c exporters/reply.h \
	exporters/report.c exporters/report.h \
	exporters/report_grid.c \
	exporters/report_remarks.c \
	exporters/report_whole.c \
	exporters/status.c exporters/status.h \
	exporters/sweep_body.c exporters/sweep_body.h \
	exporters/sweep_metrics.c exporters/sweep_metrics.h \
	exporters/table.c exporters/table.h \
	exporters/web.c exporters/web.h

# The assembler reads the page's files, which the compiler's list of dependencies cannot know.
WEB_FILES = exporters/web/index.html exporters/web/style.css exporters/web/api.js \
	exporters/web/curves.js exporters/web/dom.js exporters/web/format.js \
	exporters/web/history.js exporters/web/main.js exporters/web/now.js \
	exporters/web/plot.js exporters/web/result.js exporters/web/sweeps.js
exporters/web.$(OBJEXT): $(WEB_FILES)
AM_CFLAGS += -Wa,-I$(srcdir)

systemdsystemunit_DATA = $(CLEANFILES) units/warmwire.socket etc/slurm/warmwire-benchmarks@.timer
dropindir = $(pkgdatadir)/drop-ins
dropin_DATA = units/dpdk.conf units/gpu.conf units/rdma.conf units/secrets.conf
slurmdir = $(pkgdatadir)/slurm
slurm_SCRIPTS = etc/slurm/prolog etc/slurm/epilog etc/slurm/health etc/slurm/sweep.sbatch \
	etc/slurm/benchmarks
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = etc/completion/warmwire etc/completion/warmwired
dist_man_MANS = docs/man/warmwire.1 docs/man/warmwire.conf.5 docs/man/warmwired.8
nobase_pkgdata_DATA = etc/dpdk-memif.conf \
	etc/prometheus/alerts.yml etc/prometheus/prometheus.yml etc/prometheus/records.yml \
	etc/grafana/dashboards/fleet.json etc/grafana/dashboards/host.json \
	etc/grafana/dashboards/regressions.json etc/grafana/provisioning/dashboards/warmwire.yml \
	etc/grafana/provisioning/datasources/warmwire.yml
CLEANFILES = units/warmwire.service units/warmwire-loopback.service \
	etc/slurm/warmwire-benchmarks@.service
EXTRA_DIST = LICENSE README.md bootstrap debian docs etc tests units \
	.ci .clang-format .clang-tidy .flake8 $(WEB_FILES) exporters/web/types.d.ts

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
