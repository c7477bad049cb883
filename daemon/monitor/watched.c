#include "daemon/monitor/watched.h"

#include <string.h>

#include "common/clock.h"

#define RATIO_WINDOW (30 * SECOND)

struct watched *watched_create(const struct reading *reading, const char *netns)
{
	static const char *const kinds[] = {
		[READING_PORT] = "port",
		[READING_MODULE] = "module",
		[READING_RDMA] = "rdma",
	};
	struct watched *watched = must_calloc(1, sizeof(*watched));
	struct text label = { 0 };

	text_addf(&label, "%s:%s%s%s", kinds[reading->kind], netns, *netns ? "/" : "",
		  reading->name);
	watched->label = label.data;
	watched->netns = netns;
	watched->latest.kind = reading->kind;
	text_copy(watched->latest.name, sizeof(watched->latest.name), reading->name);
	return watched;
}

/* A counter that is missing from one reading takes up where it left off in the next. */
static void add_port(struct watched *watched, const struct port *port)
{
	struct port_counters last = watched->latest.port.counters,
			     totals = watched->totals.port.counters;

	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++) {
		uint64_t value = port->counters.value[counter];

		if (!counters_have(&port->counters, counter))
			continue;
		totals.value[counter] +=
			value >= last.value[counter] ? value - last.value[counter] : value;
		last.value[counter] = value;
	}
	last.present = totals.present = port->counters.present;
	watched->latest.port = watched->totals.port = *port;
	watched->latest.port.counters = last;
	watched->totals.port.counters = totals;

	if (!watched->newer.time || port->time - watched->newer.time >= RATIO_WINDOW) {
		watched->older = watched->newer.time ? watched->newer : *port;
		watched->newer = *port;
	}
}

/* Turns a reading of a counter into its total. */
static void carry(struct watched *watched, struct rdma_counter *counter)
{
	struct rdma_history *history = NULL;

	list_for_each(known, &watched->history)
		if (!strcmp(known->last.name, counter->name))
			history = known;
	history = history ? history : list_append(&watched->history);
	history->total += rdma_rise(&history->last, counter);
	history->last = *counter;
	counter->value = history->total;
}

static void add_rdma(struct watched *watched, const struct rdma_port *port)
{
	struct rdma_port *totals = &watched->totals.rdma;

	watched->latest.rdma = *totals = *port;
	for (size_t i = 0; i < ARRAY_SIZE(totals->bytes); i++)
		if (*totals->bytes[i].name)
			carry(watched, &totals->bytes[i]);
	for (unsigned int i = 0; i < totals->event_count; i++)
		carry(watched, &totals->events[i]);
}

void watched_update(struct watched *watched, const struct reading *reading)
{
	if (reading->deferred && reading->kind != READING_MODULE)
		watched->source.excused = clock_now();
	if (!reading->tried)
		return;
	if (*reading->error.message)
		source_failed(&watched->source, watched->label, reading->error.message);
	else
		source_worked(&watched->source, watched->label);
	watched->latest.usable = reading->usable;
	if (!reading->usable)
		return;
	watched->source.sampled = clock_now();
	if (reading->kind == READING_PORT)
		add_port(watched, &reading->port);
	else if (reading->kind == READING_RDMA)
		add_rdma(watched, &reading->rdma);
	else
		watched->latest.module = reading->module;
}

bool watched_is_netdev_of(const struct watched *netdev, const struct watched *rdma)
{
	const char *name = rdma->latest.rdma.netdev;

	return netdev->latest.kind == READING_PORT && rdma->latest.kind == READING_RDMA && *name &&
	       (!strcmp(netdev->latest.name, name) || !strcmp(netdev->latest.port.lower, name));
}

bool watched_is_infiniband(const struct watched *watched)
{
	return watched->latest.kind == READING_RDMA && rdma_stands_for_link(&watched->latest.rdma);
}

void watched_free(struct watched *watched)
{
	free(watched->history.item);
	free(watched->label);
	free(watched);
}
