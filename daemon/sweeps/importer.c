#include "daemon/sweeps/importer.h"

#include "common/log.h"
#include "daemon/store/archive.h"
#include "daemon/store/history.h"
#include "daemon/sweeps/ruling.h"

#define MOST_JOBS 64
#define ALL_CONTENTS (2 * MAX_IMPORT_SIZE)

/* Then other jobs get their turn at the store. */
#define JUDGED_AT_ONCE 200

/* While another program, such as a VACUUM, writes to the store. */
#define BUSY_PATIENCE MINUTE
#define BUSY_RETRY (200 * MILLISECOND)

static struct import_job *import_of(struct job *job)
{
	return container_of(job, struct import_job, job);
}

static void keep_trials(struct live_sweep *live, const struct trials *trials, bool rerun)
{
	list_for_each(trial, trials) {
		auto_json json_object *record = to_json(trial, trial);

		sweep_keep_trial(live, live->cell_count - 1, record, rerun);
	}
}

static struct live_sweep *finish_as_live_sweep(struct import *import)
{
	auto_struct(sweep) sweep = import_finish(import);
	auto_json json_object *request = json_from_own(sweep.details.request),
			      *heading = to_json(sweep_heading, &sweep.heading);
	struct live_sweep *live = sweep_create(request);

	text_copy(live->id, sizeof(live->id), sweep.heading.id);
	live->state = SWEEP_DONE;
	live->created = live->started = sweep.heading.created;
	live->finished = sweep.heading.finished;
	live->criteria = import->criteria;
	live->repeats = sweep.details.repeats;
	live->import = json_object_get(json_get(heading, "import"));
	json_unref(&live->host);
	live->host = to_json(host_facts, &sweep.details.host);
	live->cells = must_calloc(sweep.cells.count, sizeof(*live->cells));
	list_for_each(cell, &sweep.cells) {
		auto_json json_object *identity = to_json(identity, &cell->identity);

		live->cells[live->cell_count++] =
			(struct planned_cell){ .company = 1,
					       .identity = must_strdup(json_text(identity)) };
		keep_trials(live, &cell->trials, false);
		keep_trials(live, &cell->reruns, true);
	}
	return live;
}

static int run_parse(struct job *job, void *unused, struct error *error)
{
	struct import_job *import = import_of(job);
	int rc = import_read(&import->import, "the body", &import->content, NULL, error);

	text_free(&import->content);
	if (rc < 0)
		return rc;
	import->sweep = finish_as_live_sweep(&import->import);
	names_swap(&import->sweep->sections, &import->sections);
	import_free(&import->import);
	return 0;
}

static void judge_cell(struct import_job *import, struct store *store)
{
	struct live_sweep *sweep = import->sweep;
	auto_json json_object *cell = sweep_cell(sweep, sweep->cells_judged, sweep->trial_count);
	struct hearing hearing = ruling_open(sweep, cell);

	/* What was measured elsewhere, or long ago, must raise no alarm about a path here. */
	sweep->cells[sweep->cells_judged].foreign =
		!cell_is_imported(cell) &&
		names_find(&import->local_paths, json_get_string(cell, "path")) <
			import->local_paths.count;
	history_recall(store, cell, &hearing);
	ladders_add(&import->ladders, cell, hearing.sample);
	ruling_close(sweep, cell, &hearing);
}

/* -EAGAIN while cells are left to judge, and -EBUSY if the store is locked. */
static int run_store(struct job *job, void *context, struct error *error)
{
	struct import_job *import = import_of(job);
	struct live_sweep *sweep = import->sweep;
	struct store *store = context;
	struct sweep_update update;
	int rc;

	for (size_t i = 0; sweep->cells_judged < sweep->cell_count; i++) {
		if (i == JUDGED_AT_ONCE)
			return -EAGAIN;
		judge_cell(import, store);
		if (sweep->cells_judged == sweep->cell_count) {
			json_unref(&sweep->cliffs);
			sweep->cliffs = ladders_find_cliffs(&import->ladders);
		}
	}
	sweep_update_init(&update, sweep, 0);
	rc = archive_save(store, &update, error);
	sweep_update_free(&update);
	return rc < 0 && store->busy ? -EBUSY : rc;
}

