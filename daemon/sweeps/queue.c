#include "daemon/sweeps/queue.h"

#include <string.h>

#include "common/log.h"
#include "daemon/host/facts.h"
#include "daemon/sweeps/flags.h"
#include "daemon/sweeps/plan.h"
#include "daemon/sweeps/record.h"

#define KEPT_SWEEPS 200

static void proceed(struct timer *timer);

/* Whatever their size, the newest finished sweep stays. */
static void forget_old(struct queue *queue)
{
	size_t sweeps = 0, trials = 0;
	struct sweep *older;

	for (struct sweep *sweep = TAILQ_LAST(&queue->sweeps, sweep_list); sweep; sweep = older) {
		older = TAILQ_PREV(sweep, sweep_list, link);
		if (!sweep_is_over(sweep) || sweep == queue->current)
			continue;
		trials += MAX(sweep->trials_done, sweep->cell_count);
		if (++sweeps > KEPT_SWEEPS || (sweeps > 1 && trials > MAX_TRIALS)) {
			TAILQ_REMOVE(&queue->sweeps, sweep, link);
			sweep_release(sweep);
		}
	}
}

static void conclude(struct queue *queue, struct sweep *sweep, enum sweep_state state)
{
	queue->waiting -= sweep->state == SWEEP_QUEUED;
	sweep->state = state;
	sweep->finished = clock_read(CLOCK_REALTIME);
	log_sweep(state == SWEEP_FAILED ? LOG_WARNING : LOG_INFO, sweep->id,
		  "%s after %zu of %zu trials%s%s", sweep_state_names[state], sweep->trials_done,
		  sweep_trials(sweep), sweep->trials_failed ? "; " : "", sweep->error.message);
	if (queue->ended)
		queue->ended(queue->context, sweep);
}

/* Repeats are interleaved, so that drift touches all cells alike. */
static struct cell *next_cell(const struct sweep *sweep)
{
	return &sweep->cells[sweep->trials_done % sweep->cell_count];
}

static void note_port(json_object *known, const struct end_evidence *end)
{
	for (size_t i = 0; i < json_length(known); i++)
		if (!strcmp(json_get_string(json_at(known, i), "device"), end->before.device) &&
		    !strcmp(json_get_string(json_at(known, i), "netns"), end->netns))
			return;
	if (end->before.time)
		json_append(known, port_describe(&end->before, end->netns));
}

static void note_libraries(json_object *known, const struct runner *runner)
{
	json_object *libraries =
		runner ? json_get(runner_reply(runner, ROLE_TX, OP_LOCATE), "libraries") : NULL;

	if (!libraries)
		return;
	json_object_object_foreach(libraries, name, version)
		json_put(known, name, json_object_get(version));
}

static void note_gpu(json_object *host, const struct runner *runner, enum role role)
{
	static const char *const lasting[] = { "name", "driver", "cuda" };
	json_object *seen = runner ? runner_gpu(runner, role) : NULL, *gpu;

	if (!seen)
		return;
	if (!json_get(host, "gpus"))
		json_put(host, "gpus", json_new_object());
	gpu = json_put(json_get(host, "gpus"), json_get_string(seen, "pci"), json_new_object());
	for (size_t i = 0; i < ARRAY_SIZE(lasting); i++)
		json_put_string(gpu, lasting[i], json_get_string(seen, lasting[i]));
}

/* A trial that the host disturbed is run once more. The second counts, and carries the first. */
static void keep_trial(struct queue *queue, json_object *record)
{
	for_each_role(role) {
		note_port(json_get(queue->current->host, "ports"),
			  &queue->trial.evidence.end[role]);
		note_gpu(queue->current->host, queue->trial.runner, role);
	}
	note_libraries(json_get(queue->current->host, "libraries"), queue->trial.runner);
	if (!queue->disturbed &&
	    (flags_from_json(json_get(record, "flags")) & FLAGS_OF_DISTURBANCE)) {
		queue->disturbed = json_object_get(record);
		return;
	}
	if (queue->disturbed)
		json_put(record, "discarded", queue->disturbed);
	queue->disturbed = NULL;
	sweep_add_trial(queue->current, next_cell(queue->current), record);
}

