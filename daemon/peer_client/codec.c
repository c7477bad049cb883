#include "daemon/peer_client/codec.h"

#include <string.h>

enum value_type { FIELD_TEXT, FIELD_BOOL, FIELD_INT, FIELD_U64, FIELD_DOUBLE };

/* A table of them ends with a NULL name. */
struct field {
	const char *name;
	enum value_type type;
	size_t offset, size;
};

/* clang-format off */
#define FIELD(owner, member, kind) \
	{ #member, FIELD_##kind, offsetof(struct owner, member), sizeof(((struct owner *)0)->member) }

static const struct field port_fields[] = {
	FIELD(port, device, TEXT), FIELD(port, lower, TEXT), FIELD(port, index, INT),
	FIELD(port, driver, TEXT), FIELD(port, driver_version, TEXT), FIELD(port, firmware, TEXT),
	FIELD(port, pci, TEXT), FIELD(port, port_name, TEXT), FIELD(port, card, TEXT),
	FIELD(port, hardware, BOOL), FIELD(port, ethernet, BOOL), FIELD(port, virtual_function, BOOL),
	FIELD(port, enabled, BOOL), FIELD(port, up, BOOL), FIELD(port, down_reason, TEXT),
	FIELD(port, carrier_changes, U64), FIELD(port, speed, U64), FIELD(port, lanes, INT),
	FIELD(port, mtu, INT), FIELD(port, pcie.transfers, DOUBLE), FIELD(port, pcie.width, INT),
	FIELD(port, pcie_best.transfers, DOUBLE), FIELD(port, pcie_best.width, INT),
	FIELD(port, node, INT), FIELD(port, lag, U64), FIELD(port, known_driver, BOOL), { 0 },
};

static const struct field rdma_fields[] = {
	FIELD(rdma_port, device, TEXT), FIELD(rdma_port, number, INT),
	FIELD(rdma_port, link_layer, TEXT), FIELD(rdma_port, speed, U64), { 0 },
};

static const struct field event_fields[] = {
	FIELD(rdma_counter, name, TEXT), FIELD(rdma_counter, value, U64),
	FIELD(rdma_counter, saturated, BOOL), FIELD(rdma_counter, may_wrap, BOOL), { 0 },
};

static const struct field core_fields[] = {
	FIELD(core_evidence, busy, DOUBLE), FIELD(core_evidence, task_seconds, DOUBLE),
	FIELD(core_evidence, stolen_seconds, DOUBLE), { 0 },
};
/* clang-format on */

/* A trial waits this long for a port's counters, so a peer must not be able to say a day. */
#define LONGEST_LAG (10 * SECOND)

static json_object *encode(const struct field *field, const void *owner)
{
	json_object *object = json_new_object();

	for (; field->name; field++) {
		const void *member = (const char *)owner + field->offset;

		if (field->type == FIELD_TEXT)
			json_put_string(object, field->name, member);
		else if (field->type == FIELD_BOOL && *(const bool *)member)
			json_put_bool(object, field->name, true);
		else if (field->type == FIELD_INT && *(const int *)member)
			json_put_int(object, field->name, *(const int *)member);
		else if (field->type == FIELD_U64 && *(const uint64_t *)member)
			json_put_u64(object, field->name, *(const uint64_t *)member);
		else if (field->type == FIELD_DOUBLE)
			json_put_double(object, field->name, *(const double *)member);
	}
	return object;
}

static void decode(const struct field *field, json_object *object, void *owner)
{
	for (; field->name; field++) {
		void *member = (char *)owner + field->offset;

		if (field->type == FIELD_TEXT) {
			text_copy_printable(member, field->size,
					    json_get_string(object, field->name));
		} else if (field->type == FIELD_BOOL) {
			*(bool *)member = json_get_bool(object, field->name);
		} else if (field->type == FIELD_INT) {
			*(int *)member = json_object_get_int(json_get(object, field->name));
		} else if (field->type == FIELD_U64) {
			*(uint64_t *)member = json_get_u64(object, field->name);
		} else {
			*(double *)member = json_get_double(object, field->name);
		}
	}
}

static const char *counter_key(enum port_counter counter, struct text *key)
{
	struct counter_name name = port_counter_name(counter);

	text_clear(key);
	text_addf(key, "%s%s%s", name.name, name.label ? ":" : "",
		  name.label ? name.label_value : "");
	return key->data;
}

json_object *encode_port(const struct port *port)
{
	json_object *object = encode(port_fields, port);
	json_object *counters = json_put(object, "counters", json_new_object());
	auto_text struct text key = { 0 };

	json_put_string(object, "fec", fec_mode_name(port->fec));
	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
		if (counters_have(&port->counters, counter))
			json_put_u64(counters, counter_key(counter, &key),
				     port->counters.value[counter]);
	return object;
}

void decode_port(json_object *object, const char *host, uint64_t time, struct port *port)
{
	json_object *counters = json_get(object, "counters");
	auto_text struct text key = { 0 };

	*port = (struct port){ 0 };
	if (!object)
		return;
	decode(port_fields, object, port);
	text_copy(port->host, sizeof(port->host), host);
	port->time = time;
	port->lag = MIN(port->lag, LONGEST_LAG);
	for (enum fec_mode mode = FEC_OFF; mode <= FEC_LLRS; mode++)
		if (!strcmp(json_get_string(object, "fec"), fec_mode_name(mode)))
			port->fec = mode;
	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
		if (json_get(counters, counter_key(counter, &key)))
			counters_set(&port->counters, counter, json_get_u64(counters, key.data));
}

json_object *encode_rdma(const struct rdma_port *port)
{
	json_object *object = encode(rdma_fields, port);
	json_object *events = json_put(object, "events", json_new_array());

	for (unsigned int i = 0; i < port->event_count; i++)
		json_append(events, encode(event_fields, &port->events[i]));
	return object;
}

void decode_rdma(json_object *object, struct rdma_port *port)
{
	json_object *events = json_get(object, "events");

	memset(port, 0, sizeof(*port));
	decode(rdma_fields, object, port);
	port->event_count = MIN(json_length(events), MAX_RDMA_EVENTS);
	for (unsigned int i = 0; i < port->event_count; i++)
		decode(event_fields, json_at(events, i), &port->events[i]);
}

json_object *encode_core(const struct core_evidence *core)
{
	return encode(core_fields, core);
}

void decode_core(json_object *object, struct core_evidence *core)
{
	*core = (struct core_evidence){ 0 };
	decode(core_fields, object, core);
}

json_object *encode_placement(const struct placement *placement, enum role role)
{
	json_object *threads = json_new_array();

	for (unsigned int i = 0; i < placement->threads[role]; i++) {
		json_object *thread = json_append(threads, json_new_object());
		struct thread_placement placed = placement->thread[role][i];

		if (placed.cpu != CPU_UNPINNED)
			json_put_int(thread, "cpu", placed.cpu);
		json_put_bool(thread, "spin", placed.spin);
	}
	return threads;
}

void decode_placement(json_object *array, struct placement *placement, enum role role)
{
	placement->threads[role] = MIN(json_length(array), MAX_STREAMS);
	for (unsigned int i = 0; i < placement->threads[role]; i++) {
		json_object *thread = json_at(array, i);
		uint64_t cpu = json_get(thread, "cpu") ? json_get_u64(thread, "cpu") : CPU_SETSIZE;

		placement->thread[role][i] = (struct thread_placement){
			(int16_t)(cpu < CPU_SETSIZE ? (int)cpu : CPU_UNPINNED),
			json_get_bool(thread, "spin")
		};
	}
}
