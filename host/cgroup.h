/* The CPU quota that cgroups put on this process: a container's limit, or systemd's CPUQuota=. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* Where this process is in the hierarchy that has the CPU controller, of version 1 or 2. */
struct cgroup {
	char folder[PATH_MAX]; /* empty if that is not mounted here */
	size_t top;            /* how much of it is the mount point; what is above cannot be seen */
};

struct cpu_quota {
	double cpus;        /* the lowest that can be seen; 0 if there is none */
	uint64_t throttled; /* nanoseconds so far, added up over all CPUs */
};

void cgroup_find(struct cgroup *cgroup, const char *procfs);
struct cpu_quota cgroup_read_quota(const struct cgroup *cgroup);
