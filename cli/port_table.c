#include "cli/port_table.h"

#include <math.h>

#include "cli/inventory.h"
#include "report/table.h"

static void add_pcie(struct table *table, struct pcie_link now, struct pcie_link best)
{
	if (now.width && (pcie_generation(now) < pcie_generation(best) || now.width < best.width))
		table_cell(table, "Gen%u x%u of Gen%u x%u", pcie_generation(now), now.width,
			   pcie_generation(best), best.width);
	else if (now.width)
		table_cell(table, "Gen%u x%u", pcie_generation(now), now.width);
	else
		table_cell(table, "-");
}

static void add_bytes(struct table *table, const struct port *port, enum port_counter counter)
{
	table_quantity(table,
		       counters_have(&port->counters, counter)
			       ? (double)port->counters.value[counter]
			       : NAN,
		       "B");
}

static void add_port(struct table *table, const struct port *port, const char *netns)
{
	table_cell(table, "%s", device_label(netns, port->device).text);
	table_cell(table, "%s", port->driver);
	table_cell(table, "%s", port->port_name);
	table_cell(table, "%s", port->up ? "up" : "down");
	table_quantity(table, port->speed ? (double)port->speed : NAN, "bit/s");
	table_count(table, port->mtu, port->mtu);
	table_cell(table, "%s", fec_mode_name(port->fec));
	add_pcie(table, port->pcie, port->pcie_best);
	table_count(table, port->node >= 0, (uint64_t)port->node);
	add_bytes(table, port, PORT_RX_BYTES);
	add_bytes(table, port, PORT_TX_BYTES);
	table_count(table, counters_have(&port->counters, PORT_CRC_ERRORS),
		    port->counters.value[PORT_CRC_ERRORS]);
}

void ports_print_overview(const struct port_status *ports, size_t count)
{
	struct table table = { 0 };

	table_columns(&table, "DEVICE", "DRIVER", "PORT", "LINK", ">SPEED", ">MTU", "FEC", "PCIE",
		      ">NODE", ">PHY RX", ">PHY TX", ">CRC");
	for (size_t i = 0; i < count; i++)
		add_port(&table, &ports[i].port, or_empty(ports[i].netns));
	table_print(&table);
}
