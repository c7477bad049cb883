#include "cli/inventory.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "host/netns.h"
#include "host/ports/reader.h"

#define READ_TIMEOUT (3 * SECOND)

static bool is_wanted(const struct inventory *inventory, const char *name)
{
	char copy[RDMA_NAME_SIZE];

	if (!text_copy_printable(copy, sizeof(copy), name))
		return false;
	for (size_t i = 0; i < inventory->pattern_count; i++)
		if (!fnmatch(inventory->patterns[i], name, 0))
			return true;
	return !inventory->pattern_count && strcmp(name, "lo") != 0;
}

/* One device's reading, by a thread that can be left behind if the device hangs. */
struct device_read {
	char sysfs[DIRECTORY_SIZE], home[DIRECTORY_SIZE];
	bool modules;
	struct inventory_port port;
	struct inventory_rdma rdma;
};

static void *read_port(void *argument)
{
	struct device_read *job = argument;
	struct inventory_port *found = &job->port;
	struct port asked = found->port;
	struct error error;
	int rc;

	if (port_read(job->sysfs, asked.device, &found->port, &error) < 0)
		found->error = error;
	if (job->modules && found->port.hardware) {
		rc = port_read_module(&found->port, &found->module, &error);
		found->has_module = !rc;
		if (rc < 0 && rc != -ENOMEDIUM)
			found->error = error;
	}
	return NULL;
}

static void *read_rdma(void *argument)
{
	struct device_read *job = argument;
	struct rdma_memory memory = { 0 };

	rdma_read(job->sysfs, job->home, &job->rdma.port, &memory, &job->rdma.error);
	text_free(&memory.avoided);
	return NULL;
}

static void read_with_timeout(struct device_read *job, const char *sysfs, void *(*read)(void *))
{
	struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + READ_TIMEOUT);
	struct device_read *copy = must_calloc(1, sizeof(*copy));
	pthread_t thread;

	text_copy(job->sysfs, sizeof(job->sysfs), sysfs);
	*copy = *job;
	if (!pthread_create(&thread, NULL, read, copy) &&
	    !pthread_timedjoin_np(thread, NULL, &deadline)) {
		*job = *copy;
		free(copy);
		return;
	}
	error_format(&job->port.error, "the device does not answer");
	job->rdma.error = job->port.error;
}

static void add_port(struct inventory *inventory, const char *sysfs, const char *netns,
		     const char *name)
{
	struct device_read job = { .modules = inventory->modules, .port.port.node = -1 };

	text_copy(job.port.netns, sizeof(job.port.netns), netns);
	text_copy(job.port.port.device, sizeof(job.port.port.device), name);
	read_with_timeout(&job, sysfs, read_port);
	*list_append(&inventory->ports) = job.port;
}

static bool has_rdma_port(const struct inventory *inventory, const struct rdma_port *port)
{
	list_for_each(known, &inventory->rdma)
		if (!strcmp(known->port.device, port->device) && known->port.number == port->number)
			return true;
	return false;
}

static void add_rdma(struct inventory *inventory, const char *sysfs, const char *netns,
		     const char *name)
{
	auto_names struct names numbers =
		file_list("[1-9]*", "%s/class/infiniband/%s/ports", sysfs, name);

	for (size_t i = 0; i < numbers.count; i++) {
		struct device_read job = { 0 };
		struct rdma_port *port = &job.rdma.port;

		port->number = (unsigned int)strtoul(numbers.name[i], NULL, 10);
		text_copy(job.rdma.netns, sizeof(job.rdma.netns), netns);
		text_copy_printable(port->device, sizeof(port->device), name);
		if (has_rdma_port(inventory, port) ||
		    !(is_wanted(inventory, name) ||
		      (rdma_find_netdev(sysfs, name, port->number, port->netdev) &&
		       is_wanted(inventory, port->netdev))))
			continue;
		text_copy(job.home, sizeof(job.home), inventory->sysfs);
		read_with_timeout(&job, sysfs, read_rdma);
		*list_append(&inventory->rdma) = job.rdma;
	}
}

static void note_owners(struct inventory *inventory, const char *netns)
{
	struct ifaddrs *entries;

	if (getifaddrs(&entries) < 0)
		return;
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
		auto_text struct text key = { 0 };
		union address address;
		char device[IF_NAMESIZE];

		if (!address_of_entry(entry, &address, device))
			continue;
		text_addf(&key, "%s/%s", netns, address_format(&address).text);
		pairs_set(&inventory->owners, key.data, device);
	}
	freeifaddrs(entries);
}

const char *inventory_device_of(const struct inventory *inventory, const struct end_config *end)
{
	const char *scope = strchr(end->address, '%');
	auto_text struct text key = { 0 };

	if (*end->device || scope)
		return *end->device ? end->device : scope + 1;
	text_addf(&key, "%s/%s", end->netns, end->address);
	return pairs_get(&inventory->owners, key.data);
}

static void read_namespace(struct inventory *inventory, const char *sysfs, const char *netns)
{
	auto_names struct names netdevs = file_list("*", "%s/class/net", sysfs);
	auto_names struct names rdma = file_list("*", "%s/class/infiniband", sysfs);

	note_owners(inventory, netns);
	for (size_t i = 0; i < netdevs.count; i++)
		if (is_wanted(inventory, netdevs.name[i]) &&
		    file_exists("%s/class/net/%s/ifindex", sysfs, netdevs.name[i]))
			add_port(inventory, sysfs, netns, netdevs.name[i]);
	for (size_t i = 0; i < rdma.count; i++)
		add_rdma(inventory, sysfs, netns, rdma.name[i]);
}

static void visit(struct inventory *inventory, const char *netns)
{
	auto_close int sysfs = -1;
	struct error not_permitted;
	char path[32];

	if (netns_enter(netns, &not_permitted) < 0)
		return;
	sysfs = netns_open_sysfs(&not_permitted);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", sysfs);
	read_namespace(inventory, path, netns);
}

void inventory_read(struct inventory *inventory)
{
	auto_names struct names namespaces = file_list("*", NETNS_FOLDER);
	auto_close int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	struct stat own;

	read_namespace(inventory, inventory->sysfs, "");
	if (!inventory->everywhere || fstat(home, &own) < 0)
		return;
	for (size_t i = 0; i < namespaces.count; i++)
		if (netns_identity(namespaces.name[i]) != own.st_ino)
			visit(inventory, namespaces.name[i]);
	setns(home, CLONE_NEWNET);
}

void inventory_free(struct inventory *inventory)
{
	free(inventory->ports.item);
	free(inventory->rdma.item);
	pairs_free(&inventory->owners);
}

const struct inventory_port *inventory_find(const struct inventory *inventory, const char *netns,
					    const char *device)
{
	list_for_each(found, &inventory->ports)
		if (!strcmp(found->netns, netns) && !strcmp(found->port.device, device))
			return found;
	return NULL;
}

struct port_label device_label(const char *netns, const char *device)
{
	struct port_label label;

	snprintf(label.text, sizeof(label.text), "%s%s%s", netns, *netns ? "/" : "", device);
	return label;
}

struct port_label inventory_label(const struct inventory_port *port)
{
	return device_label(port->netns, port->port.device);
}
