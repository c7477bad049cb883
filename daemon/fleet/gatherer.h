/*
 * Answers for the fleet. In a round it asks every host once, and has the faults found. Whoever
 * wants an answer meanwhile shares that round, and a few seconds pass before the next.
 */
#pragma once

#include "daemon/fleet/findings.h"

struct round;

struct gatherer {
	const struct reporter *reporter;
	struct job_thread *background;
	struct round *last, *current, *next; /* any may be NULL */
	struct timer timer;

	/* Optional: a round has ended. */
	void (*ended)(void *context, const void *round);
	void *context;
};

/* The hosts of [fleet] and this one; or, if it has none, this one and the peers of its paths. */
void gatherer_list_hosts(const struct gatherer *gatherer, struct names *hosts);

/*
 * The last findings, if they are too recent for another round and have the faults since @since,
 * which is NEVER for the open ones. Otherwise NULL.
 */
const struct findings *gatherer_recent(const struct gatherer *gatherer, uint64_t since);

/* Returns the round that will have them, as ended() will name it. */
const void *gatherer_want(struct gatherer *gatherer, uint64_t since);

/* Never waits: if too little is known, it wants a round, and @own is pending. */
void gatherer_select(struct gatherer *gatherer, const char *host, struct own_faults *own);

/* Before the job threads stop. */
void gatherer_free(struct gatherer *gatherer);
