#include "daemon/sweeps/importer.h"

#include "common/log.h"

#define MOST_JOBS 64
#define ALL_CONTENTS (2 * MAX_IMPORT_SIZE)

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
	import->new.criteria = import->import.criteria;
	import->new.sweep = import_finish(&import->import);
	import_free(&import->import);
	return 0;
}

static int run_store(struct job *job, void *store, struct error *error)
{
	return imports_save(store, &import_of(job)->new, error);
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

static void log_outcome(const struct new_import *import)
{
	const struct sweep *sweep = &import->sweep;
	uint64_t regressed = sweep->heading.verdicts[VERDICT_REGRESSED];

	log_sweep(regressed ? LOG_WARNING : LOG_INFO, sweep->heading.id,
		  "imported, with %zu cells, of which %ju have regressed", import->cells,
		  (uintmax_t)regressed);
}

static void on_stored(struct job *job)
{
	struct import_job *import = import_of(job);

	if (job->rc == -EBUSY && clock_now() < import->busy_deadline) {
		timer_set(&import->importer->retry, BUSY_RETRY, offer_to_store);
		return;
	}
	if (job->rc < 0)
		job->rc = -EIO;
	else
		log_outcome(&import->new);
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
		names_add(&import->new.local_paths, config->paths[i].name);
	config_list_sweeps(config, &import->new.sections);
	job->prepare = NULL;
}

static void destroy(struct job *job)
{
	struct import_job *import = import_of(job);

	import_free(&import->import);
	text_free(&import->content);
	new_import_free(&import->new);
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
