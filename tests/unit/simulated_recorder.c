#include "tests/unit/simulated_recorder.h"

#include <stdio.h>

#include "daemon/store/blocks.h"
#include "daemon/store/sql.h"
#include "daemon/store/watch_expiry.h"

void simulated_start(struct simulated_recorder *recorder, const char *directory, size_t paths)
{
	*recorder = (struct simulated_recorder){ .now = SIMULATED_START, .retention = 90 * DAY };
	store_init(&recorder->store, directory);
	for (unsigned int i = 0; i < paths; i++) {
		struct simulated_path *path = list_append(&recorder->paths);

		snprintf(path->name, sizeof(path->name), "p%u", i);
	}
}

void simulated_free(struct simulated_recorder *recorder)
{
	list_for_each(path, &recorder->paths)
		recording_free(&path->recording);
	free(recorder->paths.item);
	store_free(&recorder->store);
}

static void commit(struct store *store)
{
	if (!store_end(store))
		return;
	fprintf(stderr, "%s\n", store->trouble.message);
	abort();
}

void simulated_save(struct simulated_recorder *recorder)
{
	store_begin_writing(&recorder->store);
	list_for_each(path, &recorder->paths) {
		struct timeseries_key key = { TIMESERIES_PATH, path->name, "" };
		struct blocks changes = { 0 };

		recording_take_changes(&path->recording, &changes);
		blocks_save(&recorder->store, &key, &changes);
		blocks_free(&changes);
		recording_conclude_save(&path->recording, true);
		recording_trim(&path->recording, recorder->now);
	}
	commit(&recorder->store);
}

void simulated_expire(struct simulated_recorder *recorder)
{
	while (watch_expire(&recorder->store, recorder->now - recorder->retention, recorder->now))
		;
	if (recorder->store.failed)
		commit(&recorder->store);
}

void simulated_run(struct simulated_recorder *recorder, uint64_t duration,
		   const struct observation *observations)
{
	for (uint64_t end = recorder->now + duration; recorder->now < end;) {
		list_for_each(path, &recorder->paths)
			recording_add(&path->recording, recorder->now, recorder->now + SECOND,
				      observations);
		recorder->now += SECOND;
		if (recorder->now / SECOND % 30 == 5)
			simulated_save(recorder);
		if (recorder->now / SECOND % 60 == 20)
			simulated_expire(recorder);
	}
}

void simulated_incident(struct simulated_recorder *recorder)
{
	store_begin_writing(&recorder->store);
	sql_run(&recorder->store,
		"INSERT INTO incidents VALUES (NULL, ?1, 'loss', 'p0', '', '', ?1, ?1, '{}')",
		SQL_VALUES(SQL_INT(recorder->now)));
	commit(&recorder->store);
}
