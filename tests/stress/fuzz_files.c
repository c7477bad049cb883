/* What is read from files by name: a list of hosts, and the kernel's tables of cgroups and ports.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/host_list.h"
#include "host/cgroup.h"
#include "tests/stress/fuzz.h"

/* Into the working directory, which fuzz.py has made for the run. */
static void put_file(const char *name, const char *content, size_t length)
{
	FILE *file;

	/* ext4 would write a truncated file to the disk at once. */
	unlink(name);
	file = must(fopen(name, "we"));
	fwrite(content, 1, length, file);
	fclose(file);
}

void fuzz_hosts(struct text *input)
{
	struct host_list list = { 0 };
	struct error error;

	put_file("hosts", input->data, input->length);
	if (!host_list_read(&(struct host_origin){ .file = "hosts" }, &list, &error)) {
		assert(list.hosts.count && list.hosts.count <= MAX_HOSTS);
		for (size_t i = 0; i < list.hosts.count; i++)
			assert(!host_check(list.hosts.name[i], &error));
	}
	names_free(&list.hosts);
}

static void read_as_cgroup(const struct text *input)
{
	static const char *const names[] = { "self/cgroup", "self/mountinfo", "cpu.max",
					     "cpu.stat" };
	struct cgroup cgroup;

	mkdir("self", 0700);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		put_file(names[i], input->data, input->length);
	cgroup_find(&cgroup, ".");
	assert(cgroup_read_quota(&(struct cgroup){ ".", 1 }).cpus >= 0);
}

static void read_as_ports(char *reserved)
{
	const char *range = strsep(&reserved, "\n");
	struct port_plan plan;
	unsigned int tries = 0;

	port_plan_init(&plan, 1, range, or_empty(reserved));
	for (unsigned int flow = 0; flow < 4; flow++) {
		uint16_t port = port_plan_next(&plan, flow, &tries);

		assert(!port || (port >= plan.first && port - plan.first < plan.count));
	}
	free(plan.reserved);
}

void fuzz_tables(struct text *input)
{
	read_as_cgroup(input);
	read_as_ports(input->data);
}
