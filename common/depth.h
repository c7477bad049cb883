/* How many messages a flow has in flight, on a transport that counts them. */
#pragma once

#include "common/settings.h"

/* Both ends come to the same figure. */
unsigned int depth_of_flow(const struct settings *settings, bool payload_is_read,
			   unsigned int revision);

/* Whether they are gone before a thread that slept can post more, so that it must spin. */
bool depth_rules_out_sleep(enum transport transport, const struct settings *settings);
