#include "cli/survey.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/host/netns.h"
#include "daemon/ports/reader.h"

static bool is_wanted(const struct survey *survey, const char *name)
{
	char copy[RDMA_NAME_SIZE];

	if (!text_copy(copy, sizeof(copy), name) || text_make_printable(copy))
		return false;
	for (size_t i = 0; i < survey->pattern_count; i++)
		if (!fnmatch(survey->patterns[i], name, 0))
			return true;
	return !survey->pattern_count && strcmp(name, "lo") != 0;
}

static void add_port(struct survey *survey, const char *sysfs, const char *netns, const char *name)
{
	struct surveyed_port found = { 0 };
	struct error error;
	int rc;

	text_copy(found.netns, sizeof(found.netns), netns);
	if (port_read(sysfs, name, &found.port, &error) < 0)
		found.trouble = error;
	if (survey->modules && found.port.hardware) {
		rc = port_read_module(&found.port, &found.module, &error);
		found.has_module = !rc;
		if (rc < 0 && rc != -ENOMEDIUM)
			found.trouble = error;
	}
	survey->ports = array_grow(survey->ports, survey->port_count, sizeof(found));
	survey->ports[survey->port_count++] = found;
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
		struct surveyed_rdma found = { .port.number = (unsigned int)strtoul(numbers.name[i],
										    NULL, 10) };
		struct rdma_memory memory = { 0 };

		text_copy(found.netns, sizeof(found.netns), netns);
		text_copy(found.port.device, sizeof(found.port.device), name);
		text_make_printable(found.port.device);
		if (has_rdma_port(survey, &found.port) ||
		    !(is_wanted(survey, name) ||
		      (rdma_find_netdev(sysfs, name, found.port.number, found.port.netdev) &&
		       is_wanted(survey, found.port.netdev))))
			continue;
		rdma_read(sysfs, &found.port, &memory, &found.trouble);
		text_free(&memory.avoided);
		survey->rdma = array_grow(survey->rdma, survey->rdma_count, sizeof(found));
		survey->rdma[survey->rdma_count++] = found;
	}
}

static void survey_namespace(struct survey *survey, const char *sysfs, const char *netns)
{
	auto_names struct names netdevs = file_list("*", "%s/class/net", sysfs);
	auto_names struct names rdma = file_list("*", "%s/class/infiniband", sysfs);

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
