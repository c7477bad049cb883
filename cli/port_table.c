#include "cli/port_table.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "report/table.h"

static void add_name(struct text *text, json_object *port)
{
	const char *netns = json_get_string(port, "netns");

	text_addf(text, "%s%s%s", netns, *netns ? "/" : "", json_get_string(port, "device"));
	if (json_get(port, "port"))
		text_addf(text, " port %ju", (uintmax_t)json_get_u64(port, "port"));
}

static void add_pcie(struct table *table, json_object *pcie)
{
	uintmax_t generation = json_get_u64(pcie, "generation"),
		  width = json_get_u64(pcie, "width");
	uintmax_t best = json_get_u64(pcie, "max_generation"),
		  widest = json_get_u64(pcie, "max_width");

	if (generation < best || width < widest)
		table_cell(table, "Gen%ju x%ju of Gen%ju x%ju", generation, width, best, widest);
	else if (width)
		table_cell(table, "Gen%ju x%ju", generation, width);
	else
		table_cell(table, "-");
}

static void add_member(struct table *table, json_object *object, const char *key)
{
	table_cell(table, "%s", json_scalar(json_get(object, key)));
}

static void add_port(struct table *table, json_object *port)
{
	json_object *counters = json_get(port, "counters");
	auto_text struct text name = { 0 };

	add_name(&name, port);
	table_cell(table, "%s", name.data);
	add_member(table, port, "driver");
	add_member(table, port, "port_name");
	table_cell(table, "%s", json_get_bool(port, "up") ? "up" : "down");
	table_quantity(table, json_get_double(port, "speed_bps"), "bit/s");
	add_member(table, port, "mtu");
	add_member(table, port, "fec");
	add_pcie(table, json_get(port, "pcie"));
	add_member(table, port, "numa_node");
	table_quantity(table, json_get_double(counters, "phy_rx_bytes"), "B");
	table_quantity(table, json_get_double(counters, "phy_tx_bytes"), "B");
	add_member(table, counters, "crc_errors");
}

void ports_print_overview(json_object *listing)
{
	static const char *const headings[] = { "DEVICE",  "DRIVER", "PORT", "LINK",  ">SPEED",
						">MTU",    "FEC",    "PCIE", ">NODE", ">PHY RX",
						">PHY TX", ">CRC",   NULL };
	json_object *ports = json_get(listing, "ports");
	struct table table = { 0 };

	table_columns(&table, headings);
	for (size_t i = 0; i < json_length(ports); i++)
		add_port(&table, json_at(ports, i));
	table_print(&table);
}

static void print_counts(json_object *counts, json_object *saturated)
{
	json_for_each(counts, name, value) {
		bool stuck = false;

		for (size_t i = 0; i < json_length(saturated); i++)
			stuck |= !strcmp(json_object_get_string(json_at(saturated, i)), name);
		print_line("  %-44s %20s%s", name, json_object_get_string(value),
			   stuck ? "  (stuck at its maximum)" : "");
	}
}

static void add_light(struct table *table, double watts)
{
	if (watts > 0)
		table_cell(table, "%.2f dBm", 10 * log10(1000 * watts));
	else
		table_cell(table, "%s", isnan(watts) ? "" : "dark");
}

static void module_print(json_object *module)
{
	static const char *const headings[] = { ">  LANE", ">RX LIGHT", ">TX LIGHT", NULL };
	json_object *lanes = json_get(module, "lanes");
	struct table table = { 0 };

	print_line("  %s module: %s %s, serial %s", json_get_string(module, "standard"),
		   json_get_string(module, "vendor"), json_get_string(module, "part"),
		   json_get_string(module, "serial"));
	if (json_get(module, "temperature_celsius"))
		print_line("  %.1f degrees Celsius",
			   json_get_double(module, "temperature_celsius"));
	if (json_length(lanes))
		table_columns(&table, headings);
	for (size_t i = 0; i < json_length(lanes); i++) {
		table_cell(&table, "%zu", i);
		add_light(&table, json_get_double(json_at(lanes, i), "rx_power_watts"));
		add_light(&table, json_get_double(json_at(lanes, i), "tx_power_watts"));
	}
	table_print(&table);
}

static void print_facts(json_object *port)
{
	static const char *const keys[] = {
		"firmware",       "pci",         "lower_device", "same_port_as",
		"interrupt_cpus", "down_reason", "netdev",       "link_layer",
		"rx_bytes",       "tx_bytes",    "error",        "note"
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (json_get(port, keys[i]))
			print_line("  %s: %s", keys[i],
				   json_object_get_string(json_get(port, keys[i])));
}

static void print_each(json_object *ports)
{
	for (size_t i = 0; i < json_length(ports); i++) {
		json_object *port = json_at(ports, i);
		auto_text struct text name = { 0 };

		add_name(&name, port);
		putchar('\n');
		print_line("%s", name.data);
		print_facts(port);
		print_counts(json_get(port, "counters"), NULL);
		print_counts(json_get(port, "events"), json_get(port, "saturated"));
		if (json_get(port, "module"))
			module_print(json_get(port, "module"));
	}
}

void ports_print_details(json_object *listing)
{
	print_each(json_get(listing, "ports"));
	print_each(json_get(listing, "rdma"));
}
