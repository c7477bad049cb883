#include "host/ports/port.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

_Static_assert(PORT_COUNTER_COUNT <= 64, "the counters that are present must fit one word");

static const char *const plain_names[PORT_LANE_CORRECTIONS] = {
	[PORT_RX_BYTES] = "phy_rx_bytes",
	[PORT_TX_BYTES] = "phy_tx_bytes",
	[PORT_RX_PACKETS] = "phy_rx_packets",
	[PORT_TX_PACKETS] = "phy_tx_packets",
	[PORT_CRC_ERRORS] = "crc_errors",
	[PORT_SYMBOL_ERRORS] = "symbol_errors",
	[PORT_FEC_CORRECTIONS] = "fec_corrections",
	[PORT_FEC_CORRECTED_BLOCKS] = "fec_corrected_blocks",
	[PORT_FEC_UNCORRECTABLE_BLOCKS] = "fec_uncorrectable_blocks",
	[PORT_RX_DISCARDS] = "rx_discards",
	[PORT_TX_DISCARDS] = "tx_discards",
	[PORT_OUT_OF_BUFFER] = "out_of_buffer",
	[PORT_QDISC_DROPS] = "qdisc_drops",
	[PORT_LINK_DOWNS] = "link_downs",
	[PORT_PCIE_ERRORS] = "pcie_errors",
	[PORT_RX_BITS] = "line_bit_times",
};

struct counter_name port_counter_name(enum port_counter counter)
{
	static const char *const numbers[] = { "global", "0", "1", "2", "3", "4", "5", "6", "7" };
	static const char *const allowances[ALLOWANCES] = { "bw_in", "bw_out", "pps", "conntrack",
							    "linklocal" };

	if (counter >= PORT_ALLOWANCE)
		return (struct counter_name){ "allowance_exceeded", "allowance",
					      allowances[counter - PORT_ALLOWANCE] };
	if (counter >= PORT_TX_PAUSE)
		return (struct counter_name){ "tx_pause_frames", "priority",
					      numbers[counter - PORT_TX_PAUSE] };
	if (counter >= PORT_RX_PAUSE)
		return (struct counter_name){ "rx_pause_frames", "priority",
					      numbers[counter - PORT_RX_PAUSE] };
	if (counter >= PORT_LANE_CORRECTIONS)
		return (struct counter_name){ "fec_lane_corrections", "lane",
					      numbers[1 + counter - PORT_LANE_CORRECTIONS] };
	return (struct counter_name){ plain_names[counter], NULL, NULL };
}

double port_rise(const struct port *before, const struct port *after, enum port_counter first,
		 unsigned int count)
{
	double rise = NAN;

	for (enum port_counter counter = first; counter < first + count; counter++) {
		uint64_t old = before->counters.value[counter],
			 new = after->counters.value[counter];

		if (!counters_have(&before->counters, counter) ||
		    !counters_have(&after->counters, counter))
			continue;
		if (new < old || before->index != after->index)
			return NAN;
		rise = fmax(rise, 0) + (double)(new - old);
	}
	return rise;
}

struct port_title port_title(const struct port *port)
{
	struct port_title label;

	snprintf(label.text, sizeof(label.text), "%s%s%s", port->device, *port->host ? " at " : "",
		 port->host);
	return label;
}

/* PCI bus numbers are no guide: one card may hang on two buses, and any card has a "p0". */
bool port_is_same(const struct port *a, const struct port *b)
{
	if (strcmp(a->host, b->host) != 0)
		return false;
	if (*a->card && !strcmp(a->card, b->card) && *a->port_name && *b->port_name)
		return !strcmp(a->port_name, b->port_name);
	return *a->pci && !strcmp(a->pci, b->pci) && a->index == b->index &&
	       !strcmp(a->port_name, b->port_name);
}

