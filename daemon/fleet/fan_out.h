/* Asks hosts for their reports, side by side. It parses nothing. */
#pragma once

#include "daemon/fleet/host_call.h"

struct host_answer {
	char *host;
	enum host_reason reason;
	char *error;
	struct text body;          /* its report; of an older daemon its status; or empty */
	struct fan_out_call *call; /* while it is asked */
};

/* Starts zeroed, inside its owner. */
struct fan_out {
	LIST_OF(struct host_answer) answers;
	size_t next, under_way;
	char *route;
	uint64_t began;
	struct timer timer;
	void (*done)(struct fan_out *fan_out);
};

/* Calls @done within 6.5 s, and never from within. */
void fan_out_start(struct fan_out *fan_out, const struct names *hosts, const char *route,
		   void (*done)(struct fan_out *fan_out));
void fan_out_free(struct fan_out *fan_out);
