/* Device interrupts by CPU, from /proc/interrupts. */
#pragma once

#include "common/cpulist.h"

struct interrupt {
	unsigned int number;
	const char *name;
	uint64_t count; /* on the CPUs asked about */
};

/* Where an interrupt is delivered now; false if that is unknown. */
bool interrupt_cpus(const char *procfs, unsigned int number, cpu_set_t *cpus);

/* Changes @text. Rows that are no device's, and those with a count of 0, are passed over. */
void interrupts_for_each(char *text, const cpu_set_t *cpus,
			 void (*visit)(const struct interrupt *interrupt, void *context),
			 void *context);
