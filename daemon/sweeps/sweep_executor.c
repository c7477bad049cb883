#include "daemon/sweeps/sweep_executor.h"

#include <limits.h>

#include "common/log.h"
#include "daemon/store/history.h"
#include "host/facts.h"

#define TRIALS_IN_A_RERUN 3

/* Reads the baselines of the open assessments, into copies of what the store needs of them. */
struct baseline_lookup {
	struct job job;
	struct sweep_executor *executor;
	struct live_sweep *sweep; /* for the keys of its cells, which never change */
	size_t first, count;
	struct assessment assessments[MAX_TOGETHER];
};

static void dispatch(struct sweep_executor *executor, enum executor_event event);

/* Repeats are interleaved, so that drift touches all cells alike. */
static size_t current_cell(const struct live_sweep *sweep)
{
	return sweep_has_all_trials(sweep)
		       ? sweep->cells_judged
		       : sweep->result.heading.progress.done % sweep->plan.cells.count;
}

static const struct planned_cell *next_cells(const struct sweep_executor *executor)
{
	return &executor->sweep->plan.cells.item[current_cell(executor->sweep)];
}

static struct assessment open_assessment(struct sweep_executor *executor, size_t index)
{
	const struct live_sweep *sweep = executor->sweep;
	const struct cell *cell = &sweep->result.cells.item[index];
	struct assessment assessment = assessment_begin(cell, &sweep->result, sweep->plan.criteria);

	/* The rest of its party would not run again, so no rerun could tell. */
	assessment.inconclusive = sweep->plan.start_at ? UINT_MAX : 0;
	if (sweep->plan.baselines.count)
		assessment.baseline = baseline_given(&sweep->plan.baselines, &cell->identity);
	size_curves_add(&executor->curves, &cell->identity, &assessment.sample);
	return assessment;
}

static void close_assessment(struct live_sweep *sweep, struct assessment *assessment)
{
	const struct cell *cell = &sweep->result.cells.item[sweep->cells_judged];

	live_sweep_judge(sweep, assessment);
	if (cell->outcome.verdict == VERDICT_REGRESSED)
		log_sweep(LOG_WARNING, sweep_id(sweep), "%s %s has regressed. %s",
			  cell->identity.key.path, cell->identity.key.name,
			  cell->outcome.comparison.summary);
}

/* Once its last trial has come. */
static void take_rerun(struct sweep_executor *executor, size_t index)
{
	const struct live_sweep *sweep = executor->sweep;
	const struct cell *cell = &sweep->result.cells.item[sweep->cells_judged + index];
	size_t length = sweep->plan.search ? 1 : MIN(sweep->plan.repeats, TRIALS_IN_A_RERUN);
	auto_struct(sample) sample = { 0 };

	if (cell->reruns.count % length || !assessment_wants_rerun(&executor->assessments[index]))
		return;
	sample = sample_of_trials(
		&cell->identity,
		&(struct trials){ length, cell->reruns.item + cell->reruns.count - length });
	assessment_take_rerun(&executor->assessments[index], &sample);
}

static bool has_failed(const struct trials *trials)
{
	return trials->count && trials->item->error;
}

/*
 * A trial that the host disturbed is run once more. So is one that broke off at a peer: only taking
 * the peer's lock anew tells whether it was paused or restarted.
 */
static bool must_repeat(const struct sweep_executor *executor, const struct trials *trials)
{
	unsigned int flags = 0;

	list_for_each(trial, trials)
		flags |= trial->flags;
	if (executor->sweep->plan.start_at)
		return false;
	if (has_failed(trials) && executor->lock_set.count > 1)
		return !has_failed(&executor->first_try);
	return !executor->first_try.count && flags & FLAGS_OF_DISTURBANCE;
}

static void keep_trial(struct sweep_executor *executor, size_t cell, struct trial trial)
{
	const char *job = executor->sweep->plan.shared_job;

	if (job)
		trial_note(&trial, CAUSE_SHARED_NODE,
			   "Job %s ran on a shared node, where other jobs may have been at work.",
			   job);
	live_sweep_add_trial(executor->sweep, cell, trial);
}

/* Takes over @trials. A second try counts, and carries the first. */
static void take_trials(struct sweep_executor *executor, struct trials trials)
{
	size_t first = current_cell(executor->sweep);
	bool rerun = sweep_has_all_trials(executor->sweep);

	for (size_t i = 0; i < executor->first_try.count; i++) {
		trials.item[i].discarded = must_calloc(1, sizeof(struct trial));
		struct_copy(trial, trials.item[i].discarded, &executor->first_try.item[i]);
	}
	trials_free(&executor->first_try);
	if (!executor->sweep->plan.search || search_take(&executor->search, trials.item)) {
		for (size_t i = 0; i < trials.count; i++) {
			keep_trial(executor, first + i, trials.item[i]);
			if (rerun)
				take_rerun(executor, i);
		}
		executor->progressed(executor);
	}
	free(trials.item);
}

