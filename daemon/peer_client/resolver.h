/*
 * Looks up the names of peers. getaddrinfo() can hang and cannot be cancelled, so each call has a
 * thread: at most one for a name, and MAX_LOOKUPS in all. Other names wait their turn.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/loop/loop.h"

#define MAX_LOOKUPS 16

struct lookup;

/* @rc is 0, -ENOENT or -ETIMEDOUT. This may free the lookup. */
typedef void lookup_fn(struct lookup *lookup, int rc);

/* Starts zeroed, inside its owner. */
struct lookup {
	struct host_entry *entry;
	lookup_fn *done; /* NULL unless it waits */
	struct timer timer;
	LIST_ENTRY(lookup) link;
};

/*
 * Never calls @done from within. While the name server is slow or failing, a name keeps the
 * addresses that it had.
 */
void lookup_start(struct lookup *lookup, const char *name, lookup_fn *done);
void lookup_cancel(struct lookup *lookup);

/* The latest that its name had, as "10.0.0.1,[fd00::1]". NULL if there are none. */
const char *lookup_addresses(const struct lookup *lookup);

/* Once all lookups are cancelled. Threads that hang are left behind. */
void resolver_stop(void);