static void start_first(struct importer *importer)
{
	if (importer->count)
		job_submit(importer->background, &TAILQ_FIRST(&importer->jobs)->job);
}

static void unlist(struct import_job *import)
{
	struct importer *importer = import->importer;
	bool first = import == TAILQ_FIRST(&importer->jobs);

	TAILQ_REMOVE(&importer->jobs, import, link);
	importer->count--;
	importer->bytes -= import->size;
	import->over = true;
	if (!first)
		return;
	timer_cancel(&importer->retry);
	start_first(importer);
}

static void end_import(struct import_job *import)
{
	unlist(import);
	if (import->importer->ended)
		import->importer->ended(import->importer->context, import);
}

static void offer_to_store(struct timer *timer)
{
	struct importer *importer = container_of(timer, struct importer, retry);
	struct import_job *import = TAILQ_FIRST(&importer->jobs);

	if (job_offer(&importer->store->jobs, &import->job) < 0)
		end_import(import);
}

static void on_stored(struct job *job)
{
	struct import_job *import = import_of(job);
	const struct live_sweep *sweep = import->sweep;

	if (job->rc == -EAGAIN || (job->rc == -EBUSY && clock_now() < import->patience_ends)) {
		timer_set(&import->importer->retry, job->rc == -EBUSY ? BUSY_RETRY : 0,
			  offer_to_store);
		return;
	}
	if (job->rc < 0)
		job->rc = -EIO;
	else
		log_sweep(sweep->verdicts[VERDICT_REGRESSED] ? LOG_WARNING : LOG_INFO, sweep->id,
			  "imported, with %zu cells, of which %zu have regressed",
			  sweep->cell_count, sweep->verdicts[VERDICT_REGRESSED]);
	end_import(import);
}

static void on_parsed(struct job *job)
{
	job->run = run_store;
	job->done = on_stored;
	if (job->rc < 0)
		end_import(import_of(job));
	else
		offer_to_store(&import_of(job)->importer->retry);
}

static void copy_names(struct job *job)
{
	struct import_job *import = import_of(job);
	const struct config *config = import->importer->config;

	for (size_t i = 0; i < config->path_count; i++)
		names_addf(&import->local_paths, "%s", config->paths[i].name);
	for (size_t i = 0; i < config->schedule_count; i++)
		names_addf(&import->sections, "%s", config->schedules[i].name);
	job->prepare = NULL;
}

static void destroy(struct job *job)
{
	struct import_job *import = import_of(job);

	import_free(&import->import);
	text_free(&import->content);
	names_free(&import->local_paths);
	names_free(&import->sections);
	ladders_free(&import->ladders);
	sweep_release(import->sweep);
	free(import);
}

void import_job_release(struct import_job *job)
{
	if (!job->over)
		unlist(job);
	job_release(&job->job);
}

void importer_init(struct importer *importer, const struct config *config,
		   struct store_thread *store, struct job_thread *background)
{
	*importer = (struct importer){ .config = config, .store = store, .background = background };
	TAILQ_INIT(&importer->jobs);
}

int importer_submit(struct importer *importer, json_object *request, struct text *content,
		    struct import_job **job, struct error *error)
{
	struct import_job *made = must_calloc(1, sizeof(*made));
	auto_json json_object *own_request = json_clone(request);
	int rc;

	*made = (struct import_job){
		.importer = importer,
		.job = { .prepare = copy_names,
			 .run = run_parse,
			 .done = on_parsed,
			 .destroy = destroy },
		.size = content->length,
		.patience_ends = clock_now() + BUSY_PATIENCE,
		.content = *content,
	};
	*content = (struct text){ 0 };
	rc = import_begin(&made->import, own_request, error);
	if (!rc && (importer->count == MOST_JOBS || importer->bytes + made->size > ALL_CONTENTS))
		rc = error_set(error, EBUSY, "too many imports are waiting");
	if (rc < 0) {
		destroy(&made->job);
		return rc;
	}
	TAILQ_INSERT_TAIL(&importer->jobs, made, link);
	importer->bytes += made->size;
	if (!importer->count++)
		start_first(importer);
	*job = made;
	return 0;
}
