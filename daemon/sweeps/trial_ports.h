/* What a sweep records of the ports that its trials use. Settings are read once for each sweep. */
#pragma once

#include "daemon/sweeps/trial_path.h"

/* With each order for readings. It sets member->wants_settings, which a peer is to be told. */
void trial_ports_order_settings(struct trial_path *member, struct monitor *monitor,
				struct host_facts *host);

/* Once the readings are in the evidence. */
void trial_ports_note(const struct trial_path *member, const struct monitor *monitor,
		      struct host_facts *host);
