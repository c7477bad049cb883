/* What follows for a flow's queue pair from the settings alone, with no device at hand. */
#pragma once

#include "common/settings.h"

#define ROCE_PORT 4791

/* Both ends come to the same figure: the messages in flight on each flow. */
unsigned int flow_plan_depth(const struct settings *settings, bool payload_is_read,
			     unsigned int revision);

/* Never 0, for which a driver would make one up from the queue pairs' numbers. */
uint32_t flow_plan_label(unsigned int seed, unsigned int flow);

/* The UDP source port of RoCE v2 for such a label. */
uint16_t flow_plan_port(uint32_t label);

/* Whether @driver is known to use that port, in the kernel of @release. Nothing can be asked. */
bool flow_plan_is_followed(const char *driver, const char *release);
