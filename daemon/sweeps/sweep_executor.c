#include "daemon/sweeps/sweep_executor.h"

#include <limits.h>
#include <string.h>

#include "common/log.h"
#include "daemon/store/history.h"
#include "daemon/sweeps/record.h"
#include "daemon/sweeps/ruling.h"
#include "host/facts.h"
#include "plan/request.h"
#include "results/causes.h"

#define TRIALS_IN_A_RERUN 3

/* How long a sweep waits for a peer that it has just lost, which may only be restarting. */
#define PEER_GRACE (5 * SECOND)
#define PEER_LOOK (250 * MILLISECOND)

static void proceed(struct timer *timer);

static bool is_hearing(const struct live_sweep *sweep)
{
	return sweep->trials_done == sweep_trials(sweep);
}

/* Repeats are interleaved, so that drift touches all cells alike. */
static size_t current_cell(const struct live_sweep *sweep)
{
	return is_hearing(sweep) ? sweep->cells_judged : sweep->trials_done % sweep->cell_count;
}

static void open_hearing(struct sweep_executor *executor, size_t index, struct hearing *hearing)
{
	const struct live_sweep *sweep = executor->sweep;
	auto_json json_object *cell = sweep_cell(sweep, index, sweep->trials_done);

	*hearing = ruling_open(sweep, cell);
	/* The rest of its party would not run again, so no rerun could tell. */
	hearing->inconclusive = sweep->start_at ? UINT_MAX : 0;
	if (sweep->baselines)
		hearing->baseline = baseline_from_digests(sweep->baselines, cell);
	else
		history_recall(executor->store, cell, hearing);
	ladders_add(&executor->ladders, cell, hearing->sample);
}

static void close_hearing(struct live_sweep *sweep, struct hearing *hearing)
{
	auto_json json_object *cell = sweep_cell(sweep, sweep->cells_judged, sweep->trials_done);

	ruling_close(sweep, cell, hearing);
	if (verdict_of(cell) == VERDICT_REGRESSED)
		log_sweep(LOG_WARNING, sweep->id, "%s %s has regressed. %s",
			  json_get_string(cell, "path"), json_get_string(cell, "cell"),
			  json_get_string(json_get(cell, "comparison"), "summary"));
}

static void take_rerun(struct sweep_executor *executor, size_t index, json_object *record)
{
	const struct live_sweep *sweep = executor->sweep;
	auto_json json_object *identity = NULL, *sample = NULL;
	json_object **trials = &executor->reruns[index];

	*trials = *trials ? *trials : json_new_array();
	json_append(*trials, json_object_get(record));
	if (json_length(*trials) < (sweep->search ? 1 : MIN(sweep->repeats, TRIALS_IN_A_RERUN)))
		return;
	identity = json_from_own(sweep->cells[sweep->cells_judged + index].identity);
	sample = sample_of(identity, *trials);
	if (hearing_wants_rerun(&executor->hearings[index]))
		hearing_take_rerun(&executor->hearings[index], sample);
	json_unref(trials);
}

static bool has_failed(json_object *records)
{
	return json_get(json_at(records, 0), "error");
}

/*
 * A trial that the host disturbed is run once more. So is one that broke off at a peer: only taking
 * the peer's lock anew tells whether it was paused or restarted.
 */
static bool must_repeat(struct sweep_executor *executor, json_object *records)
{
	bool lost_peer = has_failed(records) && executor->lock_set.count > 1;
	unsigned int flags = 0;

	for (size_t i = 0; i < json_length(records); i++)
		flags |= flags_from_json(json_get(json_at(records, i), "flags"));
	if (executor->sweep->start_at ||
	    (lost_peer ? has_failed(executor->first_try)
		       : executor->first_try || !(flags & FLAGS_OF_DISTURBANCE)))
		return false;
	json_unref(&executor->first_try);
	executor->first_try = json_object_get(records);
	executor->lock_set.broken |= lost_peer;
	return true;
}

/* The second try counts, and carries the first. */
static void attach_first_try(struct sweep_executor *executor, json_object *records)
{
	for (size_t i = 0; i < json_length(executor->first_try); i++)
		json_put(json_at(records, i), "discarded",
			 json_object_get(json_at(executor->first_try, i)));
	json_unref(&executor->first_try);
}

/* Once a search has ended, its result takes the place of its last probe. */
static bool must_search_on(struct sweep_executor *executor, json_object *records)
{
	json_object *result;

	if (!executor->sweep->search)
		return false;
	result = search_take(&executor->search, json_object_get(json_at(records, 0)));
	if (!result)
		return true;
	json_object_array_put_idx(records, 0, result);
	search_free(&executor->search);
	return false;
}

