/* What "warmwire check" decides, as a pure function. */
#pragma once

#include "client/status.h"

/* As Nagios numbers them. */
enum health_level { HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL, HEALTH_UNKNOWN };

struct health_finding {
	enum health_level level;
	char message[ERROR_MESSAGE_SIZE];
};

/* Starts zeroed, but for @now. */
struct health {
	uint64_t now; /* of the wall clock */
	enum health_level level;
	LIST_OF(struct health_finding) findings; /* the worst first */
};

/* What counts here of /api/v1/regressions. */
struct open_regression {
	char *path, *peer, *cell, *sweep, *first_sweep;
	bool imported;
	struct regression_summary {
		char *summary;
	} comparison;
};

struct open_regressions {
	LIST_OF(struct open_regression) all;
	const char *error; /* why they are unknown, or NULL */
};

/* @subject may be NULL. Adds nothing if @what is NULL, or if it has been said. */
void health_add(struct health *health, enum health_level level, const char *subject,
		const char *what);

void health_judge(struct health *health, const struct daemon_status *status,
		  const struct open_regressions *regressions);