/* A peer's pause says nothing of the link, so the cells keep the metrics that they had. */
static void excuse(struct sweep_executor *executor)
{
	for (size_t i = 0; i < next_cells(executor)->group_size; i++)
		executor->sweep->cells[current_cell(executor->sweep) + i].excused = true;
	executor->excused = clock_read(CLOCK_REALTIME);
}

static void on_trial(struct joint_trial *trial, struct trials trials)
{
	struct sweep_executor *executor = container_of(trial, struct sweep_executor, trial);

	if (!trials.count || sweep_is_over(executor->sweep)) {
		trials_free(&trials);
	} else if (must_repeat(executor, &trials)) {
		executor->lock_set.broken |= has_failed(&trials);
		trials_free(&executor->first_try);
		executor->first_try = trials;
	} else {
		take_trials(executor, trials);
	}
	dispatch(executor, ON_TRIAL_ENDED);
}

static void fail_trial(struct sweep_executor *executor, const char *cause, bool declined)
{
	take_trials(executor, trials_make_failed(next_cells(executor)->group_size,
						 clock_read(CLOCK_REALTIME), cause, declined));
}

static struct names next_peers(const struct sweep_executor *executor)
{
	const struct planned_cell *first = next_cells(executor);
	struct names peers = { 0 };

	for (const struct planned_cell *cell = first; cell < first + first->group_size; cell++)
		if (*cell->peer)
			names_add_once(&peers, cell->peer);
	return peers;
}

static int find_path(struct sweep_executor *executor, const struct planned_cell *cell,
		     struct path **found, struct error *error)
{
	struct path *path = cell->inbound ? paths_provide_reversed(executor->paths, cell->path)
					  : paths_provide(executor->paths, cell->path, cell->peer);

	if (!path)
		return error_set(error, ENOENT, "a reload removed the path");
	/* A cell must not mix the trials of two configurations. */
	if (path->epoch > executor->epoch || path->config.transport != cell->transport)
		return error_set(error, ESTALE, "a reload changed the path");
	if (path_is_in_trial(path))
		return error_set(error, EBUSY, "the path is sending for a sweep of its peer");
	*found = path;
	return 0;
}

static int make_spec(struct sweep_executor *executor, const struct planned_cell *cell,
		     struct trial_spec *spec, struct error *error)
{
	*spec = (struct trial_spec){ NULL, cell->settings };
	if (executor->sweep->plan.search)
		spec->settings.rate = executor->search.rate;
	/* A GPU stays with the port that it is near. */
	if (cell->inbound) {
		spec->settings.tx_gpu = cell->settings.rx_gpu;
		spec->settings.rx_gpu = cell->settings.tx_gpu;
	}
	return cell->inbound && *cell->peer ? 0 : find_path(executor, cell, &spec->path, error);
}

static int run_lookup(struct job *job, void *store, struct error *error)
{
	struct baseline_lookup *lookup = container_of(job, struct baseline_lookup, job);

	for (size_t i = 0; i < lookup->count; i++)
		history_recall(store,
			       &lookup->sweep->result.cells.item[lookup->first + i].identity.key,
			       &lookup->assessments[i]);
	return 0;
}

static void destroy_lookup(struct job *job)
{
	struct baseline_lookup *lookup = container_of(job, struct baseline_lookup, job);

	for (size_t i = 0; i < lookup->count; i++)
		assessment_free(&lookup->assessments[i]);
	live_sweep_release(lookup->sweep);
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
		executor->assessments[i].baseline = lookup->assessments[i].baseline;
		lookup->assessments[i].baseline = (struct baseline){ 0 };
		executor->assessments[i].lasting = lookup->assessments[i].lasting;
		executor->assessments[i].baseline_unreadable =
			lookup->assessments[i].baseline_unreadable;
	}
	end_lookup(executor);
	dispatch(executor, ON_BASELINES_READ);
}

static void on_quiet(void *context)
{
	struct sweep_executor *executor = context;

	executor->trial.own.quiet_since = clock_now();
	dispatch(executor, ON_QUIET);
}

static enum executor_event plan_trial(struct sweep_executor *executor)
{
	auto_names struct names peers = next_peers(executor);
	struct error ignored;

	if (!lock_set_covers(&executor->lock_set, &peers))
		return executor->lock_set.broken ? ON_PEER_LOST : ON_NEED_HOSTS;
	if (executor->sweep->plan.search && !executor->search.begun)
		search_begin(&executor->search, next_cells(executor)->settings.rate);
	return lock_set_error(&executor->lock_set, &ignored) < 0 ? ON_HOST_UNAVAILABLE
								 : ON_HOSTS_READY;
}