static void note_job(const struct live_sweep *sweep, json_object *record)
{
	json_object *job = request_member(sweep->request, "job");
	auto_text struct text note = { 0 };

	if (!json_get(job, "exclusive") || json_get_bool(job, "exclusive"))
		return;
	text_addf(&note, "Job %s ran on a shared node, where other jobs may have been at work.",
		  json_scalar(json_get(job, "id")));
	note_add(record, cause_name(CAUSE_SHARED_NODE), note.data);
}

static void keep(struct sweep_executor *executor, json_object *records)
{
	size_t first = current_cell(executor->sweep);
	bool rerun = is_hearing(executor->sweep);

	for (size_t i = 0; i < json_length(records); i++) {
		note_job(executor->sweep, json_at(records, i));
		sweep_add_trial(executor->sweep, first + i, json_at(records, i));
		if (rerun)
			take_rerun(executor, i, json_at(records, i));
	}
	executor->progressed(executor);
}

/* A peer's pause says nothing of the link, so the cells keep the metrics that they had. */
static void excuse(struct sweep_executor *executor)
{
	struct planned_cell *cell = &executor->sweep->cells[current_cell(executor->sweep)];

	for (size_t i = 0; i < cell->company; i++)
		cell[i].excused = true;
	executor->sweep->excused = true;
	executor->excused = clock_read(CLOCK_REALTIME);
}

static void take_records(struct sweep_executor *executor, json_object *records)
{
	attach_first_try(executor, records);
	if (!must_search_on(executor, records))
		keep(executor, records);
}

static void on_trial(struct trial_runner *trial, json_object *records)
{
	struct sweep_executor *executor = container_of(trial, struct sweep_executor, trial);

	if (records && !sweep_is_over(executor->sweep) && !must_repeat(executor, records))
		take_records(executor, records);
	json_unref(&records);
	timer_set(&executor->timer, 0, proceed);
}

static void fail_trial(struct sweep_executor *executor, size_t count, const char *cause,
		       bool declined)
{
	auto_json json_object *records = json_new_array();

	while (json_length(records) < count)
		json_append(records, record_failure(cause, declined));
	take_records(executor, records);
	timer_set(&executor->timer, 0, proceed);
}

static void handle_unavailable_host(struct sweep_executor *executor, size_t count, int code,
				    const char *cause)
{
	if (clock_now() < executor->grace_ends) {
		lock_set_release(&executor->lock_set);
		timer_set(&executor->timer, PEER_LOOK, proceed);
		return;
	}
	if (code == -EPERM)
		excuse(executor);
	fail_trial(executor, count, cause, true);
}

/* Returns false if they are yet to be had: the executor then proceeds again when they are. */
static bool has_hosts(struct sweep_executor *executor, const struct planned_cell *company)
{
	auto_names struct names peers = { 0 };

	for (const struct planned_cell *cell = company; cell < company + company->company; cell++)
		if (*cell->peer && names_find(&peers, cell->peer) == peers.count)
			names_addf(&peers, "%s", cell->peer);
	if (lock_set_covers(&executor->lock_set, &peers))
		return true;
	if (executor->lock_set.broken)
		executor->grace_ends = clock_now() + PEER_GRACE;
	paths_remove_temporary(executor->paths);
	lock_set_acquire(&executor->lock_set, &peers);
	return false;
}

static int make_spec(struct sweep_executor *executor, const struct planned_cell *cell,
		     struct trial_spec *spec, struct error *error)
{
	struct path *path = paths_provide(executor->paths, cell->path, cell->peer);

	if (!path)
		return error_set(error, ENOENT, "a reload removed the path");
	/* A cell must not mix the trials of two configurations. */
	if (path->epoch > executor->epoch || path->config.transport != cell->transport)
		return error_set(error, ESTALE, "a reload changed the path");
	*spec = (struct trial_spec){ path, cell->settings };
	if (executor->sweep->search)
		spec->settings.rate = executor->search.rate;
	return 0;
}

static void start_trial(struct sweep_executor *executor)
{
	const struct planned_cell *cell = &executor->sweep->cells[current_cell(executor->sweep)];
	struct trial_spec specs[MAX_TOGETHER];
	struct error error;
	int rc;

	if (!has_hosts(executor, cell))
		return;
	if (executor->sweep->search && !executor->search.probes)
		search_begin(&executor->search, cell->settings.rate);
	rc = lock_set_error(&executor->lock_set, &error);
	if (rc < 0) {
		handle_unavailable_host(executor, cell->company, rc, error.message);
		return;
	}
	executor->grace_ends = 0;
	for (size_t i = 0; i < cell->company && !rc; i++)
		rc = make_spec(executor, &cell[i], &specs[i], &error);
	if (rc < 0)
		fail_trial(executor, cell->company, error.message, false);
	else
		trial_runner_start(&executor->trial, specs, cell->company);
}

