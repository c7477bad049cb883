#include "daemon/sweeps/importer.h"

#include <string.h>
#include <sys/eventfd.h>

#include "common/log.h"
#include "daemon/store/archive.h"
#include "daemon/store/history.h"
#include "daemon/sweeps/ruling.h"

#define MOST_JOBS 64
#define ALL_CONTENTS (2 * MAX_IMPORT_SIZE)
#define SLICE (5 * MILLISECOND)

/* While another program, such as a VACUUM, writes to the store. */
#define BUSY_PATIENCE MINUTE
#define BUSY_LOOK (200 * MILLISECOND)

static void begin(struct timer *timer);

static void free_job(struct import_job *job)
{
	import_free(&job->import);
	text_free(&job->content);
	sweep_release(job->sweep);
	free(job);
}

void import_job_release(struct import_job *job)
{
	if (job->over)
		free_job(job);
	else
		job->cancelled = job->released = true;
}

static void end_job(struct importer *importer)
{
	struct import_job *job = TAILQ_FIRST(&importer->jobs);

	TAILQ_REMOVE(&importer->jobs, job, link);
	importer->count--;
	importer->bytes -= job->size;
	ladders_free(&importer->ladders);
	job->over = true;
	if (job->released)
		free_job(job);
	else if (importer->ended)
		importer->ended(importer->context, job);
	if (importer->count)
		timer_set(&importer->timer, 0, begin);
}

static void judge_cell(struct importer *importer, struct live_sweep *sweep)
{
	auto_json json_object *cell = sweep_cell(sweep, sweep->cells_judged, sweep->trial_count);
	struct hearing hearing = ruling_open(sweep, cell);

	/* What was measured elsewhere, or long ago, must raise no alarm about a path here. */
	sweep->cells[sweep->cells_judged].foreign =
		!cell_is_imported(cell) &&
		config_find_path(importer->config, json_get_string(cell, "path"));
	history_recall(importer->store, cell, &hearing);
	ladders_add(&importer->ladders, cell, hearing.sample);
	ruling_close(sweep, cell, &hearing);
}

static void on_saved(struct timer *timer)
{
	end_job(container_of(timer, struct importer, timer));
}

static void begin_saving(struct timer *timer);

/* Also called from within whatever wants the store next, so the job's owner is told later. */
static void finish_saving(void *context)
{
	struct importer *importer = context;
	struct import_job *job = TAILQ_FIRST(&importer->jobs);
	struct live_sweep *sweep = job->sweep;

	importer->store->hurry = NULL;
	importer->store->failed |= job->cancelled;
	job->rc = archive_finish(importer->store, sweep, importer->saved);
	if (job->rc < 0 && importer->store->busy && !job->cancelled &&
	    clock_now() < job->patience_ends) {
		timer_set(&importer->timer, BUSY_LOOK, begin_saving);
		return;
	}
	if (job->rc < 0)
		job->error = importer->store->trouble;
	else
		log_sweep(sweep->verdicts[VERDICT_REGRESSED] ? LOG_WARNING : LOG_INFO, sweep->id,
			  "imported, with %zu cells, of which %zu have regressed",
			  sweep->cell_count, sweep->verdicts[VERDICT_REGRESSED]);
	timer_set(&importer->timer, 0, on_saved);
}

static void save_some(struct timer *timer)
{
	struct importer *importer = container_of(timer, struct importer, timer);
	struct live_sweep *sweep = TAILQ_FIRST(&importer->jobs)->sweep;
	uint64_t deadline = clock_now() + SLICE;
	bool more = true;

	while (more && clock_now() < deadline)
		more = archive_advance(importer->store, sweep, &importer->saved);
	if (more)
		timer_set(timer, 0, save_some);
	else
		finish_saving(importer);
}

