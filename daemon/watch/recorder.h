/* Keeps the series of each path, port and pinned core, and has the store save them. */
#pragma once

#include "common/file.h"
#include "daemon/store/store_thread.h"
#include "watch/incident.h"
#include "watch/resample.h"

struct recorder;
struct track;

struct recorder *recorder_start(struct store_thread *store);

/* Queues the last save. Free it only once the store's thread has stopped. */
void recorder_stop(struct recorder *recorder);
void recorder_free(struct recorder *recorder);

/* At once, or two seconds after the last save. Unasked, it saves twice a minute. */
void recorder_save_soon(struct recorder *recorder);

/* What a closed track has recorded is still saved. */
struct track *recorder_open(struct recorder *recorder, const struct timeseries_key *key);
struct track *recorder_open_path(struct recorder *recorder, const struct subject *path);
void track_close(struct track *track);

/* Times are monotonic. @observations has one for each measure of the track's kind. */
void track_add(struct track *track, uint64_t from, uint64_t to,
	       const struct observation *observations);

/* Its strings are those of @subject. */
struct timeseries_key timeseries_key_of(const struct subject *subject);

/* Appends copies of the blocks in memory that overlap @window. False for an unknown @key. */
bool recorder_copy(const struct recorder *recorder, const struct timeseries_key *key,
		   struct time_window window, struct blocks *copies);

/* Appends the scopes in which the kind and name of @key have a track. */
void recorder_list_scopes(const struct recorder *recorder, const struct timeseries_key *key,
			  struct names *scopes);