static void hear(struct sweep_executor *executor)
{
	struct live_sweep *sweep = executor->sweep;

	for (; executor->hearing_count < sweep->cells[sweep->cells_judged].company;
	     executor->hearing_count++)
		open_hearing(executor, sweep->cells_judged + executor->hearing_count,
			     &executor->hearings[executor->hearing_count]);
	for (size_t i = 0; i < executor->hearing_count; i++) {
		if (hearing_wants_rerun(&executor->hearings[i])) {
			start_trial(executor);
			return;
		}
	}
	for (size_t i = 0; i < executor->hearing_count; i++)
		close_hearing(sweep, &executor->hearings[i]);
	executor->hearing_count = 0;
	executor->progressed(executor);
	timer_set(&executor->timer, 0, proceed);
}

static void proceed(struct timer *timer)
{
	struct sweep_executor *executor = container_of(timer, struct sweep_executor, timer);
	struct live_sweep *sweep = executor->sweep;

	if (sweep_is_over(sweep)) {
		executor->ended(executor);
	} else if (!is_hearing(sweep)) {
		start_trial(executor);
	} else if (sweep->cells_judged < sweep->cell_count) {
		hear(executor);
	} else {
		json_unref(&sweep->cliffs);
		sweep->cliffs = ladders_find_cliffs(&executor->ladders);
		executor->ended(executor);
	}
}

static void on_quiet(void *context)
{
	struct sweep_executor *executor = context;

	executor->trial.quiet_since = clock_now();
	timer_set(&executor->timer, 0, proceed);
}

static void on_locked(struct lock_set *lock_set)
{
	struct sweep_executor *executor = container_of(lock_set, struct sweep_executor, lock_set);
	struct error ignored;

	executor->sweep->waiting_for[0] = '\0';
	if (lock_set_error(lock_set, &ignored) < 0)
		timer_set(&executor->timer, 0, proceed);
	else
		paths_hold(executor->paths, on_quiet, executor);
}

static void on_refused(struct lock_set *lock_set, const char *host)
{
	struct sweep_executor *executor = container_of(lock_set, struct sweep_executor, lock_set);

	text_copy(executor->sweep->waiting_for, sizeof(executor->sweep->waiting_for), host);
	paths_release(executor->paths);
}

void executor_start(struct sweep_executor *executor, struct live_sweep *sweep)
{
	const struct cores *cores = executor->paths->cores;

	executor->sweep = sweep_share(sweep);
	executor->epoch = executor->paths->epoch;
	json_unref(&sweep->host);
	sweep->host = host_facts(cores->config, &cores->topology);
	executor->lock_set = (struct lock_set){
		.lock = &executor->paths->lock,
		.self = cores->config->fleet.self,
		.party = *sweep->party ? sweep->party : sweep->id,
		.holder = sweep_holder(sweep),
		.ready = on_locked,
		.refused = on_refused,
	};
	executor->trial = (struct trial_runner){
		.monitor = executor->paths->monitor,
		.party = executor->lock_set.party,
		.start_at = sweep->start_at,
		.host = sweep->host,
		.warmup = sweep->warmup,
		.duration = sweep->duration,
		/* A sender that sleeps sends in bursts, which a short queue loses. */
		.eager = sweep->search,
		.done = on_trial,
	};
	timer_set(&executor->timer, 0, proceed);
}

void executor_cancel(struct sweep_executor *executor)
{
	if (executor->trial.count)
		trial_runner_cancel(&executor->trial);
	else
		timer_set(&executor->timer, 0, proceed);
}

void executor_abandon(struct sweep_executor *executor)
{
	timer_cancel(&executor->timer);
	trial_runner_abandon(&executor->trial);
	paths_stop_waiting(executor->paths);
	lock_set_release(&executor->lock_set);
	json_unref(&executor->first_try);
	executor->grace_ends = 0;
	search_free(&executor->search);
	ladders_free(&executor->ladders);
	for (size_t i = 0; i < executor->hearing_count; i++) {
		hearing_free(&executor->hearings[i]);
		json_unref(&executor->reruns[i]);
	}
	executor->hearing_count = 0;
	sweep_release(executor->sweep);
	executor->sweep = NULL;
}