/* The largest import takes a second to store, for which no scrape should wait. */
static void begin_saving(struct timer *timer)
{
	struct importer *importer = container_of(timer, struct importer, timer);
	struct live_sweep *sweep = TAILQ_FIRST(&importer->jobs)->sweep;

	importer->saved = archive_begin(importer->store, sweep);
	importer->store->hurry = finish_saving;
	importer->store->context = importer;
	save_some(&importer->timer);
}

static void judge(struct timer *timer)
{
	struct importer *importer = container_of(timer, struct importer, timer);
	struct import_job *job = TAILQ_FIRST(&importer->jobs);
	uint64_t deadline = clock_now() + SLICE;

	if (job->rc || job->cancelled) {
		end_job(importer);
	} else if (job->sweep->cells_judged == job->sweep->cell_count) {
		sweep_note_sections(job->sweep, importer->config);
		json_unref(&job->sweep->cliffs);
		job->sweep->cliffs = ladders_find_cliffs(&importer->ladders);
		begin_saving(timer);
	} else {
		while (job->sweep->cells_judged < job->sweep->cell_count && clock_now() < deadline)
			judge_cell(importer, job->sweep);
		timer_set(timer, 0, judge);
	}
}

static void *read_content(void *context)
{
	struct importer *importer = context;
	struct import_job *job = importer->in_hand;

	job->rc = import_read(&job->import, "the body", &job->content, NULL, &job->error);
	text_free(&job->content);
	if (!job->rc)
		job->sweep = import_finish(&job->import);
	eventfd_write(importer->bell, 1);
	return NULL;
}

static void await_thread(struct importer *importer)
{
	if (importer->in_hand)
		pthread_join(importer->thread, NULL);
	importer->in_hand = NULL;
	watch_stop(&importer->watch);
	fd_close(&importer->bell);
}

static void on_bell(struct watch *watch)
{
	struct importer *importer = container_of(watch, struct importer, watch);

	await_thread(importer);
	judge(&importer->timer);
}

static void begin(struct timer *timer)
{
	struct importer *importer = container_of(timer, struct importer, timer);
	struct import_job *job = TAILQ_FIRST(&importer->jobs);

	importer->in_hand = job;
	importer->bell = eventfd(0, EFD_CLOEXEC);
	if (importer->bell >= 0)
		errno = pthread_create(&importer->thread, NULL, read_content, importer);
	if (!errno) {
		watch_start(&importer->watch, importer->bell, EPOLLIN, on_bell);
		return;
	}
	error_format_errno(&job->error, "cannot start a thread for the import");
	job->rc = -EIO;
	importer->in_hand = NULL;
	fd_close(&importer->bell);
	end_job(importer);
}

void importer_init(struct importer *importer, const struct config *config, struct store *store)
{
	*importer = (struct importer){ .config = config, .store = store, .bell = -1 };
	TAILQ_INIT(&importer->jobs);
}

void importer_free(struct importer *importer)
{
	await_thread(importer);
	if (importer->count && importer->store->hurry)
		finish_saving(importer);
	while (importer->count)
		end_job(importer);
	timer_cancel(&importer->timer);
}

int importer_submit(struct importer *importer, json_object *request, struct text *content,
		    struct import_job **job, struct error *error)
{
	struct import_job *made = must_calloc(1, sizeof(*made));
	int rc = import_begin(&made->import, request, error);

	made->content = *content;
	made->size = content->length;
	made->patience_ends = clock_now() + BUSY_PATIENCE;
	*content = (struct text){ 0 };
	if (!rc && (importer->count == MOST_JOBS || importer->bytes + made->size > ALL_CONTENTS))
		rc = error_set(error, EBUSY, "too many imports are waiting");
	if (rc < 0) {
		free_job(made);
		return rc;
	}
	TAILQ_INSERT_TAIL(&importer->jobs, made, link);
	importer->bytes += made->size;
	if (!importer->count++)
		timer_set(&importer->timer, 0, begin);
	*job = made;
	return 0;
}
