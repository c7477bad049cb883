#include "daemon/watch/incident_saver.h"

#include "daemon/store/incident_rows.h"
#include "daemon/watch/levels.h"

#define SAVE_INTERVAL (15 * SECOND)
#define MOST_OPEN ((size_t)MAX_PATHS * INCIDENT_KINDS)

struct incident_saver {
	struct incidents *incidents;
	struct store_thread *store;
	uint64_t generation; /* of the store, when it was last loaded */
	uint64_t saved;
	bool failed; /* the last save has */
	struct job load, save;

	/* Of the job that is running. */
	incident_list batch;
	struct pairs levels;
};

static void drop_batch(struct incident_saver *saver)
{
	list_release(&saver->batch, incident_free);
	pairs_free(&saver->levels);
}

/* For a store that is new, or that has failed. */
static void mark_all_unsaved(struct incidents *incidents)
{
	struct live_incident *live;

	TAILQ_FOREACH(live, &incidents->all, link)
		live->unsaved = true;
	list_for_each(level, &incidents->levels)
		level->unsaved = true;
}

static int run_load(struct job *job, void *store, struct error *error)
{
	struct incident_saver *saver = container_of(job, struct incident_saver, load);
	struct incident_filter open = { .only_open = true, .until = NEVER };
	struct incident_filter ended = { .only_ended = true, .until = NEVER };

	if (incident_rows_select(store, &open, MOST_OPEN, &saver->batch, error) < 0 ||
	    incident_rows_select(store, &ended, ENDED_IN_MEMORY, &saver->batch, error) < 0)
		return -EIO;
	return incident_rows_read_levels(store, &saver->levels, error);
}

static void on_loaded(struct job *job)
{
	struct incident_saver *saver = container_of(job, struct incident_saver, load);

	if (!job->rc) {
		mark_all_unsaved(saver->incidents);
		list_for_each(incident, &saver->batch)
			incidents_adopt(saver->incidents, incident);
		list_for_each(level, &saver->levels)
			levels_adopt(saver->incidents, level->name, level->value);
		saver->incidents->revision++;
		saver->incidents->loads++;
		saver->generation = saver->store->generation;
	}
	drop_batch(saver);
}

static void prepare_save(struct job *job)
{
	struct incident_saver *saver = container_of(job, struct incident_saver, save);
	struct live_incident *live;

	TAILQ_FOREACH(live, &saver->incidents->all, link) {
		if (live->unsaved)
			struct_copy(incident, list_append(&saver->batch), &live->incident);
		live->unsaved = false;
	}
	/* Those in the store have precedence, so they are loaded first. */
	if (!saver->generation)
		return;
	list_for_each(level, &saver->incidents->levels) {
		if (level->unsaved)
			*list_append(&saver->levels) = (struct pair){ must_strdup(level->subject),
								      must_strdup(level->json) };
		level->unsaved = false;
	}
}

static int run_save(struct job *job, void *store, struct error *error)
{
	struct incident_saver *saver = container_of(job, struct incident_saver, save);

	if (!saver->batch.count && !saver->levels.count)
		return 0;
	return incident_rows_save(store, &saver->batch, &saver->levels, error);
}

static void on_saved(struct job *job)
{
	struct incident_saver *saver = container_of(job, struct incident_saver, save);

	saver->failed = job->rc < 0;
	if (saver->failed)
		mark_all_unsaved(saver->incidents);
	drop_batch(saver);
}

struct incident_saver *incident_saver_create(struct incidents *incidents,
					     struct store_thread *store)
{
	struct incident_saver *saver = must_calloc(1, sizeof(*saver));

	*saver = (struct incident_saver){
		.incidents = incidents,
		.store = store,
		.saved = clock_now(),
		.load = { .run = run_load, .done = on_loaded },
		.save = { .prepare = prepare_save, .run = run_save, .done = on_saved },
	};
	return saver;
}

void incident_saver_hurry(struct incident_saver *saver)
{
	saver->saved = clock_now();
	job_submit(&saver->store->jobs, &saver->save);
}

void incident_saver_poll(struct incident_saver *saver)
{
	struct store_thread *store = saver->store;

	if (store->generation && store->generation != saver->generation)
		job_submit(&store->jobs, &saver->load);
	if (clock_now() - saver->saved >= SAVE_INTERVAL ||
	    (saver->failed && !*store->trouble.message))
		incident_saver_hurry(saver);
}
