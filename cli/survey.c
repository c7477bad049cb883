#include "cli/survey.h"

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

#define READ_PATIENCE (3 * SECOND)

static bool is_wanted(const struct survey *survey, const char *name)
{
	char copy[RDMA_NAME_SIZE];

	if (!text_copy_printable(copy, sizeof(copy), name))
		return false;
	for (size_t i = 0; i < survey->pattern_count; i++)
		if (!fnmatch(survey->patterns[i], name, 0))
			return true;
	return !survey->pattern_count && strcmp(name, "lo") != 0;
}

/* One device's reading, by a thread that can be left behind if the device hangs. */
struct errand {
	char sysfs[DIRECTORY_SIZE];
	bool modules;
	struct surveyed_port port;
	struct surveyed_rdma rdma;
};

static void *read_port(void *argument)
{
	struct errand *errand = argument;
	struct surveyed_port *found = &errand->port;
	struct port asked = found->port;
	struct error error;
	int rc;

	if (port_read(errand->sysfs, asked.device, &found->port, &error) < 0)
		found->trouble = error;
	if (errand->modules && found->port.hardware) {
		rc = port_read_module(&found->port, &found->module, &error);
		found->has_module = !rc;
		if (rc < 0 && rc != -ENOMEDIUM)
			found->trouble = error;
	}
	return NULL;
}

static void *read_rdma(void *argument)
{
	struct errand *errand = argument;
	struct rdma_memory memory = { 0 };

	rdma_read(errand->sysfs, &errand->rdma.port, &memory, &errand->rdma.trouble);
	text_free(&memory.avoided);
	return NULL;
}

static void run_errand(struct errand *errand, const char *sysfs, void *(*read)(void *))
{
	struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + READ_PATIENCE);
	struct errand *copy = must_calloc(1, sizeof(*copy));
	pthread_t thread;

	text_copy(errand->sysfs, sizeof(errand->sysfs), sysfs);
	*copy = *errand;
	if (!pthread_create(&thread, NULL, read, copy) &&
	    !pthread_timedjoin_np(thread, NULL, &deadline)) {
		*errand = *copy;
		free(copy);
		return;
	}
	error_format(&errand->port.trouble, "the device does not answer");
	errand->rdma.trouble = errand->port.trouble;
}

static void add_port(struct survey *survey, const char *sysfs, const char *netns, const char *name)
{
	struct errand errand = { .modules = survey->modules, .port.port.node = -1 };

	text_copy(errand.port.netns, sizeof(errand.port.netns), netns);
	text_copy(errand.port.port.device, sizeof(errand.port.port.device), name);
	run_errand(&errand, sysfs, read_port);
	survey->ports = array_grow(survey->ports, survey->port_count, sizeof(errand.port));
	survey->ports[survey->port_count++] = errand.port;
}

static bool has_rdma_port(const struct survey *survey, const struct rdma_port *port)
{
	for (size_t i = 0; i < survey->rdma_count; i++)
		if (!strcmp(survey->rdma[i].port.device, port->device) &&
		    survey->rdma[i].port.number == port->number)
			return true;
	return false;
}

static void add_rdma(struct survey *survey, const char *sysfs, const char *netns, const char *name)
{
	auto_names struct names numbers =
		file_list("[1-9]*", "%s/class/infiniband/%s/ports", sysfs, name);

	for (size_t i = 0; i < numbers.count; i++) {
		struct errand errand = { 0 };
		struct rdma_port *port = &errand.rdma.port;

		port->number = (unsigned int)strtoul(numbers.name[i], NULL, 10);
		text_copy(errand.rdma.netns, sizeof(errand.rdma.netns), netns);
		text_copy_printable(port->device, sizeof(port->device), name);
		if (has_rdma_port(survey, port) ||
		    !(is_wanted(survey, name) ||
		      (rdma_find_netdev(sysfs, name, port->number, port->netdev) &&
		       is_wanted(survey, port->netdev))))
			continue;
		run_errand(&errand, sysfs, read_rdma);
		survey->rdma = array_grow(survey->rdma, survey->rdma_count, sizeof(errand.rdma));
		survey->rdma[survey->rdma_count++] = errand.rdma;
	}
}

static void note_owners(struct survey *survey, const char *netns)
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
		json_put_string(survey->owners, key.data, device);
	}
	freeifaddrs(entries);
}

const char *survey_device_of(const struct survey *survey, const struct end_config *end)
{
	const char *scope = strchr(end->address, '%');
	auto_text struct text key = { 0 };

	if (*end->device || scope)
		return *end->device ? end->device : scope + 1;
	text_addf(&key, "%s/%s", end->netns, end->address);
	return json_get(survey->owners, key.data) ? json_get_string(survey->owners, key.data)
						  : NULL;
}

static void survey_namespace(struct survey *survey, const char *sysfs, const char *netns)
{
	auto_names struct names netdevs = file_list("*", "%s/class/net", sysfs);
	auto_names struct names rdma = file_list("*", "%s/class/infiniband", sysfs);

	note_owners(survey, netns);
	for (size_t i = 0; i < netdevs.count; i++)
		if (is_wanted(survey, netdevs.name[i]) &&
		    file_exists("%s/class/net/%s/ifindex", sysfs, netdevs.name[i]))
			add_port(survey, sysfs, netns, netdevs.name[i]);
	for (size_t i = 0; i < rdma.count; i++)
		add_rdma(survey, sysfs, netns, rdma.name[i]);
}

static void visit(struct survey *survey, const char *netns)
{
	auto_close int sysfs = -1;
	struct error not_permitted;
	char path[32];

	if (netns_enter(netns, &not_permitted) < 0)
		return;
	sysfs = netns_open_sysfs(&not_permitted);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", sysfs);
	survey_namespace(survey, path, netns);
}

void survey_take(struct survey *survey)
{
	auto_names struct names namespaces = file_list("*", NETNS_FOLDER);
	auto_close int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	struct stat own;

	survey->owners = json_new_object();
	survey_namespace(survey, survey->sysfs, "");
	if (!survey->everywhere || fstat(home, &own) < 0)
		return;
	for (size_t i = 0; i < namespaces.count; i++)
		if (netns_identity(namespaces.name[i]) != own.st_ino)
			visit(survey, namespaces.name[i]);
	setns(home, CLONE_NEWNET);
}

void survey_free(struct survey *survey)
{
	free(survey->ports);
	free(survey->rdma);
	json_unref(&survey->owners);
}

const struct surveyed_port *survey_find(const struct survey *survey, const char *netns,
					const char *device)
{
	for (size_t i = 0; i < survey->port_count; i++)
		if (!strcmp(survey->ports[i].netns, netns) &&
		    !strcmp(survey->ports[i].port.device, device))
			return &survey->ports[i];
	return NULL;
}

struct port_label survey_label(const struct surveyed_port *port)
{
	struct port_label label;

	snprintf(label.text, sizeof(label.text), "%s%s%s", port->netns, *port->netns ? "/" : "",
		 port->port.device);
	return label;
}
