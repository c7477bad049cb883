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

/* Reads the baselines of the open hearings, into copies of what the store needs of them. */
struct baseline_lookup {
	struct job job;
	struct sweep_executor *executor;
	size_t count;
	json_object *identities[MAX_TOGETHER];
	struct hearing hearings[MAX_TOGETHER];
};

static void dispatch(struct sweep_executor *executor, enum executor_event event);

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
	dispatch(executor, ON_TRIAL_ENDED);
}

static const struct planned_cell *next_cells(const struct sweep_executor *executor)
{
	return &executor->sweep->cells[current_cell(executor->sweep)];
}

static void fail_trial(struct sweep_executor *executor, const char *cause, bool declined)
{
	auto_json json_object *records = json_new_array();

	while (json_length(records) < next_cells(executor)->company)
		json_append(records, record_failure(cause, declined));
	take_records(executor, records);
}

static struct names next_peers(const struct sweep_executor *executor)
{
	const struct planned_cell *first = next_cells(executor);
	struct names peers = { 0 };

	for (const struct planned_cell *cell = first; cell < first + first->company; cell++)
		if (*cell->peer && names_find(&peers, cell->peer) == peers.count)
			names_addf(&peers, "%s", cell->peer);
	return peers;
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

static int run_lookup(struct job *job, void *store, struct error *error)
{
	struct baseline_lookup *lookup = container_of(job, struct baseline_lookup, job);

	for (size_t i = 0; i < lookup->count; i++)
		history_recall(store, lookup->identities[i], &lookup->hearings[i]);
	return 0;
}

static void destroy_lookup(struct job *job)
{
	struct baseline_lookup *lookup = container_of(job, struct baseline_lookup, job);

	for (size_t i = 0; i < lookup->count; i++) {
		json_unref(&lookup->identities[i]);
		hearing_free(&lookup->hearings[i]);
	}
	free(lookup);
}

static void end_lookup(struct sweep_executor *executor)
{
	job_release(executor->lookup);
	executor->lookup = NULL;
}

static void on_lookup(struct job *job)
{
	struct baseline_lookup *lookup = container_of(job, struct baseline_lookup, job);
	struct sweep_executor *executor = lookup->executor;

	for (size_t i = 0; i < lookup->count; i++) {
		executor->hearings[i].baseline = json_object_get(lookup->hearings[i].baseline);
		executor->hearings[i].lasting = lookup->hearings[i].lasting;
		executor->hearings[i].forgetful = lookup->hearings[i].forgetful;
	}
	end_lookup(executor);
	dispatch(executor, ON_BASELINES_READ);
}

static void on_quiet(void *context)
{
	struct sweep_executor *executor = context;

	executor->trial.quiet_since = clock_now();
	dispatch(executor, ON_QUIET);
}

static enum executor_event plan_trial(struct sweep_executor *executor)
{
	auto_names struct names peers = next_peers(executor);
	struct error ignored;

	if (!lock_set_covers(&executor->lock_set, &peers))
		return executor->lock_set.broken ? ON_PEER_LOST : ON_NEED_HOSTS;
	if (executor->sweep->search && !executor->search.probes)
		search_begin(&executor->search, next_cells(executor)->settings.rate);
	return lock_set_error(&executor->lock_set, &ignored) < 0 ? ON_HOST_UNAVAILABLE
								 : ON_HOSTS_READY;
}

static enum executor_event plan_verdicts(struct sweep_executor *executor)
{
	struct live_sweep *sweep = executor->sweep;

	if (!executor->hearing_count) {
		executor->hearing_count = next_cells(executor)->company;
		for (size_t i = 0; i < executor->hearing_count; i++)
			open_hearing(executor, sweep->cells_judged + i, &executor->hearings[i]);
		if (!sweep->baselines)
			return ON_NEED_BASELINES;
	}
	for (size_t i = 0; i < executor->hearing_count; i++)
		if (hearing_wants_rerun(&executor->hearings[i]))
			return plan_trial(executor);
	for (size_t i = 0; i < executor->hearing_count; i++)
		close_hearing(sweep, &executor->hearings[i]);
	executor->hearing_count = 0;
	executor->progressed(executor);
	return ON_STEP_DONE;
}

/* What is done on entering each state. It returns the event that follows at once, if one does. */

static enum executor_event enter_idle(struct sweep_executor *executor)
{
	executor->ended(executor);
	return ON_NOTHING;
}

static enum executor_event enter_planning(struct sweep_executor *executor)
{
	struct live_sweep *sweep = executor->sweep;

	if (sweep_is_over(sweep))
		return ON_FINISHED;
	if (!is_hearing(sweep))
		return plan_trial(executor);
	if (sweep->cells_judged < sweep->cell_count)
		return plan_verdicts(executor);
	json_unref(&sweep->cliffs);
	sweep->cliffs = ladders_find_cliffs(&executor->ladders);
	return ON_FINISHED;
}

static enum executor_event enter_locking(struct sweep_executor *executor)
{
	auto_names struct names peers = next_peers(executor);

