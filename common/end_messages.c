#include "common/end_messages.h"

static void write_cpu(const struct field *field, const void *member, struct json_writer *out)
{
	index_field.write(field, &(int){ *(const int16_t *)member }, out);
}

static void read_cpu(const struct field *field, json_object *value, void *member)
{
	int cpu;

	index_field.read(field, value, &cpu);
	*(int16_t *)member = (int16_t)(cpu >= 0 && cpu < CPU_SETSIZE ? cpu : CPU_UNPINNED);
}

static const struct field_type cpu_field = { .write = write_cpu, .read = read_cpu };

SHAPE(thread_placement, FIELD_OF(thread_placement, cpu, &cpu_field),
      FIELD(thread_placement, spin, ALWAYS));

static SHAPE(endpoint, FIELD(endpoint, address), FIELD(endpoint, port), FIELD(endpoint, mac),
	     FIELD(endpoint, region), FIELD(endpoint, key), FIELD(endpoint, long_echoes),
	     FIELD(endpoint, probe_port));

SHAPE(end_orders, FIELD_ARRAY(end_orders, sent.value, sent.count, AS("sent")),
      FIELD(end_orders, bytes), FIELD(end_orders, quiet_ns), FIELD(end_orders, window_ns),
      FIELD(end_orders, census), FIELD(end_orders, long_echoes),
      FIELD(end_orders, settings, AS("port_settings")));

static SHAPE(trace_orders, FIELD_ARRAY(trace_orders, flow, count), FIELD(trace_orders, probes));

SHAPE(end_request, FIELD(end_request, housekeeping),
      FIELD_STRUCT(end_request, orders, end_orders, MERGED), FIELD(end_request, transport),
      FIELD_JSON(end_request, introduction), FIELD(end_request, revision),
      FIELD(end_request, other_by_name), FIELD(end_request, sends), FIELD(end_request, address),
      FIELD(end_request, device), FIELD(end_request, other), FIELD(end_request, sysfs),
      FIELD(end_request, provider), FIELD_JSON(end_request, settings), FIELD(end_request, token),
      FIELD(end_request, trial), FIELD(end_request, port), FIELD(end_request, port_seed),
      FIELD(end_request, eal), FIELD_STRUCT(end_request, endpoint, endpoint),
      FIELD_LIST(end_request, threads, thread_placement), FIELD(end_request, silence_ns),
      FIELD(end_request, traced), FIELD_STRUCT(end_request, trace, trace_orders));

SHAPE(rdma_link, FIELD(rdma_link, device), FIELD(rdma_link, port, ALWAYS), FIELD(rdma_link, gid),
      FIELD(rdma_link, gid_index), FIELD(rdma_link, gid_type), FIELD(rdma_link, mtu),
      FIELD(rdma_link, service_level), FIELD(rdma_link, lid), FIELD(rdma_link, outstanding_reads));

SHAPE(gpu_use, FIELD(gpu_use, index), FIELD(gpu_use, pci), FIELD(gpu_use, nic),
      FIELD_ENUM(gpu_use, distance, pci_distance_names, OTHERWISE(PCI_DISTANCE_UNKNOWN)),
      FIELD(gpu_use, nearer_gpu), FIELD(gpu_use, crosses_cpu), FIELD(gpu_use, staged_because));

SHAPE(gpu_report, FIELD(gpu_report, name), FIELD_STRUCT(gpu_report, use, gpu_use, MERGED),
      FIELD(gpu_report, cuda), FIELD(gpu_report, driver), FIELD(gpu_report, throttled_by),
      FIELD(gpu_report, clock_hertz), FIELD(gpu_report, memory_clock_hertz),
      FIELD(gpu_report, other_processes));

static SHAPE(pcie_link, FIELD(pcie_link, transfers), FIELD(pcie_link, width));

SHAPE(port_report, FIELD(port_report, device), FIELD(port_report, driver),
      FIELD(port_report, driver_version), FIELD(port_report, firmware), FIELD(port_report, pci),
      FIELD(port_report, up), FIELD(port_report, speed_bps), FIELD(port_report, mtu),
      FIELD_INDEX(port_report, node), FIELD_STRUCT(port_report, current, pcie_link),
      FIELD_STRUCT(port_report, max, pcie_link), FIELD_JSON(port_report, statistics));

static SHAPE(mtu_report, FIELD(mtu_report, device), FIELD(mtu_report, passes));

static SHAPE(flow_ports, FIELD(flow_ports, source), FIELD(flow_ports, destination));

static SHAPE(traced_route, FIELD(traced_route, flow), FIELD(traced_route, hops),
	     FIELD(traced_route, reached), FIELD(traced_route, at_once));

SHAPE(end_reply, FIELD(end_reply, error), FIELD(end_reply, address), FIELD(end_reply, device),
      FIELD(end_reply, bus), FIELD(end_reply, local), FIELD(end_reply, bypass),
      FIELD(end_reply, by_name), FIELD_JSON(end_reply, introduction), FIELD(end_reply, libraries),
      FIELD(end_reply, facts), FIELD_STRUCT(end_reply, endpoint, endpoint), FIELD(end_reply, batch),
      FIELD(end_reply, depth), FIELD(end_reply, nap_ns), FIELD(end_reply, memory),
      FIELD_POINTER(end_reply, rdma, rdma_link), FIELD(end_reply, hands_over),
      FIELD(end_reply, tids), FIELD(end_reply, quantum), FIELD(end_reply, math_mode),
      FIELD_POINTER(end_reply, mark, mark), FIELD(end_reply, interrupt_cpus),
      FIELD_JSON(end_reply, windows), FIELD(end_reply, again), FIELD(end_reply, finding),
      FIELD_POINTER(end_reply, gpu, gpu_report), FIELD_POINTER(end_reply, port, port_report),
      FIELD_STRUCT(end_reply, mtu, mtu_report), FIELD(end_reply, dscp),
      FIELD_LIST(end_reply, flows, flow_ports), FIELD_LIST(end_reply, routes, traced_route),
      FIELD(end_reply, traces), FIELD(end_reply, probes_short));

SHAPE(probe_request, FIELD(probe_request, housekeeping), FIELD(probe_request, sysfs),
      FIELD(probe_request, procfs), FIELD(probe_request, devices), FIELD(probe_request, patterns),
      FIELD(probe_request, module_ns), FIELD(probe_request, timed), FIELD(probe_request, elsewhere),
      FIELD(probe_request, ordered), FIELD(probe_request, interval_ns),
      FIELD(probe_request, thorough), FIELD(probe_request, census),
      FIELD(probe_request, census_cpus), FIELD(probe_request, settings));
