/* Keeps a regressed incident open for each path and peer that has standing regressions. */
#pragma once

#include "daemon/watch/incidents.h"

struct regressions {
	const struct config *config;
	struct store_thread *store;
	struct incidents *incidents;
	struct timer timer;
};

/* A result is shown only while this holds, since otherwise nothing could end its regression. */
bool config_can_measure(const struct config *config, const char *path, const char *transport,
			const char *peer);

bool regression_is_shown(const struct config *config, const struct standing_regression *cell);

/* Follows the store's copy by itself. */
void regressions_init(struct regressions *regressions, const struct config *config,
		      struct store_thread *store, struct incidents *incidents);

/* After the configuration has changed. */
void regressions_configure(struct regressions *regressions);

void regressions_stop(struct regressions *regressions);