static void on_trial(struct trial *trial, json_object *record)
{
	struct queue *queue = container_of(trial, struct queue, trial);

	if (record && !sweep_is_over(queue->current))
		keep_trial(queue, record);
	json_unref(&record);
	timer_set(&queue->timer, 0, proceed);
}

static void start_trial(struct queue *queue)
{
	const struct sweep *sweep = queue->current;
	const struct cell *cell = next_cell(sweep);
	struct path *path = paths_find(queue->paths, cell->path);

	/* A cell must not mix the trials of two configurations. */
	if (!path || path->epoch > queue->epoch || path->config.transport != cell->transport) {
		on_trial(&queue->trial, record_failure(path ? "a reload changed the path"
							    : "a reload removed the path"));
		return;
	}
	queue->trial.warmup = sweep->warmup;
	queue->trial.duration = sweep->duration;
	trial_start(&queue->trial, path, &cell->settings);
}

static void on_quiet(void *context)
{
	struct queue *queue = context;

	queue->trial.quiet_since = clock_now();
	queue->trial.census_taken = 0;
	timer_set(&queue->timer, 0, proceed);
}

static void start_next_sweep(struct queue *queue)
{
	struct sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		if (sweep->state == SWEEP_QUEUED)
			break;
	queue->current = sweep;
	json_unref(&queue->disturbed);
	memset(&queue->trial.evidence, 0, sizeof(queue->trial.evidence));
	if (!sweep) {
		paths_release(queue->paths);
		return;
	}
	queue->waiting--;
	queue->epoch = queue->paths->epoch;
	sweep->state = SWEEP_RUNNING;
	sweep->started = clock_read(CLOCK_REALTIME);
	json_unref(&sweep->host);
	sweep->host = host_facts(queue->paths->cores->config, &queue->paths->cores->topology);
	log_sweep(LOG_INFO, sweep->id, "running, for about %.0f s", sweep_estimated_seconds(sweep));
	paths_hold(queue->paths, on_quiet, queue);
}

static void proceed(struct timer *timer)
{
	struct queue *queue = container_of(timer, struct queue, timer);
	struct sweep *sweep = queue->current;

	if (!sweep_is_over(sweep) && sweep->trials_done < sweep_trials(sweep)) {
		start_trial(queue);
		return;
	}
	if (!sweep_is_over(sweep))
		conclude(queue, sweep,
			 sweep->trials_failed == sweep->trials_done ? SWEEP_FAILED : SWEEP_DONE);
	start_next_sweep(queue);
	forget_old(queue);
}

void queue_init(struct queue *queue, struct paths *paths)
{
	memset(queue, 0, sizeof(*queue));
	queue->paths = paths;
	queue->trial.monitor = paths->monitor;
	queue->trial.done = on_trial;
	TAILQ_INIT(&queue->sweeps);
}

void queue_shut(struct queue *queue)
{
	struct sweep *sweep;

	timer_cancel(&queue->timer);
	trial_abandon(&queue->trial);
	json_unref(&queue->disturbed);
	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		if (!sweep_is_over(sweep))
			conclude(queue, sweep, SWEEP_INTERRUPTED);
}

void queue_free(struct queue *queue)
{
	struct sweep *next;

	for (struct sweep *sweep = TAILQ_FIRST(&queue->sweeps); sweep; sweep = next) {
		next = TAILQ_NEXT(sweep, link);
		sweep_release(sweep);
	}
}

int queue_submit(struct queue *queue, struct sweep *sweep, struct error *error)
{
	if (queue->waiting == MAX_QUEUED) {
		sweep_release(sweep);
		return error_set(error, EBUSY, "the limit of %d queued sweeps is reached",
				 MAX_QUEUED);
	}
	forget_old(queue);
	TAILQ_INSERT_TAIL(&queue->sweeps, sweep, link);
	queue->waiting++;
	if (!queue->current)
		start_next_sweep(queue);
	return 0;
}

void queue_cancel(struct queue *queue, struct sweep *sweep)
{
	if (sweep_is_over(sweep))
		return;
	conclude(queue, sweep, SWEEP_CANCELLED);
	if (sweep == queue->current && queue->trial.path)
		trial_cancel(&queue->trial);
	else if (sweep == queue->current)
		timer_set(&queue->timer, 0, proceed);
}

struct sweep *queue_find(const struct queue *queue, const char *id)
{
	struct sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		if (!strcmp(sweep->id, id))
			break;
	return sweep;
}
