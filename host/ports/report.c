#include "host/ports/report.h"

#include "host/ports/drivers.h"

static void read_statistics(struct port *port, json_object *given)
{
	struct statistics statistics = { 0 };

	if (!json_object_is_type(given, json_type_object))
		return;
	json_object_object_foreach(given, name, value)
		statistics_add(&statistics, name, SIZE_MAX, json_object_get_uint64(value));
	drivers_translate(port, &statistics);
	statistics_free(&statistics);
}

void port_from_report(struct port *port, const struct port_report *report, uint64_t time)
{
	*port = (struct port){
		.time = time,
		.ethernet = true,
		.enabled = true,
		.up = report->up,
		.speed = report->speed_bps,
		.mtu = report->mtu,
		.node = report->node,
		.pcie = report->current,
		.pcie_best = report->max,
	};
	text_copy(port->device, sizeof(port->device), report->device);
	text_copy(port->driver, sizeof(port->driver), report->driver);
	text_copy(port->driver_version, sizeof(port->driver_version), report->driver_version);
	text_copy(port->firmware, sizeof(port->firmware), report->firmware);
	text_copy(port->pci, sizeof(port->pci), report->pci);
	port->hardware = *port->pci;
	read_statistics(port, report->statistics);
}
