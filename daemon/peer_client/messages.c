#include "daemon/peer_client/messages.h"

/* A trial waits this long for a port's counters, so a peer must not be able to say a day. */
#define LONGEST_LAG (10 * SECOND)

static const char *counter_key(enum port_counter counter, struct text *key)
{
	struct counter_name name = port_counter_name(counter);

	text_clear(key);
	text_addf(key, "%s%s%s", name.name, name.label ? ":" : "",
		  name.label ? name.label_value : "");
	return key->data;
}

static void write_counters(const struct field *field, const void *member, struct json_writer *out)
{
	const struct port_counters *counters = member;
	struct json_writer object = json_begin_object(out);
	auto_text struct text key = { 0 };

	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
		if (counters_have(counters, counter))
			json_write_u64(json_key(&object, counter_key(counter, &key)),
				       counters->value[counter]);
	json_end(&object, true);
}

static void read_counters(const struct field *field, json_object *object, void *member)
{
	auto_text struct text key = { 0 };

	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
		if (json_get(object, counter_key(counter, &key)))
			counters_set(member, counter, json_get_u64(object, key.data));
}

static SHAPE(rdma_counter, FIELD(rdma_counter, name), FIELD(rdma_counter, value),
	     FIELD(rdma_counter, saturated), FIELD(rdma_counter, may_wrap));

static const struct field_type keyed_counters_field = { .write = write_counters,
							.read = read_counters };

#define PORT(name) FIELD(port_reading, port.name, AS(#name))
#define RDMA(name) FIELD(rdma_reading, port.name, AS(#name))

static SHAPE(port_reading, PORT(device), PORT(lower), PORT(index), PORT(driver),
	     PORT(driver_version), PORT(firmware), PORT(pci), PORT(port_name), PORT(card),
	     PORT(hardware), PORT(ethernet), PORT(infiniband), PORT(virtual_function),
	     PORT(enabled), PORT(up), PORT(down_reason), PORT(carrier_changes), PORT(speed),
	     PORT(lanes), PORT(mtu), PORT(pcie.transfers), PORT(pcie.width),
	     PORT(pcie_best.transfers), PORT(pcie_best.width), PORT(node), PORT(lag),
	     PORT(known_driver), FIELD_ENUM(port_reading, port.fec, fec_mode_names, AS("fec")),
	     FIELD_OF(port_reading, port.counters, &keyed_counters_field, AS("counters")));

static SHAPE(rdma_reading, RDMA(device), RDMA(number), RDMA(link_layer), RDMA(speed),
	     RDMA(coded_8b10b),
	     FIELD_ARRAY(rdma_reading, port.events, port.event_count, ITEMS(rdma_counter),
			 AS("events"), ALWAYS));

static SHAPE(core_evidence, FIELD(core_evidence, busy), FIELD(core_evidence, task_seconds),
	     FIELD(core_evidence, stolen_seconds), FIELD(core_evidence, hidden_softirq_seconds),
	     FIELD(core_evidence, tasks_hidden), FIELD(core_evidence, quota_cpus),
	     FIELD(core_evidence, throttled_seconds));

static SHAPE(interrupt_load, FIELD(interrupt_load, cpu), FIELD(interrupt_load, share));

SHAPE(peer_header, FIELD(peer_header, protocol), FIELD(peer_header, from), FIELD(peer_header, to),
      FIELD(peer_header, instance));

SHAPE(lease_request, FIELD(lease_request, op),
      FIELD_STRUCT(lease_request, orders, end_orders, MERGED), FIELD(lease_request, path),
      FIELD(lease_request, transport), FIELD_JSON(lease_request, settings),
      FIELD(lease_request, token), FIELD(lease_request, party), FIELD(lease_request, eager),
      FIELD(lease_request, replaces), FIELD(lease_request, revision),
      FIELD_JSON(lease_request, introduction));

SHAPE(lease_answer, FIELD(lease_answer, rest), FIELD(lease_answer, name_conflict),
      FIELD(lease_answer, fault), FIELD(lease_answer, may_echo), FIELD(lease_answer, revision),
      FIELD_POINTER(lease_answer, counts, mark), FIELD_JSON(lease_answer, flows),
      FIELD_JSON(lease_answer, reply));

SHAPE(step_reply, FIELD_STRUCT(step_reply, worker, end_reply, MERGED), FIELD(step_reply, pid),
      FIELD_JSON(step_reply, host),
      FIELD_LIST(step_reply, placement, thread_placement, AS("seats")), FIELD(step_reply, netns),
      FIELD(step_reply, interval_ns), FIELD_POINTER(step_reply, reading, port_reading),
      FIELD_LIST(step_reply, cores, core_evidence),
      FIELD_STRUCT(step_reply, interrupts, interrupt_load),
      FIELD_POINTER(step_reply, rdma_reading, rdma_reading), FIELD_JSON(step_reply, tasks),
      FIELD_JSON(step_reply, settings, AS("port_settings")), FIELD_JSON(step_reply, module));

SHAPE(lock_message, FIELD(lock_message, party), FIELD(lock_message, holder),
      FIELD(lock_message, firm, ALWAYS));

SHAPE(lock_answer, FIELD(lock_answer, name_conflict), FIELD(lock_answer, refusal),
      FIELD(lock_answer, paused, ALWAYS), FIELD(lock_answer, quiet, ALWAYS));

static json_object *write_runs(const uint64_t *values, unsigned int count)
{
	json_object *runs = json_new_array();

	for (unsigned int first = 0, end = 0; first < count; first = end) {
		while (end < count && values[end] == values[first])
			end++;
		json_append(runs, json_object_new_uint64(end - first));
		json_append(runs, json_object_new_uint64(values[first]));
	}
	return runs;
}

/* Returns how many values there were. */
static unsigned int read_runs(json_object *runs, uint64_t values[MAX_FLOWS])
{
	unsigned int count = 0;

	for (size_t i = 0; i + 1 < json_length(runs); i += 2) {
		uint64_t length = json_object_get_uint64(json_at(runs, i));
		uint64_t value = json_object_get_uint64(json_at(runs, i + 1));

		for (; length && count < MAX_FLOWS; length--)
			values[count++] = value;
	}
	return count;
}

/* With what they have lost added, flows that had trouble once are like their neighbours again. */
json_object *flow_counts_write(const struct flow_score *flows, unsigned int count)
{
	json_object *counts = json_new_object();
	uint64_t known[MAX_FLOWS], lost[MAX_FLOWS];

	for (unsigned int i = 0; i < count; i++) {
		lost[i] = counter_get(&flows[i].lost);
		known[i] = counter_get(&flows[i].messages) + lost[i];
	}
	json_put(counts, "known", write_runs(known, count));
	json_put(counts, "lost", write_runs(lost, count));
	return counts;
}

void flow_counts_read(json_object *counts, struct flow_score flows[MAX_FLOWS])
{
	uint64_t known[MAX_FLOWS], lost[MAX_FLOWS];
	unsigned int count = read_runs(json_get(counts, "known"), known);

	if (read_runs(json_get(counts, "lost"), lost) != count)
		return;
	for (unsigned int i = 0; i < count; i++) {
		flows[i].messages = known[i] - MIN(lost[i], known[i]);
		flows[i].lost = lost[i];
	}
}

struct port port_from_peer(const struct port_reading *reading, const char *host, uint64_t time)
{
	struct port port = { 0 };

	if (!reading)
		return port;
	port = reading->port;
	text_copy(port.host, sizeof(port.host), host);
	port.time = time;
	port.lag = MIN(port.lag, LONGEST_LAG);
	return port;
}
