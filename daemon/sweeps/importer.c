#include "daemon/sweeps/importer.h"

#include "common/log.h"
#include "daemon/store/archive.h"
#include "daemon/store/history.h"

#define MOST_JOBS 64
#define ALL_CONTENTS (2 * MAX_IMPORT_SIZE)

/* Then other jobs get their turn at the store. */
#define JUDGED_AT_ONCE 200

/* While another program, such as a VACUUM, writes to the store. */
#define BUSY_TIMEOUT MINUTE
#define BUSY_RETRY (200 * MILLISECOND)

static struct import_job *import_of(struct job *job)
{
	return container_of(job, struct import_job, job);
}

static int run_parse(struct job *job, void *unused, struct error *error)
{
	struct import_job *import = import_of(job);
	int rc = import_read(&import->import, "the body", &import->content, NULL, error);

	text_free(&import->content);
	if (rc < 0)
		return rc;
	import->plan.criteria = import->import.criteria;
	import->sweep = live_sweep_create(import_finish(&import->import), import->plan);
	import->plan = (struct plan){ 0 };
	import_free(&import->import);
	return 0;
}

static void judge_cell(struct import_job *import, struct store *store)
{
	struct live_sweep *sweep = import->sweep;
	const struct cell *cell = &sweep->result.cells.item[sweep->cells_judged];
	struct assessment assessment = assessment_begin(cell, &sweep->result, sweep->plan.criteria);

	/* What was measured elsewhere, or long ago, must raise no alarm about a path here. */
	sweep->cells[sweep->cells_judged].foreign =
		!identity_is_imported(&cell->identity) &&
		names_find(&import->local_paths, cell->identity.key.path) <
			import->local_paths.count;
	history_recall_within(store, &cell->identity.key, &assessment);
	size_curves_add(&import->curves, &cell->identity, &assessment.sample);
	live_sweep_judge(sweep, &assessment);
	if (sweep->cells_judged == sweep->result.cells.count)
		size_curves_finish(&import->curves, &sweep->result.details.cliffs);
}

/* -EAGAIN while cells are left. A store that cannot be opened leaves them all for the next try. */
static int judge_some(struct import_job *import, struct store *store, struct error *error)
{
	const struct live_sweep *sweep = import->sweep;
	size_t count = sweep->result.cells.count;
	size_t end = MIN(sweep->cells_judged + JUDGED_AT_ONCE, count);

	store_begin(store);
	while (sweep->cells_judged < end && !store->failed)
		judge_cell(import, store);
	return store_conclude(store, sweep->cells_judged < count ? -EAGAIN : 0, error);
}

static int save(struct live_sweep *sweep, struct store *store, struct error *error)
{
	struct sweep_update update;
	int rc;

	sweep_update_init(&update, sweep, 0);
	rc = archive_save(store, &update, error);
	if (!rc)
		sweep->saved = update.saved;
	sweep_update_free(&update);
	return rc;
}

/* -EAGAIN while cells are left to judge, and -EBUSY if the store is locked. */
static int run_store(struct job *job, void *context, struct error *error)
{
	struct import_job *import = import_of(job);
	struct store *store = context;
	int rc = judge_some(import, store, error);

	if (!rc)
		rc = save(import->sweep, store, error);
	return rc == -EIO && store->busy ? -EBUSY : rc;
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
	uint64_t regressed = sweep->result.heading.verdicts[VERDICT_REGRESSED];

	if (job->rc == -EAGAIN || (job->rc == -EBUSY && clock_now() < import->busy_deadline)) {
		timer_set(&import->importer->retry, job->rc == -EBUSY ? BUSY_RETRY : 0,
			  offer_to_store);
		return;
	}
	if (job->rc < 0)
		job->rc = -EIO;
	else
		log_sweep(regressed ? LOG_WARNING : LOG_INFO, sweep_id(sweep),
			  "imported, with %zu cells, of which %ju have regressed",
			  sweep->result.cells.count, (uintmax_t)regressed);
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
		names_add(&import->local_paths, config->paths[i].name);
	plan_note_sections(&import->plan, config);
	job->prepare = NULL;
}

static void destroy(struct job *job)
{
	struct import_job *import = import_of(job);

	import_free(&import->import);
	text_free(&import->content);
	names_free(&import->local_paths);
	plan_free(&import->plan);
	size_curves_free(&import->curves);
	live_sweep_release(import->sweep);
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
		.busy_deadline = clock_now() + BUSY_TIMEOUT,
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
