/* warmwire ports. */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/inventory.h"
#include "cli/port_table.h"
#include "cli/results.h"
#include "host/interrupts.h"
#include "host/ports/drivers.h"

#define LARGEST_LISTING (16 * MIB)

static void put_twins(json_object *object, const struct inventory *inventory,
		      const struct inventory_port *port)
{
	auto_text struct text twins = { 0 };

	for (const struct inventory_port *other = inventory->ports;
	     other < inventory->ports + inventory->port_count; other++)
		if (other != port && port_is_same(&port->port, &other->port))
			text_addf(&twins, "%s%s", twins.length ? ", " : "",
				  inventory_label(other).text);
	json_put_string(object, "same_port_as", text_string(&twins));
}

static void add_cpus_of_interrupt(cpu_set_t *cpus, const char *number)
{
	cpu_set_t own;

	if (interrupt_cpus("/proc", (unsigned int)strtoul(number, NULL, 10), &own))
		CPU_OR(cpus, cpus, &own);
}

static void put_interrupt_cpus(json_object *object, const char *sysfs, const struct port *port)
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
	json_put_string(object, "interrupt_cpus", text_string(&list));
}

static json_object *port_to_json(const struct inventory *inventory,
				 const struct inventory_port *found)
{
	json_object *object = port_describe(&found->port, found->netns);

	put_twins(object, inventory, found);
	put_interrupt_cpus(object, inventory->sysfs, &found->port);
	port_put_counters(object, &found->port);
	if (found->has_module)
		json_put(object, "module", module_to_json(&found->module));
	json_put_string(object, "error", found->error.message);
	return object;
}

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
	json_object *ports = json_put(listing, "ports", json_new_array());
	json_object *rdma = json_put(listing, "rdma", json_new_array());

	if (!file_exists("%s/class", inventory.sysfs))
		return error_set(error, ENOENT, "%s is no sysfs: it has no class folder",
				 inventory.sysfs);
	inventory_read(&inventory);
	for (size_t i = 0; i < inventory.port_count; i++)
		json_append(ports, port_to_json(&inventory, &inventory.ports[i]));
	for (size_t i = 0; i < inventory.rdma_count; i++)
		json_put_string(json_append(rdma, rdma_to_json(&inventory.rdma[i].port,
							       inventory.rdma[i].netns)),
				"error", inventory.rdma[i].error.message);
	if (inventory.pattern_count && !inventory.port_count && !inventory.rdma_count)
		return error_set(error, ENODEV, "there is no device '%.40s'",
				 inventory.patterns[0]);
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

static void explain_no_counters(json_object *object, const struct port *port)
{
	const char *nearest = drivers_nearest(port->driver);
	struct error note;

	if (port->counters.present)
		return;
	if (nearest)
		error_format(&note,
			     "%s has no table of its own, and the standard groups are not here; "
			     "the nearest that has one is %s",
			     port->driver, nearest);
	else
		error_format(&note, "none of %s's port counters is here", port->driver);
	json_put_string(object, "note", note.message);
}

static int list_statistics(const char *file, const char *driver, json_object *listing,
			   struct error *error)
{
	struct statistics statistics = { 0 };
	auto_text struct text content = { 0 };
	json_object *object = add_saved_port(listing, file);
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
	json_put_string(object, "driver", port.driver);
	port_put_counters(object, &port);
	explain_no_counters(object, &port);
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
	json_put(add_saved_port(listing, file), "module", module_to_json(&module));
	return 0;
}

static int run(struct invocation *invocation)
{
	const char *saved = invocation_option(invocation, "ethtool");
	const char *driver = invocation_option(invocation, "driver");
	const char *module = invocation_option(invocation, "module");
	auto_json json_object *listing = json_new_object();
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
	if (invocation->json)
		print_json(listing);
	if (!invocation->json && !saved && !module)
		ports_print_overview(listing);
	if (!invocation->json)
		ports_print_details(listing);
	return EXIT_SUCCESS;
}

static const struct option_spec *options(void)
{
	static const struct option_spec specs[] = {
		{ "ethtool", "FILE", "read what 'ethtool -S' printed instead; - is standard input",
		  ONE_VALUE },
		{ "driver", "NAME", "the driver that printed it", ONE_VALUE },
		{ "module", "FILE", "read what 'ethtool -m DEVICE raw on' wrote instead",
		  ONE_VALUE },
		{ "sysfs-root", "DIR", "where sysfs is mounted", ONE_VALUE },
		{ 0 },
	};

	return specs;
}

const struct command ports_command = {
	.name = "ports",
	.operands = "[DEVICE]...",
	.summary = "Show this host's ports and their counters",
	.examples = "warmwire ports\n"
		    "warmwire ports --ethtool saved.txt --driver mlx5_core\n",
	.options = options,
	.run = run,
};
