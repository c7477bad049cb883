#include "transports/flow_ports.h"

#include "common/file.h"

#define SYSCTLS "/proc/sys/net/ipv4/"

/* The kernel's default. */
#define FIRST_PORT 32768
#define LAST_PORT 60999

/* A prime above MAX_FLOWS: a flow that gives way takes no other's port, and in time tries all. */
#define STRIDE 1031

#define LONGEST_LIST 4096

static bool is_listed(unsigned int port, const char *list)
{
	for (char *end; *list; list = end + (*end != '\0')) {
		unsigned long first = strtoul(list, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		if (port >= first && port <= last)
			return true;
	}
	return false;
}

void port_plan_init(struct port_plan *plan, unsigned int seed, const char *range,
		    const char *reserved)
{
	char *end;
	unsigned long first = strtoul(range, &end, 10), last = strtoul(end, NULL, 10);

	if (!first || last < first || last > UINT16_MAX) {
		first = FIRST_PORT;
		last = LAST_PORT;
	}
	*plan = (struct port_plan){ .seed = seed,
				    .first = (unsigned int)first,
				    .count = (unsigned int)(last - first + 1),
				    .reserved = must_strdup(reserved) };
}

void port_plan_read(struct port_plan *plan, unsigned int seed)
{
	auto_free char *reserved = must_reserve(LONGEST_LIST, 1);
	char range[32];

	if (!file_read_attribute(range, sizeof(range), SYSCTLS "ip_local_port_range"))
		*range = '\0';
	if (!file_read_attribute(reserved, LONGEST_LIST, SYSCTLS "ip_local_reserved_ports"))
		*reserved = '\0';
	port_plan_init(plan, seed, range, reserved);
}

uint16_t port_plan_next(const struct port_plan *plan, unsigned int flow, unsigned int *tries)
{
	uint64_t stride = plan->count % STRIDE ? STRIDE : 1;

	while (*tries < plan->count) {
		uint64_t place = (uint64_t)plan->seed + flow + stride * (*tries)++;
		unsigned int port = plan->first + (unsigned int)(place % plan->count);

		if (!is_listed(port, plan->reserved))
			return (uint16_t)port;
	}
	return 0;
}
