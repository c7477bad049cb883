/* Everything that was gathered around one trial. The judge and the record read nothing else. */
#pragma once

#include "common/tally.h"
#include "daemon/host/placement.h"

struct end_evidence {
	struct mark window;       /* between the end's two marks */
	struct tally run;         /* from the first message to the end of the drain */
	double busy[MAX_STREAMS]; /* of each stream's CPU in the window; NAN if unknown */
};

struct evidence {
	enum transport transport;
	struct settings settings;
	uint64_t batch; /* what the setting came to */
	struct seating seating;
	uint64_t started; /* wall clock */
	struct end_evidence end[ROLE_COUNT];
	struct error finding; /* the sender's explanation, if nothing arrived */
};

double evidence_seconds(const struct evidence *evidence, enum role role);

/* Of something that an end counted in its window. */
double evidence_per_second(const struct evidence *evidence, enum role role, enum count kind);

/* The share of the window that one thread spent moving messages. */
double evidence_useful(const struct evidence *evidence, enum role role, unsigned int stream);

/* Messages that were sent and never came. A reliable transport loses none. */
uint64_t evidence_lost(const struct evidence *evidence);
