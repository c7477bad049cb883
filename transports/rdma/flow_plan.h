/* The flow label and the source port of a RoCE flow, with no device at hand. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ROCE_PORT 4791

/* Never 0, for which a driver would make one up from the queue pairs' numbers. */
uint32_t flow_plan_label(unsigned int seed, unsigned int flow);

/* The UDP source port of RoCE v2 for such a label. */
uint16_t flow_plan_port(uint32_t label);

/* Whether @driver is known to use that port, in the kernel of @release. Nothing can be asked. */
bool flow_plan_is_followed(const char *driver, const char *release);
