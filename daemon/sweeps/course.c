#include "daemon/sweeps/course.h"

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
static size_t cell_in_hand(const struct live_sweep *sweep)
{
	return is_hearing(sweep) ? sweep->cells_judged : sweep->trials_done % sweep->cell_count;
}

static void open_hearing(struct course *course, size_t index, struct hearing *hearing)
{
	const struct live_sweep *sweep = course->sweep;
	auto_json json_object *cell = sweep_cell(sweep, index, sweep->trials_done);

	*hearing = ruling_open(sweep, cell);
	/* The rest of its party would not run again, so no rerun could tell. */
	hearing->inconclusive = sweep->start_at ? UINT_MAX : 0;
	if (sweep->baselines)
		hearing->baseline = baseline_from_digests(sweep->baselines, cell);
	else
		history_recall(course->store, cell, hearing);
	ladders_add(&course->ladders, cell, hearing->sample);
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

static void take_rerun(struct course *course, size_t leg, json_object *record)
{
	const struct live_sweep *sweep = course->sweep;
	auto_json json_object *identity = NULL, *sample = NULL;
	json_object **trials = &course->reruns[leg];

	*trials = *trials ? *trials : json_new_array();
	json_append(*trials, json_object_get(record));
	if (json_length(*trials) < (sweep->search ? 1 : MIN(sweep->repeats, TRIALS_IN_A_RERUN)))
		return;
	identity = json_from_own(sweep->cells[sweep->cells_judged + leg].identity);
	sample = sample_of(identity, *trials);
	if (hearing_wants_rerun(&course->hearings[leg]))
		hearing_take_rerun(&course->hearings[leg], sample);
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
static bool must_repeat(struct course *course, json_object *records)
{
	bool lost_peer = has_failed(records) && course->claim.count > 1;
	unsigned int flags = 0;

	for (size_t i = 0; i < json_length(records); i++)
		flags |= flags_from_json(json_get(json_at(records, i), "flags"));
	if (course->sweep->start_at ||
	    (lost_peer ? has_failed(course->first_try)
		       : course->first_try || !(flags & FLAGS_OF_DISTURBANCE)))
		return false;
	json_unref(&course->first_try);
	course->first_try = json_object_get(records);
	course->claim.broken |= lost_peer;
	return true;
}

/* The second try counts, and carries the first. */
static void attach_first_try(struct course *course, json_object *records)
{
	for (size_t i = 0; i < json_length(course->first_try); i++)
		json_put(json_at(records, i), "discarded",
			 json_object_get(json_at(course->first_try, i)));
	json_unref(&course->first_try);
}

/* Once a search has ended, its result takes the place of its last probe. */
static bool must_search_on(struct course *course, json_object *records)
{
	json_object *result;

	if (!course->sweep->search)
		return false;
	result = search_take(&course->search, json_object_get(json_at(records, 0)));
	if (!result)
		return true;
	json_object_array_put_idx(records, 0, result);
	search_free(&course->search);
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

static void keep(struct course *course, json_object *records)
{
	size_t first = cell_in_hand(course->sweep);
	bool rerun = is_hearing(course->sweep);

	for (size_t i = 0; i < json_length(records); i++) {
		note_job(course->sweep, json_at(records, i));
		sweep_add_trial(course->sweep, first + i, json_at(records, i));
		if (rerun)
			take_rerun(course, i, json_at(records, i));
	}
	course->progressed(course);
}

/* A peer's pause says nothing of the link, so the cells keep the metrics that they had. */
static void excuse(struct course *course)
{
	struct planned_cell *cell = &course->sweep->cells[cell_in_hand(course->sweep)];

	for (size_t i = 0; i < cell->company; i++)
		cell[i].excused = true;
	course->sweep->excused = true;
	course->excused = clock_read(CLOCK_REALTIME);
}

static void take_records(struct course *course, json_object *records)
{
	attach_first_try(course, records);
	if (!must_search_on(course, records))
		keep(course, records);
}

static void on_trial(struct trial_runner *trial, json_object *records)
{
	struct course *course = container_of(trial, struct course, trial);

	if (records && !sweep_is_over(course->sweep) && !must_repeat(course, records))
		take_records(course, records);
	json_unref(&records);
	timer_set(&course->timer, 0, proceed);
}

static void fail_trial(struct course *course, size_t count, const char *cause, bool declined)
{
	auto_json json_object *records = json_new_array();

	while (json_length(records) < count)
		json_append(records, record_failure(cause, declined));
	take_records(course, records);
	timer_set(&course->timer, 0, proceed);
}

static void meet_obstacle(struct course *course, size_t count, int code, const char *cause)
{
	if (clock_now() < course->grace_ends) {
		claim_release(&course->claim);
		timer_set(&course->timer, PEER_LOOK, proceed);
		return;
	}
	if (code == -EPERM)
		excuse(course);
	fail_trial(course, count, cause, true);
}

/* Returns false if they are yet to be had: the course then proceeds again when they are. */
static bool has_hosts(struct course *course, const struct planned_cell *company)
{
	auto_names struct names peers = { 0 };

	for (const struct planned_cell *cell = company; cell < company + company->company; cell++)
		if (*cell->peer && names_find(&peers, cell->peer) == peers.count)
			names_addf(&peers, "%s", cell->peer);
	if (claim_covers(&course->claim, &peers))
		return true;
	if (course->claim.broken)
		course->grace_ends = clock_now() + PEER_GRACE;
	paths_dismiss_guests(course->paths);
	claim_hosts(&course->claim, &peers);
	return false;
}

static int enter(struct course *course, const struct planned_cell *cell, struct entrant *entrant,
		 struct error *error)
{
	struct path *path = paths_provide(course->paths, cell->path, cell->peer);

	if (!path)
		return error_set(error, ENOENT, "a reload removed the path");
	/* A cell must not mix the trials of two configurations. */
	if (path->epoch > course->epoch || path->config.transport != cell->transport)
		return error_set(error, ESTALE, "a reload changed the path");
	*entrant = (struct entrant){ path, cell->settings };
	if (course->sweep->search)
		entrant->settings.rate = course->search.rate;
	return 0;
}

static void start_trial(struct course *course)
{
	const struct planned_cell *cell = &course->sweep->cells[cell_in_hand(course->sweep)];
	struct entrant entrants[MAX_TOGETHER];
	struct error error;
	int rc;

	if (!has_hosts(course, cell))
		return;
	if (course->sweep->search && !course->search.probes)
		search_begin(&course->search, cell->settings.rate);
	rc = claim_obstacle(&course->claim, &error);
	if (rc < 0) {
		meet_obstacle(course, cell->company, rc, error.message);
		return;
	}
	course->grace_ends = 0;
	for (size_t i = 0; i < cell->company && !rc; i++)
		rc = enter(course, &cell[i], &entrants[i], &error);
	if (rc < 0)
		fail_trial(course, cell->company, error.message, false);
	else
		trial_runner_start(&course->trial, entrants, cell->company);
}

static void hear(struct course *course)
{
	struct live_sweep *sweep = course->sweep;

	for (; course->hearing_count < sweep->cells[sweep->cells_judged].company;
	     course->hearing_count++)
		open_hearing(course, sweep->cells_judged + course->hearing_count,
			     &course->hearings[course->hearing_count]);
	for (size_t i = 0; i < course->hearing_count; i++) {
		if (hearing_wants_rerun(&course->hearings[i])) {
			start_trial(course);
			return;
		}
	}
	for (size_t i = 0; i < course->hearing_count; i++)
		close_hearing(sweep, &course->hearings[i]);
	course->hearing_count = 0;
	course->progressed(course);
	timer_set(&course->timer, 0, proceed);
}

static void proceed(struct timer *timer)
{
	struct course *course = container_of(timer, struct course, timer);
	struct live_sweep *sweep = course->sweep;

	if (sweep_is_over(sweep)) {
		course->ended(course);
	} else if (!is_hearing(sweep)) {
		start_trial(course);
	} else if (sweep->cells_judged < sweep->cell_count) {
		hear(course);
	} else {
		json_unref(&sweep->cliffs);
		sweep->cliffs = ladders_find_cliffs(&course->ladders);
		course->ended(course);
	}
}

static void on_quiet(void *context)
{
	struct course *course = context;

	course->trial.quiet_since = clock_now();
	timer_set(&course->timer, 0, proceed);
}

static void on_claimed(struct claim *claim)
{
	struct course *course = container_of(claim, struct course, claim);
	struct error ignored;

	course->sweep->waiting_for[0] = '\0';
	if (claim_obstacle(claim, &ignored) < 0)
		timer_set(&course->timer, 0, proceed);
	else
		paths_hold(course->paths, on_quiet, course);
}

static void on_refused(struct claim *claim, const char *host)
{
	struct course *course = container_of(claim, struct course, claim);

	text_copy(course->sweep->waiting_for, sizeof(course->sweep->waiting_for), host);
	paths_release(course->paths);
}

void course_start(struct course *course, struct live_sweep *sweep)
{
	const struct cores *cores = course->paths->cores;

	course->sweep = sweep_share(sweep);
	course->epoch = course->paths->epoch;
	json_unref(&sweep->host);
	sweep->host = host_facts(cores->config, &cores->topology);
	course->claim = (struct claim){
		.lock = &course->paths->lock,
		.self = cores->config->fleet.self,
		.party = *sweep->party ? sweep->party : sweep->id,
		.holder = sweep_holder(sweep),
		.ready = on_claimed,
		.refused = on_refused,
	};
	course->trial = (struct trial_runner){
		.monitor = course->paths->monitor,
		.party = course->claim.party,
		.start_at = sweep->start_at,
		.host = sweep->host,
		.warmup = sweep->warmup,
		.duration = sweep->duration,
		/* A sender that sleeps sends in bursts, which a short queue loses. */
		.eager = sweep->search,
		.done = on_trial,
	};
	timer_set(&course->timer, 0, proceed);
}

void course_cancel(struct course *course)
{
	if (course->trial.count)
		trial_runner_cancel(&course->trial);
	else
		timer_set(&course->timer, 0, proceed);
}

void course_abandon(struct course *course)
{
	timer_cancel(&course->timer);
	trial_runner_abandon(&course->trial);
	paths_stop_waiting(course->paths);
	claim_release(&course->claim);
	json_unref(&course->first_try);
	course->grace_ends = 0;
	search_free(&course->search);
	ladders_free(&course->ladders);
	for (size_t i = 0; i < course->hearing_count; i++) {
		hearing_free(&course->hearings[i]);
		json_unref(&course->reruns[i]);
	}
	course->hearing_count = 0;
	sweep_release(course->sweep);
	course->sweep = NULL;
}