static enum executor_event plan_verdicts(struct sweep_executor *executor)
{
	struct live_sweep *sweep = executor->sweep;

	if (!executor->assessment_count) {
		executor->assessment_count = next_cells(executor)->group_size;
		for (size_t i = 0; i < executor->assessment_count; i++)
			executor->assessments[i] =
				open_assessment(executor, sweep->cells_judged + i);
		if (!sweep->plan.baselines.count)
			return ON_NEED_BASELINES;
	}
	for (size_t i = 0; i < executor->assessment_count; i++)
		if (assessment_wants_rerun(&executor->assessments[i]))
			return plan_trial(executor);
	for (size_t i = 0; i < executor->assessment_count; i++)
		close_assessment(sweep, &executor->assessments[i]);
	executor->assessment_count = 0;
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
	if (!sweep_has_all_trials(sweep))
		return plan_trial(executor);
	if (sweep->cells_judged < sweep->plan.cells.count)
		return plan_verdicts(executor);
	size_curves_finish(&executor->curves, &sweep->result.details.cliffs);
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

	for (size_t i = 0; i < cell->group_size; i++) {
		if (make_spec(executor, &cell[i], &specs[i], &error) < 0) {
			fail_trial(executor, error.message, false);
			return ON_TRIAL_ENDED;
		}
	}
	joint_trial_start(&executor->trial, cell, specs, cell->group_size);
	return ON_NOTHING;
}

static enum executor_event enter_aborting_trial(struct sweep_executor *executor)
{
	joint_trial_cancel(&executor->trial);
	return ON_NOTHING;
}

static enum executor_event enter_reading_baselines(struct sweep_executor *executor)
{
	struct baseline_lookup *lookup = must_calloc(1, sizeof(*lookup));

	lookup->job =
		(struct job){ .run = run_lookup, .done = on_lookup, .destroy = destroy_lookup };
	lookup->executor = executor;
	lookup->sweep = live_sweep_share(executor->sweep);
	lookup->first = executor->sweep->cells_judged;
	lookup->count = executor->assessment_count;
	for (size_t i = 0; i < lookup->count; i++) {
		struct_copy(sample, &lookup->assessments[i].sample,
			    &executor->assessments[i].sample);
		lookup->assessments[i].criteria = executor->assessments[i].criteria;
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
	for (size_t i = 0; i < executor->assessment_count; i++)
		executor->assessments[i].baseline_unreadable = true;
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

	string_set(&executor->sweep->result.heading.waiting_for, NULL);
	dispatch(executor,
		 lock_set_error(lock_set, &ignored) < 0 ? ON_HOST_UNAVAILABLE : ON_HOSTS_LOCKED);
}

static void on_refused(struct lock_set *lock_set, const char *host)
{
	struct sweep_executor *executor = container_of(lock_set, struct sweep_executor, lock_set);

	if (!sweep_is_over(executor->sweep))
		string_set(&executor->sweep->result.heading.waiting_for, host);
	paths_release(executor->paths);
}

void executor_start(struct sweep_executor *executor, struct live_sweep *sweep)
{
	const struct cores *cores = executor->paths->cores;
	auto_json json_object *facts = host_facts(cores->config, &cores->topology);

	executor->sweep = live_sweep_share(sweep);
	executor->epoch = executor->paths->epoch;
	from_json(host_facts, facts, &sweep->result.details.host);
	executor->lock_set = (struct lock_set){
		.lock = &executor->paths->lock,
		.self = cores->config->fleet.self,
		.party = *sweep->plan.party ? sweep->plan.party : sweep_id(sweep),
		.holder = or_empty(sweep->plan.holder),
		.ready = on_locked,
		.refused = on_refused,
	};
	executor->trial =
		(struct joint_trial){ .start_at = sweep->plan.start_at, .done = on_trial };
	executor->trial.own = (struct trial_runner){
		.monitor = executor->paths->monitor,
		.party = executor->lock_set.party,
		.host = &sweep->result.details.host,
		.warmup = sweep->plan.warmup,
		.duration = sweep->plan.duration,
		/* A sender that sleeps sends in bursts, which a short queue loses. */
		.eager = sweep->plan.search,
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
	joint_trial_abandon(&executor->trial);
	paths_stop_waiting(executor->paths);
	lock_set_release(&executor->lock_set);
	trials_free(&executor->first_try);
	end_lookup(executor);
	executor->fsm = (struct executor_fsm){ 0 };
	search_free(&executor->search);
	size_curves_free(&executor->curves);
	for (size_t i = 0; i < executor->assessment_count; i++)
		assessment_free(&executor->assessments[i]);
	executor->assessment_count = 0;
	live_sweep_release(executor->sweep);
	executor->sweep = NULL;
}
