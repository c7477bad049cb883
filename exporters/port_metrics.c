#include "exporters/port_metrics.h"

#include "common/clock.h"
#include "host/ports/fec.h"

/* Sites use one or two lossless classes, so only priorities that have seen a pause are shown. */
#define PRIORITIES_SHOWN 3

/* Information, state, two of bytes, and two of its source. */
#define RDMA_FIXED_SERIES 6

_Static_assert(METRIC_PORT_LINE_BITS - METRIC_PORT_RX_BYTES == PORT_RX_BITS - PORT_RX_BYTES,
	       "the catalogue must list the plain port counters in their own order");

void expose_source(struct exposition *out, const char *name, const struct source *source)
{
	size_t mark = exposition_label(out, "source", name);

	if (source->sampled)
		expose_time(out, METRIC_SAMPLE_AGE, clock_now() - source->sampled);
	expose_count(out, METRIC_SAMPLE_ERRORS, source->errors);
	exposition_unlabel(out, mark);
}

static void expose_labelled(struct exposition *out, enum metric metric, const struct port *port,
			    enum port_counter first, unsigned int count)
{
	for (enum port_counter counter = first; counter < first + count; counter++) {
		struct counter_name name = port_counter_name(counter);

		if (counters_have(&port->counters, counter))
			expose_count_with(out, metric, name.label, name.label_value,
					  port->counters.value[counter]);
	}
}

static void expose_pauses(struct exposition *out, enum metric metric, const struct port *port,
			  enum port_counter global)
{
	unsigned int shown = 0;

	expose_labelled(out, metric, port, global, 1);
	for (enum port_counter counter = global + 1; counter <= global + PRIORITIES; counter++)
		if (port->counters.value[counter] && shown++ < PRIORITIES_SHOWN)
			expose_labelled(out, metric, port, counter, 1);
}

static void expose_counters(struct exposition *out, const struct port *port)
{
	for (enum port_counter counter = 0; counter < PORT_LANE_CORRECTIONS; counter++)
		if (counters_have(&port->counters, counter))
			expose_count(out, METRIC_PORT_RX_BYTES + counter,
				     port->counters.value[counter]);
	expose_labelled(out, METRIC_PORT_LANE_CORRECTIONS, port, PORT_LANE_CORRECTIONS, MAX_LANES);
	expose_pauses(out, METRIC_PORT_RX_PAUSE, port, PORT_RX_PAUSE);
	expose_pauses(out, METRIC_PORT_TX_PAUSE, port, PORT_TX_PAUSE);
	/* A device that has these has none of the physical counters, and so has room for them. */
	if (!counters_have(&port->counters, PORT_RX_BYTES))
		expose_labelled(out, METRIC_PORT_ALLOWANCE, port, PORT_ALLOWANCE, ALLOWANCES);
}

static void expose_module(struct exposition *out, const struct module *module)
{
	expose_real(out, METRIC_MODULE_TEMPERATURE, module->celsius);
	for (unsigned int lane = 0; lane < module->lanes; lane++) {
		size_t mark = exposition_label_number(out, "lane", lane);

		expose_real(out, METRIC_MODULE_RX_POWER, module->rx_watts[lane]);
		expose_real(out, METRIC_MODULE_TX_POWER, module->tx_watts[lane]);
		exposition_unlabel(out, mark);
	}
}

void expose_port(struct exposition *out, const struct watched *watched, const struct module *module)
{
	const struct port *port = &watched->totals.port;
	struct error_ratios ratios = fec_ratios(&watched->older, &watched->latest.port);
	size_t outer = exposition_label(out, "device", port->device), inner;

	exposition_label(out, "netns", watched->netns);
	inner = exposition_label(out, "driver", port->driver);
	exposition_label(out, "firmware", port->firmware);
	exposition_label(out, "pci", port->pci);
	expose_count_with(out, METRIC_PORT_INFO, "module_serial", module ? module->serial : "", 1);
	exposition_unlabel(out, inner);

	expose_count(out, METRIC_PORT_UP, port->up);
	if (port->speed)
		expose_count(out, METRIC_PORT_SPEED, port->speed / 8);
	expose_real(out, METRIC_PORT_PRE_FEC, ratios.before_fec);
	expose_real(out, METRIC_PORT_POST_FEC, ratios.after_fec);
	expose_real(out, METRIC_PORT_FEC_WORST, fec_worst_symbols(&watched->older, port));
	expose_counters(out, port);
	if (module)
		expose_module(out, module);
	exposition_unlabel(out, outer);
}

/* A count that is stuck is shown, and so is that it is stuck. Stuck bytes would only mislead. */
static void expose_rdma_counters(struct exposition *out, const struct rdma_port *port)
{
	unsigned int series = RDMA_FIXED_SERIES;

	for (int i = RDMA_RX; i <= RDMA_TX; i++) {
		if (port->bytes[i].saturated)
			expose_count_with(out, METRIC_RDMA_SATURATED, "event", port->bytes[i].name,
					  1);
		else if (*port->bytes[i].name)
			expose_count(out,
				     i == RDMA_RX ? METRIC_RDMA_RX_BYTES : METRIC_RDMA_TX_BYTES,
				     port->bytes[i].value);
	}
	for (unsigned int i = 0; i < port->event_count; i++) {
		const struct rdma_counter *event = &port->events[i];

		series += 1 + event->saturated;
		if (series > MAX_PORT_SERIES)
			return;
		expose_count_with(out, METRIC_RDMA_EVENTS, "event", event->name, event->value);
		if (event->saturated)
			expose_count_with(out, METRIC_RDMA_SATURATED, "event", event->name, 1);
	}
}

void expose_rdma(struct exposition *out, const struct watched *watched)
{
	const struct rdma_port *port = &watched->totals.rdma;
	size_t mark = exposition_label(out, "device", port->device);

	exposition_label_number(out, "port", port->number);
	expose_count_with(out, METRIC_RDMA_INFO, "netdev", port->netdev, 1);
	expose_count(out, METRIC_RDMA_UP, port->up);
	expose_rdma_counters(out, port);
	exposition_unlabel(out, mark);
}

static void expose_watched(struct exposition *out, const struct monitor *monitor,
			   const struct watched *watched)
{
	enum reading_kind kind = watched->latest.kind;

	if (kind != READING_MODULE || watched->latest.usable || watched->source.errors)
		expose_source(out, watched->label, &watched->source);
	if (kind == READING_PORT && monitor_is_fresh(monitor, watched))
		expose_port(out, watched, monitor_module_of(monitor, watched));
	else if (kind == READING_RDMA && monitor_shows_rdma(monitor, watched))
		expose_rdma(out, watched);
}

void expose_ports(struct exposition *out, const struct monitor *monitor)
{
	const struct watched *watched;
	const struct probe *probe;

	TAILQ_FOREACH(probe, &monitor->probes, link)
		if (probe->source.errors || !TAILQ_EMPTY(&probe->watched))
			expose_source(out, probe->label, &probe->source);
	TAILQ_FOREACH(probe, &monitor->probes, link)
		TAILQ_FOREACH(watched, &probe->watched, link)
			if (!watched->gone)
				expose_watched(out, monitor, watched);
}
