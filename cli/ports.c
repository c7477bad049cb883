/* warmwire ports. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/inventory.h"
#include "cli/port_table.h"
#include "cli/results.h"
#include "host/interrupts.h"
#include "host/ports/drivers.h"

#define LARGEST_LISTING (16 * MIB)

static void print_heading(const char *name)
{
	putchar('\n');
	print_line("%s", name);
}

static void print_fact(const char *name, const char *value)
{
	if (value && *value)
		print_line("  %s: %s", name, value);
}

static void print_count(const char *name, uint64_t value, bool saturated)
{
	print_line("  %-44s %20ju%s", name, (uintmax_t)value,
		   saturated ? "  (stuck at its maximum)" : "");
}

static void print_counters(const struct port *port)
{
	auto_json json_object *counters = port_counters_to_json(&port->counters);

	json_for_each(counters, name, value)
		print_count(name, json_object_get_uint64(value), false);
}

static void add_light(struct table *table, double watts)
{
	if (watts > 0)
		table_cell(table, "%.2f dBm", 10 * log10(1000 * watts));
	else
		table_cell(table, "%s", isnan(watts) ? "" : "dark");
}

static void print_module(const struct module *module)
{
	struct table table = { 0 };

	print_line("  %s module: %s %s, serial %s", module->standard, module->vendor, module->part,
		   module->serial);
	if (isfinite(module->celsius))
		print_line("  %.1f degrees Celsius", module->celsius);
	if (module->lanes)
		table_columns(&table, ">  LANE", ">RX LIGHT", ">TX LIGHT");
	for (unsigned int i = 0; i < module->lanes; i++) {
		table_cell(&table, "%u", i);
		add_light(&table, module->rx_watts[i]);
		add_light(&table, module->tx_watts[i]);
	}
	table_print(&table);
}

static void print_port(const struct inventory_port *found, const struct port_status *status)
{
	print_heading(inventory_label(found).text);
	print_fact("firmware", found->port.firmware);
	print_fact("pci", found->port.pci);
	print_fact("lower_device", found->port.lower);
	print_fact("same_port_as", status->same_port_as);
	print_fact("interrupt_cpus", status->interrupt_cpus);
	print_fact("down_reason", found->port.down_reason);
	print_fact("error", status->error);
	print_counters(&found->port);
	if (found->has_module)
		print_module(&found->module);
}

static void print_rdma(const struct inventory_rdma *found)
{
	const struct rdma_port *port = &found->port;

	putchar('\n');
	print_line("%s port %u", device_label(found->netns, port->device).text, port->number);
	print_fact("firmware", port->firmware);
	print_fact("netdev", port->netdev);
	print_fact("link_layer", port->link_layer);
	for (int way = RDMA_RX; way <= RDMA_TX; way++)
		if (*port->bytes[way].name)
			print_line("  %s_bytes: %ju", way == RDMA_RX ? "rx" : "tx",
				   (uintmax_t)port->bytes[way].value);
	print_fact("error", found->error.message);
	for (unsigned int i = 0; i < port->event_count; i++)
		print_count(port->events[i].name, port->events[i].value, port->events[i].saturated);
}

/* The other devices of the same physical port. */
static char *find_twins(const struct inventory *inventory, const struct inventory_port *port)
{
	auto_text struct text twins = { 0 };

	list_for_each(other, &inventory->ports)
		if (other != port && port_is_same(&port->port, &other->port))
			text_addf(&twins, "%s%s", twins.length ? ", " : "",
				  inventory_label(other).text);
	return string_copy(text_string(&twins));
}

static void add_cpus_of_interrupt(cpu_set_t *cpus, const char *number)
{
	cpu_set_t own;

	if (interrupt_cpus("/proc", (unsigned int)strtoul(number, NULL, 10), &own))
		CPU_OR(cpus, cpus, &own);
}

static char *find_interrupt_cpus(const char *sysfs, const struct port *port)
{
	auto_names struct names vectors =
		file_list("[0-9]*", "%s/bus/pci/devices/%s/msi_irqs", sysfs, port->pci);
	auto_text struct text list = { 0 };
	cpu_set_t cpus = { 0 };
	char legacy[16];

	for (size_t i = 0; i < vectors.count; i++)
		add_cpus_of_interrupt(&cpus, vectors.name[i]);
	if (!vectors.count && *port->pci &&
	    file_read_attribute(legacy, sizeof(legacy), "%s/bus/pci/devices/%s/irq", sysfs,
				port->pci) &&
	    strcmp(legacy, "0") != 0)
		add_cpus_of_interrupt(&cpus, legacy);
	cpuset_format(&cpus, &list);
	return string_copy(text_string(&list));
}

static struct port_status status_of(const struct inventory *inventory,
				    const struct inventory_port *found)
{
	return (struct port_status){
		.port = found->port,
		.netns = string_copy(found->netns),
		.pre_fec_error_ratio = NAN,
		.post_fec_error_ratio = NAN,
		.module = found->has_module ? module_to_json(&found->module) : NULL,
		.same_port_as = find_twins(inventory, found),
		.interrupt_cpus = find_interrupt_cpus(inventory->sysfs, &found->port),
		.error = string_copy(found->error.message),
	};
}