bool port_name_is_physical(const char *name)
{
	size_t digits = *name == 'p' ? strspn(++name, "0123456789") : 0;

	if (digits && name[digits] == 's') {
		name += digits + 1;
		digits = strspn(name, "0123456789");
	}
	return digits && !name[digits];
}

unsigned int pcie_generation(struct pcie_link link)
{
	if (link.transfers < 8)
		return (link.transfers > 0) + (link.transfers >= 5);
	return (unsigned int)lround(log2(link.transfers));
}

double pcie_capacity(struct pcie_link link)
{
	unsigned int generation = pcie_generation(link);
	double coding = generation <= 2 ? 8.0 / 10 : (generation <= 5 ? 128.0 / 130 : 1);

	return link.transfers * 1e9 * coding * link.width;
}

const char *fec_mode_name(enum fec_mode mode)
{
	static const char *const names[] = {
		[FEC_UNKNOWN] = "", [FEC_OFF] = "off",   [FEC_BASE_R] = "base-r",
		[FEC_RS] = "rs",    [FEC_LLRS] = "llrs",
	};

	return names[mode];
}

static void put_if_known(json_object *object, const char *key, uint64_t value)
{
	if (value)
		json_put_u64(object, key, value);
}

static void put_pcie(json_object *object, const struct port *port)
{
	json_object *pcie;

	if (!port->pcie.width)
		return;
	pcie = json_put(object, "pcie", json_new_object());
	put_if_known(pcie, "generation", pcie_generation(port->pcie));
	put_if_known(pcie, "width", port->pcie.width);
	put_if_known(pcie, "max_generation", pcie_generation(port->pcie_best));
	put_if_known(pcie, "max_width", port->pcie_best.width);
}

json_object *port_describe(const struct port *port, const char *netns)
{
	json_object *object = json_new_object();

	json_put_string(object, "host", port->host);
	json_put_string(object, "device", port->device);
	json_put_string(object, "netns", netns);
	json_put_string(object, "lower_device", port->lower);
	json_put_string(object, "driver", port->driver);
	json_put_string(object, "driver_version", port->driver_version);
	json_put_string(object, "firmware", port->firmware);
	json_put_string(object, "pci", port->pci);
	json_put_string(object, "port_name", port->port_name);
	json_put_string(object, "card", port->card);
	json_put_bool(object, "up", port->up);
	json_put_string(object, "down_reason", port->down_reason);
	put_if_known(object, "speed_bps", port->speed);
	put_if_known(object, "lanes", port->lanes);
	put_if_known(object, "mtu", port->mtu);
	json_put_string(object, "fec", fec_mode_name(port->fec));
	put_pcie(object, port);
	if (port->node >= 0)
		json_put_int(object, "numa_node", port->node);
	return object;
}

static void put_fec_bins(json_object *object, const struct port *port)
{
	json_object *bins = json_put(object, "fec_histogram", json_new_array());

	for (unsigned int i = 0; i < port->fec_bin_count; i++) {
		json_object *bin = json_append(bins, json_new_object());

		json_put_u64(bin, "from_symbols", port->fec_bins[i].low);
		json_put_u64(bin, "to_symbols", port->fec_bins[i].high);
		json_put_u64(bin, "blocks", port->fec_bins[i].count);
	}
}

/* A counter with a label is there as the sum under its name, and part by part as name{label}. */
void port_put_counters(json_object *object, const struct port *port)
{
	json_object *counters = json_put(object, "counters", json_new_object());

	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++) {
		struct counter_name name = port_counter_name(counter);
		uint64_t value = port->counters.value[counter];
		char key[80];

		if (!counters_have(&port->counters, counter))
			continue;
		json_put_u64(counters, name.name, json_get_u64(counters, name.name) + value);
		if (!name.label)
			continue;
		snprintf(key, sizeof(key), "%s{%s=\"%s\"}", name.name, name.label,
			 name.label_value);
		json_put_u64(counters, key, value);
	}
	if (port->fec_bin_count)
		put_fec_bins(object, port);
}
