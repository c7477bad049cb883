/* The doctor's checks of CPUs, memory and the kernel's settings. */
#include <string.h>
#include <sys/resource.h>

#include "cli/doctor.h"
#include "host/facts.h"
#include "host/interrupts.h"

#define ENOUGH_LOCKED GIB
#define ENOUGH_HUGE GIB
#define ENOUGH_BUFFER (32 * MIB)
#define LARGEST_TABLE (64 * MIB)
#define INTERRUPTS_NAMED 4

struct cpu_text {
	char text[160];
};

static struct cpu_text spell(const cpu_set_t *cpus)
{
	auto_text struct text list = { 0 };
	struct cpu_text result;

	cpuset_format(cpus, &list);
	text_copy(result.text, sizeof(result.text), text_string(&list));
	return result;
}

/* The CPUs of @from that are not in @other; false if there are none. */
static bool outside(const cpu_set_t *from, const cpu_set_t *other, cpu_set_t *rest)
{
	*rest = *from;
	cpuset_subtract(rest, other);
	return CPU_COUNT(rest);
}

void check_isolation(struct doctor *doctor)
{
	const struct topology *topology = &doctor->topology;
	cpu_set_t rest;

	if (outside(&doctor->pinned, &topology->online, &rest)) {
		report(doctor, LEVEL_WARNING, "the config names CPUs that are not online: %s",
		       spell(&rest).text);
		remedy(doctor, "choose among %s", spell(&topology->online).text);
	} else if (outside(&doctor->pinned, &topology->isolated, &rest)) {
		report(doctor, LEVEL_WARNING, "other tasks may run on CPUs %s", spell(&rest).text);
		remedy(doctor, "boot with isolcpus=%s", spell(&doctor->pinned).text);
	} else if (!CPU_COUNT(&doctor->pinned)) {
		report(doctor, LEVEL_WARNING,
		       "no CPU is isolated, so any task can disturb a trial");
		remedy(doctor,
		       "boot with isolcpus=LIST: two physical cores for each stream, near the NIC");
	} else if (outside(&doctor->pinned, &topology->tickless, &rest)) {
		report(doctor, LEVEL_NOTE, "CPUs %s are isolated, but the timer still ticks there",
		       spell(&rest).text);
		remedy(doctor, "for the steadiest round trips, boot with nohz_full=%s",
		       spell(&doctor->pinned).text);
	}
}

void check_governor(struct doctor *doctor)
{
	const cpu_set_t *cpus =
		CPU_COUNT(&doctor->pinned) ? &doctor->pinned : &doctor->topology.online;
	char governor[32], found[32] = "";
	cpu_set_t thrifty = { 0 };

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, cpus) ||
		    !host_governor(doctor->config->sysfs_root, cpu, governor, sizeof(governor)) ||
		    !strcmp(governor, "performance"))
			continue;
		CPU_SET(cpu, &thrifty);
		text_copy(found, sizeof(found), governor);
	}
	if (!*found)
		return;
	report(doctor, LEVEL_WARNING, "CPUs %s have the governor %s", spell(&thrifty).text, found);
	remedy(doctor, "cpupower -c %s frequency-set -g performance", spell(&thrifty).text);
}

struct intruders {
	const struct doctor *doctor;
	unsigned int count;
	struct text names;
};

/* A count may be from before the interrupt was moved away. */
static void note_interrupt(const struct interrupt *interrupt, void *context)
{
	struct intruders *intruders = context;
	cpu_set_t now;

	if (interrupt_cpus(intruders->doctor->config->procfs_root, interrupt->number, &now)) {
		CPU_AND(&now, &now, &intruders->doctor->pinned);
		if (!CPU_COUNT(&now))
			return;
	}
	if (intruders->count++ < INTERRUPTS_NAMED)
		text_addf(&intruders->names, "%s%u (%.60s)", intruders->names.length ? ", " : "",
			  interrupt->number, interrupt->name);
}

void check_interrupts(struct doctor *doctor)
{
	auto_text struct text path = { 0 }, table = { 0 };
	struct intruders intruders = { .doctor = doctor };
	struct error error;
	cpu_set_t others;

	text_addf(&path, "%s/interrupts", doctor->config->procfs_root);
	if (file_read(path.data, LARGEST_TABLE, &table, &error) < 0) {
		report(doctor, LEVEL_NOTE, "%s", error.message);
		remedy(doctor, "run this where procfs is whole");
		return;
	}
	interrupts_for_each(table.data, &doctor->pinned, note_interrupt, &intruders);
	if (intruders.count) {
		outside(&doctor->topology.online, &doctor->pinned, &others);
		report(doctor, LEVEL_WARNING, "interrupts land on CPUs %s: %s%s",
		       spell(&doctor->pinned).text, intruders.names.data,
		       intruders.count > INTERRUPTS_NAMED ? " and more" : "");
		remedy(doctor,
		       "write %s to /proc/irq/N/smp_affinity_list for each, or boot with "
		       "irqaffinity=%s; set IRQBALANCE_BANNED_CPULIST=%s",
		       spell(&others).text, spell(&others).text, spell(&doctor->pinned).text);
	}
	text_free(&intruders.names);
}

