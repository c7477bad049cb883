#include "daemon/watch/recorder.h"

#include "daemon/store/blocks.h"
#include "watch/recording.h"

#define SAVE_INTERVAL (30 * SECOND)
#define LEAST_SAVE_INTERVAL (2 * SECOND)

/* By this long after its minute a block is whole, and so is not written a third time. */
#define SETTLING (5 * SECOND)

/* Blocks in one job, so that others get their turn while an hour's backlog is saved. */
#define SAVED_AT_ONCE 512

/* Less than this between two readings of the clocks is no step, and must not open a gap. */
#define CLOCK_STEP (100 * MILLISECOND)

struct track {
	struct recorder *recorder;
	char *name, *scope;
	struct recording recording;
	unsigned int users;
	uint64_t closed;
	bool in_batch; /* and so may not be freed */
	TAILQ_ENTRY(track) link;
};

/* What the store's thread gets of a track. */
struct changes {
	struct track *track;
	struct timeseries_key key;
	struct blocks blocks;
};

struct recorder {
	struct store_thread *store;
	TAILQ_HEAD(, track) tracks;
	uint64_t wall_offset; /* from the monotonic clock, modulo 2^64 */

	struct job save;
	LIST_OF(struct changes) batch;
	bool more; /* than the batch has */
	struct timer timer;
	uint64_t last_hurried; /* a regular save must not hold back an incident's */
	bool hurried, stopped;
};

static struct timeseries_key key_of(const struct track *track)
{
	return (struct timeseries_key){ track->recording.kind, track->name, track->scope };
}

static void free_track(struct track *track)
{
	TAILQ_REMOVE(&track->recorder->tracks, track, link);
	recording_free(&track->recording);
	free(track->name);
	free(track->scope);
	free(track);
}

static void trim(struct recorder *recorder)
{
	uint64_t wall = clock_read(CLOCK_REALTIME), now = clock_now();
	struct track *next;

	for (struct track *track = TAILQ_FIRST(&recorder->tracks); track; track = next) {
		next = TAILQ_NEXT(track, link);
		recording_trim(&track->recording, wall);
		if (!track->users && !track->in_batch &&
		    (!track->recording.blocks.count || now - track->closed > MAX_UNSAVED))
			free_track(track);
	}
}

static void prepare_save(struct job *job)
{
	struct recorder *recorder = container_of(job, struct recorder, save);
	struct track *track = TAILQ_FIRST(&recorder->tracks);

	for (size_t taken = 0; track && taken < SAVED_AT_ONCE; track = TAILQ_NEXT(track, link)) {
		struct changes changes = { .track = track, .key = key_of(track) };

		recording_take_changes(&track->recording, &changes.blocks);
		track->in_batch = changes.blocks.count;
		taken += changes.blocks.count;
		if (track->in_batch)
			*list_append(&recorder->batch) = changes;
	}
	recorder->more = track;
}

static int run_save(struct job *job, void *store, struct error *error)
{
	const struct recorder *recorder = container_of(job, struct recorder, save);

	if (!recorder->batch.count)
		return 0;
	store_begin_writing(store);
	list_for_each(changes, &recorder->batch)
		blocks_save(store, &changes->key, &changes->blocks);
	return store_conclude(store, 0, error);
}

static void free_changes(struct changes *changes)
{
	blocks_free(&changes->blocks);
}

static void on_saved(struct job *job)
{
	struct recorder *recorder = container_of(job, struct recorder, save);

	list_for_each(changes, &recorder->batch) {
		struct track *track = changes->track;

		recording_conclude_save(&track->recording, !job->rc);
		track->in_batch = false;
		/* To the back, so that the next batch starts with those that this had no room for.
		 */
		TAILQ_REMOVE(&recorder->tracks, track, link);
		TAILQ_INSERT_TAIL(&recorder->tracks, track, link);
	}
	list_release(&recorder->batch, free_changes);
	if (job->rc)
		recorder_save_soon(recorder);
	else if (recorder->more)
		job_submit(&recorder->store->jobs, job);
}

static uint64_t until_regular_save(void)
{
	return SAVE_INTERVAL - (clock_read(CLOCK_REALTIME) - SETTLING) % SAVE_INTERVAL;
}

