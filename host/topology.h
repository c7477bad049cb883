/* The host's CPUs, as sysfs describes them. */
#pragma once

#include "common/cpulist.h"

#define NODE_UNKNOWN (-1)

/* A core and a cluster are each known by their lowest CPU. */
struct cpu_facts {
	int core;
	int cluster; /* the CPUs that share a last-level cache, or else a package */
	int node;
	uint64_t type; /* equal for cores of one design */
	bool slow;     /* of a design that is not the host's fastest */
};

struct topology {
	cpu_set_t online;
	cpu_set_t isolated; /* by isolcpus, or by an isolated cpuset partition */
	cpu_set_t tickless; /* by nohz_full */
	struct cpu_facts cpu[CPU_SETSIZE];
};

/* What sysfs does not tell is taken to be uniform. */
void topology_read(struct topology *topology, const char *sysfs);

/* The memory node of the device at a PCI address. */
int topology_node_of_device(const char *sysfs, const char *bus);