static void show_inventory(const struct inventory *inventory, json_object *listing)
{
	LIST_OF(struct port_status) ports = { 0 };

	list_for_each(found, &inventory->ports)
		*list_append(&ports) = status_of(inventory, found);
	if (listing) {
		json_object *list = json_put(listing, "ports", json_new_array());
		json_object *rdma = json_put(listing, "rdma", json_new_array());

		list_for_each(port, &ports)
			json_append(list, to_json(port_status, port));
		list_for_each(found, &inventory->rdma)
			json_put_string(json_append(rdma, rdma_to_json(&found->port, found->netns)),
					"error", found->error.message);
	} else {
		ports_print_overview(ports.item, ports.count);
		for (size_t i = 0; i < ports.count; i++)
			print_port(&inventory->ports.item[i], &ports.item[i]);
		list_for_each(found, &inventory->rdma)
			print_rdma(found);
	}
	list_release(&ports, port_status_free);
}

/* This and the other lists add to @listing, or print for people if that is NULL. */
static int list_host(const struct invocation *invocation, json_object *listing, struct error *error)
{
	const char *sysfs = invocation_option(invocation, "sysfs-root");
	auto_inventory struct inventory inventory = {
		.sysfs = sysfs ? sysfs : "/sys",
		.everywhere = !sysfs,
		.modules = true,
		.pattern_count = invocation->operand_count,
		.patterns = invocation->operands,
	};

	if (!file_exists("%s/class", inventory.sysfs))
		return error_set(error, ENOENT, "%s is no sysfs: it has no class folder",
				 inventory.sysfs);
	inventory_read(&inventory);
	if (inventory.pattern_count && !inventory.ports.count && !inventory.rdma.count)
		return error_set(error, ENODEV, "there is no device '%.40s'",
				 inventory.patterns[0]);
	show_inventory(&inventory, listing);
	return 0;
}

static json_object *add_saved_port(json_object *listing, const char *file)
{
	json_object *object =
		json_append(json_put(listing, "ports", json_new_array()), json_new_object());
	auto_free char *name = must_strdup(file);

	text_make_printable(name);
	json_put_string(object, "device", name);
	return object;
}

static struct error explain_no_counters(const struct port *port)
{
	struct error note = { 0 };

	if (port->counters.present)
		return note;
	if (port->known_driver)
		error_format(&note, "none of %s's port counters is here", port->driver);
	else
		error_format(&note,
			     "%s has no table of its own, and the standard groups are not here: "
			     "save them with 'ethtool -S DEVICE --all-groups'",
			     port->driver);
	return note;
}

static int list_statistics(const char *file, const char *driver, json_object *listing,
			   struct error *error)
{
	struct statistics statistics = { 0 };
	auto_text struct text content = { 0 };
	struct port port = { 0 };
	int rc;

	if (!driver)
		return error_set(error, EINVAL,
				 "--ethtool needs --driver: one name means different "
				 "things to different drivers");
	if (read_operand_up_to(file, LARGEST_LISTING, &content, error) < 0)
		return -EIO;
	text_copy_printable(port.driver, sizeof(port.driver), driver);
	rc = statistics_parse(&statistics, &content, error);
	if (rc < 0)
		error_prefix(error, "%s: ", file);
	drivers_translate(&port, &statistics);
	statistics_free(&statistics);
	if (rc >= 0 && listing) {
		json_object *object = add_saved_port(listing, file);

		json_put_string(object, "driver", port.driver);
		port_put_counters(object, &port);
		json_put_string(object, "note", explain_no_counters(&port).message);
	} else if (rc >= 0) {
		print_heading(file);
		print_fact("note", explain_no_counters(&port).message);
		print_counters(&port);
	}
	return rc;
}

static int list_module(const char *file, json_object *listing, struct error *error)
{
	auto_text struct text content = { 0 };
	struct eeprom_dump dump;
	struct module module;

	if (read_operand_up_to(file, LARGEST_LISTING, &content, error) < 0)
		return -EIO;
	dump = eeprom_from_dump(content.data, content.length);
	if (module_decode(&dump.eeprom, &module, error) < 0) {
		error_prefix(error, "%s is not what 'ethtool -m DEVICE raw on' writes: ", file);
		return -EINVAL;
	}
	if (listing) {
		json_put(add_saved_port(listing, file), "module", module_to_json(&module));
	} else {
		print_heading(file);
		print_module(&module);
	}
	return 0;
}

static int run(struct invocation *invocation)
{
	const char *saved = invocation_option(invocation, "ethtool");
	const char *driver = invocation_option(invocation, "driver");
	const char *module = invocation_option(invocation, "module");
	auto_json json_object *listing = invocation->json ? json_new_object() : NULL;
	struct error error;
	int rc;

	if ((saved && module) || ((saved || module) && invocation->operand_count))
		rc = error_set(&error, EINVAL, "give devices, --ethtool or --module, but only one");
	else if (saved)
		rc = list_statistics(saved, driver, listing, &error);
	else if (driver)
		rc = error_set(&error, EINVAL, "--driver goes with --ethtool");
	else
		rc = module ? list_module(module, listing, &error)
			    : list_host(invocation, listing, &error);
	if (rc < 0)
		return complain(&error);
	if (listing)
		print_json(listing);
	return EXIT_SUCCESS;
}

static const struct option_spec options[] = {
	{ "ethtool", "FILE", "read what 'ethtool -S' printed instead; - is standard input",
	  ONE_VALUE },
	{ "driver", "NAME", "the driver that printed it", ONE_VALUE },
	{ "module", "FILE", "read what 'ethtool -m DEVICE raw on' wrote instead", ONE_VALUE },
	{ "sysfs-root", "DIR", "where sysfs is mounted", ONE_VALUE },
	{ 0 },
};

const struct command ports_command = {
	.name = "ports",
	.operands = "[DEVICE]...",
	.summary = "Show this host's ports and their counters",
	.examples = "warmwire ports\n"
		    "warmwire ports --ethtool saved.txt --driver mlx5_core\n",
	.options = options,
	.run = run,
};
