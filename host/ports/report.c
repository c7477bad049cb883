#include "host/ports/report.h"

#include "host/ports/drivers.h"

static void copy_string(char *target, size_t size, json_object *report, const char *key)
{
	text_copy_printable(target, size, json_get_string(report, key));
}

static struct pcie_link pcie_of(json_object *link)
{
	if (!link)
		return (struct pcie_link){ 0 };
	return (struct pcie_link){ json_get_double(link, "transfers"),
				   (unsigned int)json_get_u64(link, "width") };
}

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

void port_from_report(struct port *port, json_object *report, uint64_t time)
{
	*port = (struct port){
		.time = time,
		.ethernet = true,
		.enabled = true,
		.up = json_get_bool(report, "up"),
		.speed = json_get_u64(report, "speed_bps"),
		.mtu = (unsigned int)json_get_u64(report, "mtu"),
		.node = json_get(report, "node") ? (int)json_get_u64(report, "node") : -1,
		.pcie = pcie_of(json_get(report, "current")),
		.pcie_best = pcie_of(json_get(report, "max")),
	};
	copy_string(port->device, sizeof(port->device), report, "device");
	copy_string(port->driver, sizeof(port->driver), report, "driver");
	copy_string(port->driver_version, sizeof(port->driver_version), report, "driver_version");
	copy_string(port->firmware, sizeof(port->firmware), report, "firmware");
	copy_string(port->pci, sizeof(port->pci), report, "pci");
	port->hardware = *port->pci;
	read_statistics(port, json_get(report, "statistics"));
}
