/*
 * NVML comes with the driver and its header with only some toolkits, so the little that is needed
 * of it is declared here, and looked up at run time. Every call returns 0 for success.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "gpu/internal.h"

#define MOST_PROCESSES 256

enum { CLOCK_OF_CORES = 1, CLOCK_OF_MEMORY = 2 };

struct process {
	unsigned int pid;
	unsigned long long memory;
	unsigned int gpu_instance, compute_instance;
};

static void *gpu;
static int (*get_driver)(char *version, unsigned int size);
static int (*get_clock)(void *gpu, int clock, unsigned int *mhz);
static int (*get_reasons)(void *gpu, unsigned long long *reasons);
static int (*get_processes)(void *gpu, unsigned int *count, struct process *processes);

void nvml_open(const char *bus)
{
	void *library = gpu ? NULL : dlopen("libnvidia-ml.so.1", RTLD_NOW);
	int (*start)(void), (*find)(const char *bus, void **gpu);

	if (!library)
		return;
	start = dlsym(library, "nvmlInit_v2");
	find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
	if (!start || !find || start() || find(bus, &gpu))
		gpu = NULL;
	get_driver = dlsym(library, "nvmlSystemGetDriverVersion");
	get_clock = dlsym(library, "nvmlDeviceGetClockInfo");
	/* The entries of _v3 are 8 bytes longer in the first R535 drivers, and only in those. */
	get_processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
	get_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksEventReasons");
	if (!get_reasons)
		get_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksThrottleReasons");
}

/* Being idle, or held at clocks that someone chose, is no throttling. */
static const char *throttle(void)
{
	static const struct {
		unsigned long long bits;
		const char *cause;
	} causes[] = {
		{ 0x20 | 0x40, "temperature" },
		{ 0x04 | 0x80, "power" },
		{ 0x08, "hardware" },
	};
	unsigned long long reasons = 0;

	if (!get_reasons || get_reasons(gpu, &reasons))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (reasons & causes[i].bits)
			return causes[i].cause;
	return NULL;
}

/* Another worker of our daemon, which rests or is the other end. */
static bool is_sibling(unsigned int pid)
{
	char path[32], line[256];
	long parent = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%u/status", pid);
	status = fopen(path, "re");
	if (!status)
		return false;
	while (!parent && fgets(line, sizeof(line), status))
		if (!strncmp(line, "PPid:", strlen("PPid:")))
			parent = strtol(line + strlen("PPid:"), NULL, 10);
	fclose(status);
	return parent == getppid();
}

/* In a container the ids are the host's. If ours is not among them, none can be told apart. */
static int count_others(void)
{
	struct process processes[MOST_PROCESSES];
	unsigned int count = MOST_PROCESSES;
	bool found_self = false;
	int others = 0;

	if (!get_processes || get_processes(gpu, &count, processes))
		return -1;
	for (unsigned int i = 0; i < count; i++) {
		found_self |= processes[i].pid == (unsigned int)getpid();
		others += !is_sibling(processes[i].pid);
	}
	return found_self ? others : (count == 1 ? 0 : -1);
}

bool nvml_observe(struct gpu_condition *condition)
{
	if (!gpu)
		return false;
	*condition = (struct gpu_condition){ .throttled_by = throttle(), .others = count_others() };
	if (get_driver)
		get_driver(condition->driver, sizeof(condition->driver));
	if (get_clock) {
		get_clock(gpu, CLOCK_OF_CORES, &condition->clock_mhz);
		get_clock(gpu, CLOCK_OF_MEMORY, &condition->memory_clock_mhz);
	}
	return true;
}
