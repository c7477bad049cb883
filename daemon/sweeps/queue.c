#include "daemon/sweeps/queue.h"

#include <string.h>

#include "common/log.h"
#include "daemon/store/archive.h"

#define MOST_UNSAVED 200
#define RETRY (2 * SECOND)

static void drop(struct queue *queue, struct live_sweep *sweep)
{
	TAILQ_REMOVE(&queue->sweeps, sweep, link);
	live_sweep_release(sweep);
}

/* Whatever its size, the newest sweep that is over stays until it is saved. */
static void forget(struct queue *queue)
{
	size_t sweeps = 0, trials = 0;
	struct live_sweep *older;

	for (struct live_sweep *sweep = TAILQ_LAST(&queue->sweeps, sweep_list); sweep;
	     sweep = older) {
		older = TAILQ_PREV(sweep, sweep_list, link);
		if (!sweep_is_over(sweep))
			continue;
		if (sweep_is_saved(sweep, queue->store->generation)) {
			drop(queue, sweep);
			continue;
		}
		trials += MAX(sweep->trials.count, sweep->result.cells.count);
		if (!*queue->store->trouble.message ||
		    (++sweeps <= MOST_UNSAVED && (sweeps == 1 || trials <= MAX_TRIALS)))
			continue;
		log_sweep(LOG_ERR, sweep_id(sweep),
			  "lost: it could not be saved, and memory holds no more");
		drop(queue, sweep);
	}
}

static void save(struct queue *queue)
{
	job_submit(&queue->store->jobs, &queue->save);
	forget(queue);
}

static void prepare_save(struct job *job)
{
	struct queue *queue = container_of(job, struct queue, save);
	struct live_sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link) {
		struct pending_save *pending;

		if (sweep_is_saved(sweep, queue->store->generation))
			continue;
		pending = list_append(&queue->saves);
		pending->sweep = live_sweep_share(sweep);
		sweep_update_init(&pending->update, sweep, queue->store->generation);
	}
}

/* In order, so that what the store lacks is always the newest. */
static int run_save(struct job *job, void *context, struct error *error)
{
	struct store *store = context;

	store->owes_sweep = false;
	list_for_each(pending, &container_of(job, struct queue, save)->saves) {
		int rc = archive_save(store, &pending->update, error);

		store->owes_sweep = rc < 0;
		if (rc < 0)
			return rc;
		pending->saved = true;
	}
	return 0;
}

static void retry(struct timer *timer)
{
	save(container_of(timer, struct queue, retry));
}

static void on_saved(struct job *job)
{
	struct queue *queue = container_of(job, struct queue, save);

	list_for_each(pending, &queue->saves) {
		if (pending->saved)
			pending->sweep->saved = pending->update.saved;
		sweep_update_free(&pending->update);
		live_sweep_release(pending->sweep);
	}
	free(queue->saves.item);
	memset(&queue->saves, 0, sizeof(queue->saves));
	forget(queue);
	if (job->rc == -ESTALE)
		save(queue);
	else if (job->rc < 0)
		timer_set(&queue->retry, RETRY, retry);
}

/* The caller holds a reference. */
static void conclude(struct queue *queue, struct live_sweep *sweep, enum sweep_state state)
{
	struct sweep_heading *heading = &sweep->result.heading;

	queue->waiting -= heading->state == SWEEP_QUEUED;
	heading->state = state;
	heading->finished = clock_read(CLOCK_REALTIME);
	string_set(&heading->waiting_for, NULL);
	if (state == SWEEP_FAILED || state == SWEEP_INTERRUPTED)
		string_set(&heading->error, sweep->error.message);
	log_sweep(state == SWEEP_FAILED ? LOG_WARNING : LOG_INFO, heading->id,
		  "%s after %ju of %ju trials%s%s", sweep_state_names[state],
		  (uintmax_t)heading->progress.done, (uintmax_t)heading->progress.total,
		  *sweep->error.message ? "; " : "", sweep->error.message);
	save(queue);
	if (queue->ended)
		queue->ended(queue->context, sweep);
}

static struct live_sweep *first_unfinished(const struct queue *queue)
{
	struct live_sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		if (!sweep_is_over(sweep))
			break;
	return sweep;
}

