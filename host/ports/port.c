#include "host/ports/port.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "results/sweep.h"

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

/* mlx5 counts a priority's frames for the whole link too. No link uses both kinds at once. */
double port_pauses(const struct port *before, const struct port *after, enum port_counter link)
{
	return fmax(port_rise(before, after, link, 1),
		    port_rise(before, after, link + 1, PRIORITIES));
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

struct pcie_link pcie_read(const char *folder, const char *device, const char *which)
{
	long long width = file_read_number(0, "%s/%s/%s_link_width", folder, device, which);
	char speed[48];

	file_read_attribute(speed, sizeof(speed), "%s/%s/%s_link_speed", folder, device, which);
	return (struct pcie_link){ strtod(speed, NULL), width > 0 && width <= 32 ? width : 0 };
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

const char *const fec_mode_names[FEC_LLRS + 1] = {
	[FEC_OFF] = "off", [FEC_BASE_R] = "base-r", [FEC_RS] = "rs", [FEC_LLRS] = "llrs"
};

const char *fec_mode_name(enum fec_mode mode)
{
	return or_empty(fec_mode_names[mode]);
}

/* JSON has both of a port's PCIe links in one object, and by generation. */
static void write_pcie(const struct field *field, const void *member, struct json_writer *out)
{
	const struct port *port = container_of(member, const struct port, pcie);
	struct pcie_facts summary = { pcie_generation(port->pcie), port->pcie.width,
				      pcie_generation(port->pcie_best), port->pcie_best.width };

	if (summary.width)
		json_write_tree(out, to_json(pcie_facts, &summary));
}

static struct pcie_link pcie_link_of(uint64_t generation, uint64_t width)
{
	return (struct pcie_link){ generation < 3 ? 2.5 * (double)generation
						  : ldexp(1, (int)MIN(generation, UINT8_MAX)),
				   (unsigned int)MIN(width, UINT_MAX) };
}

static void read_pcie(const struct field *field, json_object *value, void *member)
{
	struct port *port = container_of(member, struct port, pcie);
	struct pcie_facts summary;

	from_json(pcie_facts, value, &summary);
	port->pcie = pcie_link_of(summary.generation, summary.width);
	port->pcie_best = pcie_link_of(summary.max_generation, summary.max_width);
}

static const struct field_type pcie_field = { .write = write_pcie, .read = read_pcie };

SHAPE(port, FIELD(port, host), FIELD(port, device), FIELD(port, lower, AS("lower_device")),
      FIELD(port, driver), FIELD(port, driver_version), FIELD(port, firmware), FIELD(port, pci),
      FIELD(port, port_name), FIELD(port, card), FIELD(port, up, ALWAYS), FIELD(port, down_reason),
      FIELD(port, speed, AS("speed_bps")), FIELD(port, lanes), FIELD(port, mtu),
      FIELD_ENUM(port, fec, fec_mode_names), FIELD_OF(port, pcie, &pcie_field),
      FIELD_INDEX(port, node, AS("numa_node")));

json_object *port_describe(const struct port *port, const char *netns)
{
	json_object *object = to_json(port, port);

	json_put_string(object, "netns", netns);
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

struct counter_key {
	char text[80];
};

static struct counter_key key_of(enum port_counter counter)
{
	struct counter_name name = port_counter_name(counter);
	struct counter_key key;

	if (name.label)
		snprintf(key.text, sizeof(key.text), "%s{%s=\"%s\"}", name.name, name.label,
			 name.label_value);
	else
		text_copy(key.text, sizeof(key.text), name.name);
	return key;
}

json_object *port_counters_to_json(const struct port_counters *counters)
{
	json_object *object = json_new_object();

	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++) {
		const char *sum = port_counter_name(counter).name;

		if (!counters_have(counters, counter))
			continue;
		json_put_u64(object, sum, json_get_u64(object, sum) + counters->value[counter]);
		json_put_u64(object, key_of(counter).text, counters->value[counter]);
	}
	return object;
}

void port_put_counters(json_object *object, const struct port *port)
{
	json_put(object, "counters", port_counters_to_json(&port->counters));
	if (port->fec_bin_count)
		put_fec_bins(object, port);
}

static void write_counters(const struct field *field, const void *member, struct json_writer *out)
{
	json_object *object = json_new_object();

	port_put_counters(object, member);
	field_write_tree(field, object, out);
}

/* Nothing reads the FEC histogram back. */
static void read_counters(const struct field *field, json_object *object, void *member)
{
	json_object *counters = json_get(object, "counters");
	struct port *port = member;

	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++) {
		json_object *value = json_get(counters, key_of(counter).text);

		if (value)
			counters_set(&port->counters, counter, json_object_get_uint64(value));
	}
}

const struct field_type port_counters_field = { .write = write_counters, .read = read_counters };