/* A store in trouble checks itself. A small save could succeed on a disk that is still full. */
static void on_timer(struct timer *timer)
{
	struct recorder *recorder = container_of(timer, struct recorder, timer);

	trim(recorder);
	if (recorder->hurried)
		recorder->last_hurried = clock_now();
	recorder->hurried = *recorder->store->trouble.message;
	if (!recorder->hurried)
		job_submit(&recorder->store->jobs, &recorder->save);
	timer_set(timer, recorder->hurried ? LEAST_SAVE_INTERVAL : until_regular_save(), on_timer);
}

void recorder_save_soon(struct recorder *recorder)
{
	uint64_t elapsed = clock_now() - recorder->last_hurried;

	if (recorder->hurried || recorder->stopped)
		return;
	recorder->hurried = true;
	timer_set(&recorder->timer, LEAST_SAVE_INTERVAL - MIN(elapsed, LEAST_SAVE_INTERVAL),
		  on_timer);
}

struct recorder *recorder_start(struct store_thread *store)
{
	struct recorder *recorder = must_calloc(1, sizeof(*recorder));

	recorder->store = store;
	recorder->save = (struct job){ .prepare = prepare_save, .run = run_save, .done = on_saved };
	TAILQ_INIT(&recorder->tracks);
	timer_set(&recorder->timer, until_regular_save(), on_timer);
	return recorder;
}

void recorder_stop(struct recorder *recorder)
{
	recorder->stopped = true;
	timer_cancel(&recorder->timer);
	job_submit(&recorder->store->jobs, &recorder->save);
}

void recorder_free(struct recorder *recorder)
{
	struct track *next;

	for (struct track *track = TAILQ_FIRST(&recorder->tracks); track; track = next) {
		next = TAILQ_NEXT(track, link);
		free_track(track);
	}
	free(recorder);
}

static bool has_name(const struct track *track, const struct timeseries_key *key)
{
	return track->recording.kind == key->kind && !strcmp(track->name, key->name);
}

static struct track *find_track(const struct recorder *recorder, const struct timeseries_key *key)
{
	struct track *track;

	TAILQ_FOREACH(track, &recorder->tracks, link)
		if (has_name(track, key) && !strcmp(track->scope, key->scope))
			break;
	return track;
}

struct track *recorder_open(struct recorder *recorder, const struct timeseries_key *key)
{
	struct track *track = find_track(recorder, key);

	if (!track) {
		track = must_calloc(1, sizeof(*track));
		*track = (struct track){ .recorder = recorder,
					 .name = must_strdup(key->name),
					 .scope = must_strdup(key->scope),
					 .recording.kind = key->kind };
		TAILQ_INSERT_TAIL(&recorder->tracks, track, link);
	}
	track->users++;
	return track;
}

struct timeseries_key timeseries_key_of(const struct subject *subject)
{
	const char *name = subject->path ? subject->path : subject->device;
	const char *scope = subject->path ? subject->peer : subject->netns;

	return (struct timeseries_key){ subject->path ? TIMESERIES_PATH : TIMESERIES_PORT,
					name ? name : "", scope ? scope : "" };
}

struct track *recorder_open_path(struct recorder *recorder, const struct subject *path)
{
	struct timeseries_key key = timeseries_key_of(path);

	return recorder_open(recorder, &key);
}

void track_close(struct track *track)
{
	if (!track)
		return;
	track->users--;
	track->closed = clock_now();
}

static uint64_t wall_offset(struct recorder *recorder)
{
	uint64_t offset = clock_wall_offset();

	if (offset - recorder->wall_offset + CLOCK_STEP > 2 * CLOCK_STEP)
		recorder->wall_offset = offset;
	return recorder->wall_offset;
}

void track_add(struct track *track, uint64_t from, uint64_t to,
	       const struct observation *observations)
{
	uint64_t offset = wall_offset(track->recorder);

	recording_add(&track->recording, from + offset, to + offset, observations);
}

bool recorder_copy(const struct recorder *recorder, const struct timeseries_key *key,
		   struct time_window window, struct blocks *copies)
{
	const struct track *track = find_track(recorder, key);

	if (track)
		recording_copy(&track->recording, window, copies);
	return track;
}

void recorder_list_scopes(const struct recorder *recorder, const struct timeseries_key *key,
			  struct names *scopes)
{
	const struct track *track;

	TAILQ_FOREACH(track, &recorder->tracks, link)
		if (has_name(track, key))
			names_add(scopes, track->scope);
}
