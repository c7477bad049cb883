/* Round trips. The sender keeps the time at which it asked for each echo, so one clock suffices. */
#pragma once

#include "common/clock.h"
#include "common/tally.h"

#define ECHOES_OUTSTANDING 1024 /* for all of a thread's flows */
#define ECHO_PATIENCE (10 * SECOND)

struct echo {
	uint64_t sequence, asked;
};

/* One flow's. */
struct echoes {
	struct stream_score *score;
	uint64_t interval; /* NEVER for none; 0 in a ping-pong */
	uint64_t due;
	uint64_t spacing;  /* messages from one request to the next, unless they are slow to come */
	uint64_t earliest; /* the message that keeps that spacing */
	unsigned int oldest, outstanding, room;
	struct echo *ring;
};

/* Whether message @sequence should ask for one. Also gives up on those that are overdue. */
bool echoes_wanted(struct echoes *echoes, uint64_t sequence, uint64_t now);

/* Counts the open requests as unanswered; with @but_last, the newest stays open. */
void echoes_give_up(struct echoes *echoes, bool but_last);

void echoes_asked(struct echoes *echoes, uint64_t sequence, uint64_t now);

/* Returns the round trip, or 0 if nobody asked. Earlier requests still open count as unanswered. */
uint64_t echoes_answered(struct echoes *echoes, uint64_t sequence, uint64_t now);
