/* Takes recordings through the store as the daemon does, on a clock that the caller moves. */
#pragma once

#include "daemon/store/store.h"
#include "watch/recording.h"

/* In 2027, where a block of each tier starts. */
#define SIMULATED_START (20820 * DAY)

struct simulated_path {
	char name[16];
	struct recording recording;
};

struct simulated_recorder {
	struct store store;
	LIST_OF(struct simulated_path) paths; /* p0, p1 and so on */
	uint64_t now, retention;
};

/* @directory is as for store_init(). */
void simulated_start(struct simulated_recorder *recorder, const char *directory, size_t paths);
void simulated_free(struct simulated_recorder *recorder);

/* Every path measures the same for so many seconds. It saves twice a minute, and expires once. */
void simulated_run(struct simulated_recorder *recorder, uint64_t duration,
		   const struct observation *observations);
void simulated_save(struct simulated_recorder *recorder);
void simulated_expire(struct simulated_recorder *recorder);

/* Of the path p0. */
void simulated_incident(struct simulated_recorder *recorder);
