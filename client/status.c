#include "client/status.h"

#include <stdio.h>

static void write_tristate(const struct field *field, const void *member, struct json_writer *out)
{
	enum tristate value = *(const enum tristate *)member;

	if (value != TRISTATE_UNKNOWN)
		json_write_bool(out, value == TRISTATE_YES);
}

static void read_tristate(const struct field *field, json_object *value, void *member)
{
	if (value)
		*(enum tristate *)member =
			json_object_get_boolean(value) ? TRISTATE_YES : TRISTATE_NO;
}

static const struct field_type tristate_field = { .write = write_tristate, .read = read_tristate };

static const char *const poll_names[] = { [THREAD_SLEEPS] = "sleep", [THREAD_SPINS] = "spin" };

const char *const served_use_names[] = {
	[SERVED_IDLE] = "idle", [SERVED_WARM] = "warm", [SERVED_TRIAL] = "trial"
};

static SHAPE(thread_status, FIELD(thread_status, tid, ALWAYS), FIELD_INDEX(thread_status, cpu),
	     FIELD_ENUM(thread_status, poll, poll_names), FIELD(thread_status, useful_ratio));

static SHAPE(end_status, FIELD(end_status, pid), FIELD(end_status, host), FIELD(end_status, netns),
	     FIELD(end_status, device), FIELD(end_status, address), FIELD(end_status, mac),
	     FIELD(end_status, port), FIELD_JSON(end_status, rdma), FIELD_JSON(end_status, gpu),
	     FIELD(end_status, memory),
	     FIELD_ARRAY(end_status, cpus.cpu, cpus.count, AS("cpus"), ALWAYS),
	     FIELD_LIST(end_status, threads, thread_status, ALWAYS));

static SHAPE(path_status, FIELD(path_status, name), FIELD(path_status, transport),
	     FIELD(path_status, peer), FIELD_OF(path_status, peer_up, &tristate_field),
	     FIELD(path_status, state), FIELD(path_status, error, OR_NULL),
	     FIELD_STRUCT(path_status, failure, failure), FIELD(path_status, state_seconds),
	     FIELD(path_status, warm, ALWAYS),
	     FIELD_ENUM(path_status, wire, wire_names, OTHERWISE(WIRE_UNKNOWN)),
	     FIELD(path_status, wire_reason), FIELD_JSON(path_status, settings),
	     FIELD_STRUCT(path_status, tx, end_status), FIELD_STRUCT(path_status, rx, end_status),
	     FIELD(path_status, restarts, ALWAYS), FIELD(path_status, sent_messages, ALWAYS),
	     FIELD(path_status, received_messages, ALWAYS),
	     FIELD(path_status, lost_messages, ALWAYS), FIELD(path_status, throughput_bps),
	     FIELD(path_status, loss_ratio), FIELD(path_status, rtt_mean_seconds),
	     FIELD(path_status, gpu_calls_per_second), FIELD(path_status, gpu_busy_ratio),
	     FIELD(path_status, minute_loss_ratio), FIELD(path_status, network_rtt_seconds),
	     FIELD(path_status, host_delay_seconds), FIELD(path_status, retransmit_ratio),
	     FIELD_COUNTS(path_status, flows, flow_health_names),
	     FIELD(path_status, degraded, ALWAYS));

static SHAPE(served_status, FIELD(served_status, path), FIELD(served_status, from),
	     FIELD_ENUM(served_status, use, served_use_names),
	     FIELD(served_status, received_bytes, ALWAYS),
	     FIELD_STRUCT(served_status, rx, end_status));

SHAPE(port_status, FIELD_STRUCT(port_status, port, port, MERGED), FIELD(port_status, netns),
      FIELD(port_status, same_port_as), FIELD(port_status, interrupt_cpus),
      FIELD_OF(port_status, port, &port_counters_field, MERGED),
      FIELD(port_status, pre_fec_error_ratio), FIELD(port_status, post_fec_error_ratio),
      FIELD_JSON(port_status, module), FIELD(port_status, error));

static SHAPE(cpu_status, FIELD(cpu_status, cpu, ALWAYS), FIELD(cpu_status, isolated, ALWAYS),
	     FIELD(cpu_status, threads, ALWAYS), FIELD(cpu_status, busy_ratio),
	     FIELD(cpu_status, useful_ratio));

static SHAPE(pause_status, FIELD(pause_status, holder), FIELD(pause_status, keep_warm, ALWAYS),
	     FIELD_TIME(pause_status, since), FIELD_TIME(pause_status, until));

static SHAPE(schedule_status, FIELD(schedule_status, name), FIELD_TIME(schedule_status, last),
	     FIELD_TIME(schedule_status, next), FIELD(schedule_status, skipped, ALWAYS));

static SHAPE(queue_status, FIELD(queue_status, running), FIELD(queue_status, queued, ALWAYS));

static SHAPE(store_status, FIELD(store_status, file), FIELD(store_status, error),
	     FIELD(store_status, damage));

static SHAPE(fleet_status, FIELD(fleet_status, self, ALWAYS), FIELD(fleet_status, hosts),
	     FIELD(fleet_status, scheme), FIELD(fleet_status, port, ALWAYS),
	     FIELD(fleet_status, locked_by), FIELD(fleet_status, name_conflict),
	     FIELD(fleet_status, certificate_error), FIELD(fleet_status, config),
	     FIELD(fleet_status, hosts_error));

SHAPE(daemon_status, FIELD(daemon_status, version), FIELD(daemon_status, pid),
      FIELD_TIME(daemon_status, started), FIELD(daemon_status, reload_error),
      FIELD(daemon_status, housekeeping_cpus), FIELD_STRUCT(daemon_status, sweeps, queue_status),
      FIELD_STRUCT(daemon_status, store, store_status, ALWAYS),
      FIELD_STRUCT(daemon_status, fleet, fleet_status),
      FIELD_LIST(daemon_status, incidents, incident, ALWAYS),
      FIELD_LIST(daemon_status, served, served_status, AS("lent"), ALWAYS),
      FIELD_LIST(daemon_status, pauses, pause_status, ALWAYS),
      FIELD_LIST(daemon_status, schedules, schedule_status, ALWAYS),
      FIELD_LIST(daemon_status, paths, path_status, ALWAYS),
      FIELD_LIST(daemon_status, ports, port_status, ALWAYS), FIELD_JSON(daemon_status, rdma),
      FIELD(daemon_status, sample_errors, ALWAYS),
      FIELD_LIST(daemon_status, cpus, cpu_status, ALWAYS));

SHAPE(pause_reply, FIELD(pause_reply, paused, ALWAYS),
      FIELD_LIST(pause_reply, pauses, pause_status, ALWAYS), FIELD(pause_reply, store_error));

int status_fetch(struct client *client, struct daemon_status *status, struct error *error)
{
	auto_json json_object *reply = NULL;
	int rc = client_call(client, "GET", STATUS_ROUTE, NULL, &reply, error);

	from_json(daemon_status, rc < 0 ? NULL : reply, status);
	return rc;
}

struct path_title path_title(const struct path_status *path)
{
	struct path_title title;

	snprintf(title.text, sizeof(title.text), "%s%s%s", or_empty(path->name),
		 path->peer ? " to " : "", or_empty(path->peer));
	return title;
}
