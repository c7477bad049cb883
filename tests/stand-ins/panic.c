/* A driver for EAL to load, which makes DPDK abort as it does on a fault that it cannot handle. */
#include <rte_debug.h>

static __attribute__((constructor)) void panic_at_once(void)
{
	rte_panic("the test asked for it\n");
}