void check_memlock(struct doctor *doctor)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur >= ENOUGH_LOCKED)
		return;
	report(doctor, doctor->inventory.rdma.count ? LEVEL_WARNING : LEVEL_NOTE,
	       "what is started from here may lock only %s, too little for RDMA",
	       units_approximate((double)limit.rlim_cur, "B").text);
	remedy(doctor, "ulimit -l unlimited; for a service, LimitMEMLOCK=infinity, since systemd "
		       "disregards limits.conf");
}

/* vm.nr_hugepages counts pages of the default size, which may be 512 MiB or 1 GiB. */
static void advise_huge_pages(struct doctor *doctor)
{
	static const char key[] = "Hugepagesize:";
	auto_text struct text path = { 0 }, table = { 0 };
	const char *line = NULL;
	struct error ignored;
	uint64_t size;

	text_addf(&path, "%s/meminfo", doctor->config->procfs_root);
	if (!file_read(path.data, MIB, &table, &ignored))
		line = strstr(text_string(&table), key);
	size = line ? KIB * strtoull(line + strlen(key), NULL, 10) : 0;
	if (size)
		remedy(doctor, "sysctl vm.nr_hugepages=%ju", (uintmax_t)howmany(ENOUGH_HUGE, size));
	else
		remedy(doctor, "set vm.nr_hugepages to as many as make 1 GiB");
}

void check_huge_pages(struct doctor *doctor)
{
	const char *sysfs = doctor->config->sysfs_root;
	auto_names struct names sizes = file_list("hugepages-*", "%s/kernel/mm/hugepages", sysfs);
	long long available = 0;
	char transparent[64];

	for (size_t i = 0; i < sizes.count; i++)
		available += file_read_number(0, "%s/kernel/mm/hugepages/%s/free_hugepages", sysfs,
					      sizes.name[i]);
	if (!available) {
		report(doctor, LEVEL_NOTE, "none is reserved and free, which matters only to DPDK");
		advise_huge_pages(doctor);
	}
	file_read_attribute(transparent, sizeof(transparent),
			    "%s/kernel/mm/transparent_hugepage/enabled", sysfs);
	if (strstr(transparent, "[never]")) {
		report(doctor, LEVEL_NOTE,
		       "transparent ones are off, which slows trials at full rate");
		remedy(doctor, "write madvise to /sys/kernel/mm/transparent_hugepage/enabled");
	}
}

static void check_tcp_buffer(struct doctor *doctor, const char *name)
{
	char limits[96];
	const char *most;

	file_read_attribute(limits, sizeof(limits), "%s/sys/net/ipv4/%s",
			    doctor->config->procfs_root, name);
	most = strrchr(limits, '\t');
	if (!most || strtoull(most, NULL, 10) >= ENOUGH_BUFFER)
		return;
	report(doctor, LEVEL_NOTE,
	       "net.ipv4.%s ends at %s, which can limit one stream on a fast link", name, most + 1);
	remedy(doctor, "sysctl net.ipv4.%s='4096 131072 %ju', in each namespace", name,
	       (uintmax_t)ENOUGH_BUFFER);
}

void check_socket_buffers(struct doctor *doctor)
{
	long long most =
		file_read_number(-1, "%s/sys/net/core/rmem_max", doctor->config->procfs_root);
	bool fast = false;

	if (most >= 0 && (uint64_t)most < ENOUGH_BUFFER) {
		report(doctor, LEVEL_WARNING,
		       "net.core.rmem_max is %lld, so a daemon without CAP_NET_ADMIN "
		       "may itself lose datagrams",
		       most);
		remedy(doctor, "sysctl net.core.rmem_max=%ju, or run it as the service",
		       (uintmax_t)ENOUGH_BUFFER);
	}
	list_for_each(found, &doctor->inventory.ports)
		fast |= found->port.speed >= FAST_LINK;
	if (fast) {
		check_tcp_buffer(doctor, "tcp_rmem");
		check_tcp_buffer(doctor, "tcp_wmem");
	}
}
