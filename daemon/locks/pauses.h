/*
 * Who has paused the host, and until when. They are kept in a small file of their own, so that a
 * job is not disturbed by a restart even while the store cannot be used.
 */
#pragma once

#include "common/json.h"
#include "common/list.h"
#include "common/text.h"
#include "daemon/loop/loop.h"
#include "daemon/loop/state_file.h"

#define HOLDER_SIZE 201
#define MAX_HOLDERS 1024

struct pause {
	char holder[HOLDER_SIZE];
	bool keep_warm;
	uint64_t since, until; /* wall clock, for people and for the next start */
	uint64_t deadline;     /* monotonic */
};

struct pauses {
	void (*changed)(struct pauses *pauses); /* set by the owner */

	struct text path;        /* empty without a state directory */
	struct state_file *file; /* NULL without one, or if it is another daemon's */
	LIST_OF(struct pause);
	struct timer timer;
};

/* A NULL or empty @directory keeps them in memory. Calls nothing. */
void pauses_init(struct pauses *pauses, const char *directory, bool foreign);
void pauses_free(struct pauses *pauses);

/* Replaces what that holder had. */
int pauses_add(struct pauses *pauses, const char *holder, bool keep_warm, uint64_t length,
	       struct error *error);

void pauses_remove(struct pauses *pauses, const char *holder);

/* Changes take effect at once, and are saved later. These are as for a struct state_file. */
uint64_t pauses_version(const struct pauses *pauses);
int pauses_check_saved(const struct pauses *pauses, uint64_t version, struct error *error);

bool pauses_stop_traffic(const struct pauses *pauses);

/* Whether a sweep that names @holder, or "", may run. -EPERM if not. */
int pauses_admit(const struct pauses *pauses, const char *holder, struct error *error);
