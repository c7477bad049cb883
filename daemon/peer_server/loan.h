/* One receiving end that runs here for a peer: takes its steps, and adds this host's evidence. */
#pragma once

#include "daemon/paths/end_port.h"

struct loan {
	struct monitor *monitor;
	void (*answered)(struct loan *loan); /* a step is done, or the end has failed */

	struct path_config config;
	struct runner runner;
	bool running;     /* from locate to close */
	uint64_t began;   /* that run */
	enum op step;     /* in progress; OP_COUNT if none is */
	uint64_t stepped; /* when the worker's last was done */
	json_object *reply;
	struct error fault; /* if not empty, the worker is gone */
	bool may_echo;      /* the fault may only be the sender's, seen from here */

	/* Of a trial. */
	bool timing;
	struct cputime first_mark;
	struct customer customer;
	uint64_t ordered;
};

/* Set the first three members before. */
void loan_init(struct loan *loan, struct cores *cores);

/* Comes before a run's first step. */
void loan_begin(struct loan *loan, const struct settings *settings, json_object *request);

/* Fails if the step is out of turn. Never calls @answered from within. */
int loan_step(struct loan *loan, enum op op, json_object *request, struct error *error);

/* Adds the counts and, once, the reply to the last step; or the fault. */
void loan_report(struct loan *loan, json_object *news);

/* Ends the worker. The peer hears of @cause at its next request. */
void loan_end(struct loan *loan, const char *cause);
