/* One receiving end that runs here for a peer: takes its steps, and adds this host's evidence. */
#pragma once

#include "daemon/paths/end_port.h"

struct served_end {
	struct monitor *monitor;
	void (*answered)(struct served_end *served); /* a step is done, or the end has failed */

	struct path_config config;
	struct runner runner;
	bool running;       /* from locate to close */
	uint64_t began;     /* that run */
	enum op step;       /* in progress; OP_COUNT if none is */
	uint64_t stepped;   /* when the worker's last was done */
	json_object *reply; /* to that step, until it is reported */
	struct error fault; /* if not empty, the worker is gone */
	bool may_echo;      /* the fault may only be the sender's, seen from here */

	/* Of a trial. */
	bool timing;
	struct cputime first_mark;
	struct monitor_waiter waiter;
	uint64_t ordered;
	bool wants_settings; /* with that order */
};

/* Set the first three members before. */
void served_end_init(struct served_end *served, struct cores *cores);

/* Comes before a run's first step. */
void served_end_begin(struct served_end *served, const struct settings *settings,
		      const struct lease_request *request);

/* Fails if the step is out of turn. Never calls @answered from within. */
int served_end_step(struct served_end *served, enum op op, const struct lease_request *request,
		    struct error *error);

/* Adds the counts and, once, the reply to the last step; or the fault. */
void served_end_report(struct served_end *served, struct lease_answer *answer);

/* Ends the worker. The peer hears of @cause at its next request. */
void served_end_close(struct served_end *served, const char *cause);
