#include "host/topology.h"

#include <string.h>
#include <unistd.h>

#include "common/file.h"

#define CPUS "%s/devices/system/cpu"
#define LIST_SIZE 4096
#define MAX_CACHES 5

/* MIDR_EL1 without its variant and revision. */
#define MIDR_DESIGN 0xff0ffff0

/* Fast cores differ a little among themselves: 997 to 1024 on a GB10, whose slow ones have 731. */
#define SLOW_BELOW_PERCENT 85

static cpu_set_t read_set(const char *sysfs, const char *name)
{
	char list[LIST_SIZE];
	struct error ignored;
	cpu_set_t set;

	file_read_attribute(list, sizeof(list), "%s/%s", sysfs, name);
	if (cpuset_parse(list, &set, &ignored) < 0)
		CPU_ZERO(&set);
	return set;
}

static int read_cluster(const char *sysfs, int cpu)
{
	for (int index = MAX_CACHES - 1; index >= 0; index--) {
		long long first = file_read_number(-1, CPUS "/cpu%d/cache/index%d/shared_cpu_list",
						   sysfs, cpu, index);

		/* Without a level, the index will do: 0 and 1 are the two halves of the first. */
		if (first >= 0 && file_read_number(index, CPUS "/cpu%d/cache/index%d/level", sysfs,
						   cpu, index) >= 3)
			return (int)first;
	}
	return (int)file_read_number(0, CPUS "/cpu%d/topology/core_siblings_list", sysfs, cpu);
}

static uint64_t read_design(const char *sysfs, int cpu)
{
	char midr[32];

	file_read_attribute(midr, sizeof(midr), CPUS "/cpu%d/regs/identification/midr_el1", sysfs,
			    cpu);
	return strtoull(midr, NULL, 16) & MIDR_DESIGN;
}

static void read_nodes(struct topology *topology, const char *sysfs)
{
	cpu_set_t nodes = read_set(sysfs, "devices/system/node/online");

	for (int node = 0; node < CPU_SETSIZE; node++) {
		auto_text struct text name = { 0 };
		cpu_set_t members;

		if (!CPU_ISSET(node, &nodes))
			continue;
		text_addf(&name, "devices/system/node/node%d/cpulist", node);
		members = read_set(sysfs, text_string(&name));
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &members))
				topology->cpu[cpu].node = node;
	}
}

static void read_speeds(struct topology *topology, const char *sysfs)
{
	cpu_set_t atoms = read_set(sysfs, "devices/cpu_atom/cpus");
	long long capacity[CPU_SETSIZE] = { 0 }, highest = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &topology->online))
			capacity[cpu] = file_read_number(0, CPUS "/cpu%d/cpu_capacity", sysfs, cpu);
		highest = MAX(highest, capacity[cpu]);
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		struct cpu_facts *facts = &topology->cpu[cpu];

		facts->slow = CPU_ISSET(cpu, &atoms) ||
			      100 * capacity[cpu] < SLOW_BELOW_PERCENT * highest;
		facts->type = facts->type << 1 | facts->slow;
	}
}

void topology_read(struct topology *topology, const char *sysfs)
{
	cpu_set_t partitions = read_set(sysfs, "fs/cgroup/cpuset.cpus.isolated");

	memset(topology, 0, sizeof(*topology));
	topology->online = read_set(sysfs, "devices/system/cpu/online");
	if (!CPU_COUNT(&topology->online))
		cpuset_reachable(&topology->online);
	topology->isolated = read_set(sysfs, "devices/system/cpu/isolated");
	topology->tickless = read_set(sysfs, "devices/system/cpu/nohz_full");
	CPU_OR(&topology->isolated, &topology->isolated, &partitions);
	CPU_AND(&topology->isolated, &topology->isolated, &topology->online);

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		struct cpu_facts *facts = &topology->cpu[cpu];

		facts->node = NODE_UNKNOWN;
		if (!CPU_ISSET(cpu, &topology->online))
			continue;
		facts->core = (int)file_read_number(
			cpu, CPUS "/cpu%d/topology/thread_siblings_list", sysfs, cpu);
		facts->cluster = read_cluster(sysfs, cpu);
		facts->type = read_design(sysfs, cpu);
	}
	read_nodes(topology, sysfs);
	read_speeds(topology, sysfs);
}

int topology_node_of_device(const char *sysfs, const char *bus)
{
	if (!*bus || strchr(bus, '/'))
		return NODE_UNKNOWN;
	return (int)file_read_number(NODE_UNKNOWN, "%s/bus/pci/devices/%s/numa_node", sysfs, bus);
}