	paths_remove_temporary(executor->paths);
	lock_set_acquire(&executor->lock_set, &peers);
	return ON_NOTHING;
}

static enum executor_event enter_quiescing(struct sweep_executor *executor)
{
	paths_hold(executor->paths, on_quiet, executor);
	return ON_NOTHING;
}

static enum executor_event enter_awaiting_peer(struct sweep_executor *executor)
{
	lock_set_release(&executor->lock_set);
	return ON_NOTHING;
}

static enum executor_event enter_failing_trial(struct sweep_executor *executor)
{
	struct error error;

	if (lock_set_error(&executor->lock_set, &error) == -EPERM)
		excuse(executor);
	fail_trial(executor, error.message, true);
	return ON_STEP_DONE;
}

static enum executor_event enter_trial(struct sweep_executor *executor)
{
	const struct planned_cell *cell = next_cells(executor);
	struct trial_spec specs[MAX_TOGETHER];
	struct error error;

	for (size_t i = 0; i < cell->company; i++) {
		if (make_spec(executor, &cell[i], &specs[i], &error) < 0) {
			fail_trial(executor, error.message, false);
			return ON_TRIAL_ENDED;
		}
	}
	trial_runner_start(&executor->trial, specs, cell->company);
	return ON_NOTHING;
}

static enum executor_event enter_aborting_trial(struct sweep_executor *executor)
{
	trial_runner_cancel(&executor->trial);
	return ON_NOTHING;
}

static enum executor_event enter_reading_baselines(struct sweep_executor *executor)
{
	struct baseline_lookup *lookup = must_calloc(1, sizeof(*lookup));

	lookup->job =
		(struct job){ .run = run_lookup, .done = on_lookup, .destroy = destroy_lookup };
	lookup->executor = executor;
	lookup->count = executor->hearing_count;
	for (size_t i = 0; i < lookup->count; i++) {
		lookup->identities[i] = json_from_own(next_cells(executor)[i].identity);
		lookup->hearings[i].sample = json_clone(executor->hearings[i].sample);
		lookup->hearings[i].criteria = executor->hearings[i].criteria;
	}
	executor->lookup = &lookup->job;
	job_submit(&executor->store->jobs, executor->lookup);
	return ON_NOTHING;
}

/* A rerun takes the hosts anew. */
static enum executor_event enter_awaiting_store(struct sweep_executor *executor)
{
	lock_set_release(&executor->lock_set);
	paths_release(executor->paths);
	return ON_NOTHING;
}

static enum executor_event enter_skipping_baselines(struct sweep_executor *executor)
{
	end_lookup(executor);
	for (size_t i = 0; i < executor->hearing_count; i++) {
		executor->hearings[i].baseline = baseline_create("history");
		executor->hearings[i].forgetful = true;
	}
	return ON_STEP_DONE;
}

static enum executor_event (*const enter[EXECUTOR_STATE_COUNT])(struct sweep_executor *) = {
	[EXECUTOR_IDLE] = enter_idle,
	[EXECUTOR_PLANNING] = enter_planning,
	[EXECUTOR_LOCKING] = enter_locking,
	[EXECUTOR_QUIESCING] = enter_quiescing,
	[EXECUTOR_AWAITING_PEER] = enter_awaiting_peer,
	[EXECUTOR_FAILING_TRIAL] = enter_failing_trial,
	[EXECUTOR_IN_TRIAL] = enter_trial,
	[EXECUTOR_ABORTING_TRIAL] = enter_aborting_trial,
	[EXECUTOR_READING_BASELINES] = enter_reading_baselines,
	[EXECUTOR_AWAITING_STORE] = enter_awaiting_store,
	[EXECUTOR_SKIPPING_BASELINES] = enter_skipping_baselines,
};

static void on_timeout(struct timer *timer)
{
	dispatch(container_of(timer, struct sweep_executor, timer), ON_TIMEOUT);
}

static void dispatch(struct sweep_executor *executor, enum executor_event event)
{
	struct executor_fsm *fsm = &executor->fsm;

	fsm->store_blocked_since = executor->store->jobs.blocked_since;
	for (uint64_t now = clock_now(); executor_fsm_step(fsm, event, now);) {
		timer_cancel(&executor->timer);
		if (fsm->deadline != NEVER)
			timer_set(&executor->timer, fsm->deadline - now, on_timeout);
		event = enter[fsm->state] ? enter[fsm->state](executor) : ON_NOTHING;
	}
}

static void on_locked(struct lock_set *lock_set)
{
	struct sweep_executor *executor = container_of(lock_set, struct sweep_executor, lock_set);
	struct error ignored;

	executor->sweep->waiting_for[0] = '\0';
	dispatch(executor,
		 lock_set_error(lock_set, &ignored) < 0 ? ON_HOST_UNAVAILABLE : ON_HOSTS_LOCKED);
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
	dispatch(executor, ON_START);
}

void executor_cancel(struct sweep_executor *executor)
{
	dispatch(executor, ON_CANCEL);
}

void executor_abandon(struct sweep_executor *executor)
{
	timer_cancel(&executor->timer);
	trial_runner_abandon(&executor->trial);
	paths_stop_waiting(executor->paths);
	lock_set_release(&executor->lock_set);
	json_unref(&executor->first_try);
	end_lookup(executor);
	executor->fsm = (struct executor_fsm){ 0 };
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