static void start_next_sweep(struct queue *queue)
{
	struct live_sweep *sweep = first_unfinished(queue);

	if (!sweep) {
		paths_release(queue->executor.paths);
		return;
	}
	queue->waiting--;
	sweep->result.heading.state = SWEEP_RUNNING;
	sweep->result.heading.started = clock_read(CLOCK_REALTIME);
	log_sweep(LOG_INFO, sweep_id(sweep), "running, for about %.0f s",
		  sweep->result.heading.estimated_seconds);
	executor_start(&queue->executor, sweep);
}

static void on_progress(struct sweep_executor *executor)
{
	save(container_of(executor, struct queue, executor));
}

static void on_executor_ended(struct sweep_executor *executor)
{
	struct queue *queue = container_of(executor, struct queue, executor);
	struct live_sweep *sweep = executor->sweep;
	bool failed =
		sweep->trials_failed && sweep->trials_failed == sweep->result.heading.progress.done;

	if (!sweep_is_over(sweep))
		conclude(queue, sweep, failed ? SWEEP_FAILED : SWEEP_DONE);
	executor_abandon(executor);
	start_next_sweep(queue);
	save(queue);
}

void queue_init(struct queue *queue, struct paths *paths, struct store_thread *store)
{
	memset(queue, 0, sizeof(*queue));
	queue->store = store;
	queue->save = (struct job){ .prepare = prepare_save, .run = run_save, .done = on_saved };
	queue->executor.paths = paths;
	queue->executor.store = store;
	queue->executor.progressed = on_progress;
	queue->executor.ended = on_executor_ended;
	TAILQ_INIT(&queue->sweeps);
}

void queue_shut(struct queue *queue)
{
	executor_abandon(&queue->executor);
	for (struct live_sweep *sweep; (sweep = first_unfinished(queue));
	     live_sweep_release(sweep)) {
		error_format(&sweep->error, "the daemon stopped");
		conclude(queue, live_sweep_share(sweep), SWEEP_INTERRUPTED);
	}
	save(queue);
}

void queue_free(struct queue *queue)
{
	struct live_sweep *next;

	timer_cancel(&queue->retry);
	for (struct live_sweep *sweep = TAILQ_FIRST(&queue->sweeps); sweep; sweep = next) {
		next = TAILQ_NEXT(sweep, link);
		log_sweep(LOG_ERR, sweep_id(sweep), "lost: it could not be saved");
		live_sweep_release(sweep);
	}
}

int queue_submit(struct queue *queue, struct live_sweep *sweep, struct error *error)
{
	int rc = pauses_admit(queue_pauses(queue), or_empty(sweep->plan.holder), error);

	if (!rc && queue->waiting == MAX_QUEUED)
		rc = error_set(error, EBUSY, "the limit of %d queued sweeps is reached",
			       MAX_QUEUED);
	if (rc < 0) {
		live_sweep_release(sweep);
		return rc;
	}
	TAILQ_INSERT_TAIL(&queue->sweeps, sweep, link);
	queue->waiting++;
	if (!queue_current(queue))
		start_next_sweep(queue);
	save(queue);
	return 0;
}

static void stop(struct queue *queue, struct live_sweep *sweep, enum sweep_state state)
{
	conclude(queue, sweep, state);
	if (sweep == queue_current(queue))
		executor_cancel(&queue->executor);
}

void queue_cancel(struct queue *queue, struct live_sweep *sweep)
{
	if (!sweep_is_over(sweep))
		stop(queue, sweep, SWEEP_CANCELLED);
}

static struct live_sweep *first_not_admitted(const struct queue *queue)
{
	struct live_sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		if (!sweep_is_over(sweep) &&
		    pauses_admit(queue_pauses(queue), or_empty(sweep->plan.holder), &sweep->error) <
			    0)
			break;
	return sweep;
}

void queue_yield(struct queue *queue)
{
	for (struct live_sweep *sweep; (sweep = first_not_admitted(queue));
	     live_sweep_release(sweep)) {
		queue->executor.excused = clock_read(CLOCK_REALTIME);
		stop(queue, live_sweep_share(sweep), SWEEP_INTERRUPTED);
	}
}

struct live_sweep *queue_find(const struct queue *queue, const char *id)
{
	struct live_sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		if (!strcmp(sweep_id(sweep), id))
			break;
	return sweep;
}

bool queue_has_name(const struct queue *queue, const char *name)
{
	struct live_sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		if (!sweep_is_over(sweep) && !strcmp(sweep_name(sweep), name))
			return true;
	return false;
}
