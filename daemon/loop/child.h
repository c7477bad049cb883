/*
 * A process of ours, started through the launcher, and the conversation with it. Every request has
 * a deadline, so a child that is frozen fails just as one that is dead.
 */
#pragma once

#include <sys/types.h>

#include "common/failure.h"
#include "common/protocol.h"

struct child;

/*
 * Either may end the child, unless it is an end of a shared worker. After a failure, neither is
 * called again.
 */
struct child_listener {
	void (*replied)(struct child_listener *listener, enum op op, json_object *reply);
	void (*failed)(struct child_listener *listener, enum failure_kind kind, const char *cause);
};

/* *@board becomes @size bytes of memory that the two share. It is the caller's to unmap, if set. */
struct child *child_start(const char *program, const char *netns, void **board, size_t size,
			  struct child_listener *listener, struct error *error);

/* A shared worker, which is asked nothing itself. If it fails, all its ends do first. */
struct child *child_start_shared(const char *program, const char *netns,
				 struct child_listener *listener, struct error *error);

/*
 * An end in a shared worker, which is used as any child. Ending it ends only its threads, unless
 * they hang: then @worker fails.
 */
struct child *child_add_end(struct child *worker, void **board, size_t size,
			    struct child_listener *listener, struct error *error);
unsigned int child_count_ends(const struct child *worker); /* without those that were ended */
bool child_takes_ends(const struct child *worker);

/* Whether its namespace has been deleted or replaced. It keeps the old one alive, and in use. */
bool child_is_stranded(const struct child *child);

/* Takes over @request, which may be NULL. Replies come in order. */
void child_ask(struct child *child, enum op op, json_object *request);

pid_t child_pid(const struct child *child);

/* Kills it. It is reaped later, and may hold its ports until then. Takes NULL. */
void child_end(struct child *child);

pid_t children_one_dying(void); /* 0 if there is none */

/* At exit: waits a moment for those that were ended. */
void children_reap(void);
