/*
 * The steps, which stand below in reverse: connect, read the ports, start, warm up, mark, wait,
 * mark, drain, read the ports again. No path takes a step before all have taken the one before.
 */
#include "daemon/sweeps/trial_runner.h"

#include "daemon/sweeps/judge.h"
#include "daemon/sweeps/record.h"
#include "daemon/sweeps/trial_ports.h"

#define LAG_MARGIN (200 * MILLISECOND)

/* A census only gives names, so one will do for several short trials. */
#define CENSUS_LIFE (2 * SECOND)

#define for_each_member(member, trial)                                                             \
	for (struct trial_path * (member) = (trial)->members;                                      \
	     (member) < (trial)->members + (trial)->count; (member)++)

static void await_members(struct trial_runner *trial, void (*then)(struct trial_runner *trial))
{
	trial->awaited = trial->count;
	trial->then = then;
}

static void count_down(struct trial_runner *trial)
{
	if (!--trial->awaited)
		trial->then(trial);
}

static void on_member(void *owner)
{
	count_down(((struct trial_path *)owner)->trial);
}

static void set_timing(struct trial_runner *trial, bool timing)
{
	trial->monitor->timed_trials += (unsigned int)(timing - trial->timing);
	trial->timing = timing;
}

static void release_path(struct trial_path *member)
{
	if (!member->path)
		return;
	trial_path_add_host_facts(member, member->trial->host);
	path_end_trial(member->path);
	member->path = NULL;
}

void trial_runner_abandon(struct trial_runner *trial)
{
	if (!trial->count)
		return;
	timer_cancel(&trial->timer);
	cputime_free(&trial->before);
	cputime_free(&trial->after);
	set_timing(trial, false);
	monitor_withdraw(trial->monitor, &trial->waiter);
	for_each_member(member, trial) {
		release_path(member);
		for_each_role(role)
			json_unref(&member->evidence->end[role].tasks);
		json_unref(&member->evidence->windows);
	}
	free(trial->members);
	free(trial->evidence);
	trial->count = 0;
}

/* The record is for the host that receives, so the other is the one to be named in it. */
static void see_from_receiver(struct evidence *evidence, const char *sender)
{
	for_each_role(role) {
		struct end_evidence *end = &evidence->end[role];

		text_copy(end->host, sizeof(end->host), role == ROLE_TX ? sender : "");
		text_copy(end->before.host, sizeof(end->before.host), end->host);
		text_copy(end->after.host, sizeof(end->after.host), end->host);
	}
}

static void conclude(struct trial_runner *trial)
{
	struct trials trials = { 0 };

	if (trial->aborting && !trial->cancelled)
		trials = trials_make_failed(trial->count, clock_read(CLOCK_REALTIME),
					    trial->failure.message, trial->declined);
	for (size_t i = 0; i < trial->count && trial->seen_as; i++)
		see_from_receiver(&trial->evidence[i], trial->seen_as);
	while (!trial->cancelled && trials.count < trial->count) {
		struct trial made = record_trial(&trial->evidence[trials.count]);

		*list_append(&trials) = made;
	}
	trial->quiet_since = trial->evidence->drained ? trial->evidence->drained : clock_now();
	trial_runner_abandon(trial);
	trial->done(trial, trials);
}

static void on_aborted(void *owner)
{
	struct trial_runner *trial = ((struct trial_path *)owner)->trial;

	release_path(owner);
	for_each_member(member, trial)
		if (member->path)
			return;
	conclude(trial);
}

static void abort_members(struct trial_runner *trial, const struct trial_path *failed)
{
	if (trial->aborting)
		return;
	trial->aborting = true;
	timer_cancel(&trial->timer);
	monitor_withdraw(trial->monitor, &trial->waiter);
	for_each_member(member, trial)
		if (member != failed)
			runner_abort(member->runner, on_aborted);
}

static void on_failure(void *owner, const struct failure *failure)
{
	struct trial_path *member = owner;
	struct trial_runner *trial = member->trial;
	const struct path_config *config = &member->path->config;

	if (!trial->aborting) {
		trial->failure = failure->error;
		/* The peer that has asked for a trial says itself whom it is from. */
		if (trial->count > 1 && trial->seen_as)
			error_prefix(&trial->failure, "%s: ", config->name);
		else if (trial->count > 1)
			error_prefix(&trial->failure, "%s%s%s: ", config->name,
				     *config->peer ? " to " : "", config->peer);
		trial->declined = member->runner->peer.status.absent;
	}
	abort_members(trial, member);
	on_aborted(member);
}

static void on_readings(struct monitor_waiter *waiter)
{
	count_down(container_of(waiter, struct trial_runner, waiter));
}

/* Here and at each peer. */
static void read_ports(struct trial_runner *trial, bool census,
		       void (*then)(struct trial_runner *trial))
{
	trial->ordered = clock_now();
	trial->awaited = 1;
	trial->then = then;
	if (census) {
		monitor_order_census(trial->monitor);
		trial->census_taken = clock_now();
	}
	for_each_member(member, trial) {
		for_each_role(role)
			end_order_port(member->runner, role, trial->monitor);
		trial_ports_order_settings(member, trial->monitor, trial->host);
		if (runner_is_far(member->runner, ROLE_RX)) {
			trial->awaited++;
			runner_sample(member->runner, census, member->wants_settings[ROLE_RX],
				      on_member);
		}
	}
	monitor_wait(trial->monitor, &trial->waiter, on_readings);
}

/* Takes the readings. Returns whether their counters may yet lack traffic up to @since, and then
 * waits. */
static bool must_wait(struct trial_runner *trial, trial_path_reader *read, uint64_t since,
		      timer_fn *again)
{
	uint64_t longest = 0, due;

	for_each_member(member, trial) {
		uint64_t lag = read(member, trial->monitor, trial->ordered);

		trial_ports_note(member, trial->monitor, trial->host);
		longest = MAX(longest, lag);
	}
	due = since + longest + LAG_MARGIN;
	if (!longest || trial->ordered >= due)
		return false;
	timer_set(&trial->timer, due - MIN(due, clock_now()), again);
	return true;
}

static void read_ports_after(struct timer *timer);

static void on_ports_after(struct trial_runner *trial)
{
	if (!must_wait(trial, trial_path_read_ports_after, trial->evidence->drained,
		       read_ports_after))
		conclude(trial);
}

static void read_ports_after(struct timer *timer)
{
	read_ports(container_of(timer, struct trial_runner, timer), false, on_ports_after);
}

static void on_census(struct trial_runner *trial)
{
	for_each_member(member, trial)
		trial_path_take_census(member, trial->monitor);
	on_ports_after(trial);
}

/* The trial's own threads have ended by now, and so are in no census. */
static void on_finished(struct trial_runner *trial)
{
	bool suspicious = false;

	set_timing(trial, false);
	for_each_member(member, trial) {
		trial_path_finished(member);
		suspicious |= judge_suspects_contention(member->evidence);
	}
	read_ports(trial, suspicious, suspicious ? on_census : on_ports_after);
}

static void finish_member(void *owner)
{
	runner_finish(((struct trial_path *)owner)->runner, on_member);
}

static void on_second_mark(struct trial_runner *trial)
{
	cores_read(trial->monitor->cores, &trial->after);
	await_members(trial, on_finished);
	for_each_member(member, trial) {
		trial_path_marked_second(member, &trial->before, &trial->after);
		if (evidence_count(member->evidence, ROLE_RX, COUNT_BYTES))
			finish_member(member);
		else
			runner_diagnose(member->runner, trial->warmup + trial->duration + SECOND,
					finish_member);
	}
}

static void end_window(struct timer *timer)
{
	struct trial_runner *trial = container_of(timer, struct trial_runner, timer);

	await_members(trial, on_second_mark);
	for_each_member(member, trial)
		runner_mark(member->runner, 0, on_member);
}

static void on_first_mark(struct trial_runner *trial)
{
	timer_set(&trial->timer, trial->duration, end_window);
	cores_read(trial->monitor->cores, &trial->before);
	for_each_member(member, trial)
		trial_path_marked_first(member);
}

static void end_warmup(struct timer *timer)
{
	struct trial_runner *trial = container_of(timer, struct trial_runner, timer);

	await_members(trial, on_first_mark);
	for_each_member(member, trial)
		runner_mark(member->runner, member->evidence->window_length, on_member);
}

static void on_started(struct trial_runner *trial)
{
	for_each_member(member, trial)
		trial_path_started(member, trial->duration);
	timer_set(&trial->timer, trial->warmup, end_warmup);
}

static void read_ports_before(struct timer *timer);

void trial_runner_go(struct trial_runner *trial)
{
	if (trial->aborting)
		return;
	set_timing(trial, true);
	await_members(trial, on_started);
	for_each_member(member, trial)
		runner_start(member->runner, on_member);
}

/* Counters that have yet to show earlier traffic would credit it to this trial. */
static void on_ports_before(struct trial_runner *trial)
{
	if (!must_wait(trial, trial_path_read_ports_before, trial->quiet_since, read_ports_before))
		trial->ready(trial);
}

static void read_ports_before(struct timer *timer)
{
	struct trial_runner *trial = container_of(timer, struct trial_runner, timer);

	read_ports(trial, !trial->census_taken || clock_now() - trial->census_taken > CENSUS_LIFE,
		   on_ports_before);
}

static void on_connected(struct trial_runner *trial)
{
	for_each_member(member, trial)
		trial_path_connected(member);
	read_ports_before(&trial->timer);
}

static void start_member(struct trial_runner *trial, size_t index, const struct trial_spec *spec)
{
	struct evidence *evidence = &trial->evidence[index];
	struct trial_path *member = &trial->members[index];

	evidence->transport = spec->path->config.transport;
	evidence->settings = spec->settings;
	evidence->link_speed = spec->path->config.link_speed;
	evidence->started = clock_read(CLOCK_REALTIME);
	evidence->opposed = trial->opposed;
	evidence->concurrent = trial->evidence;
	evidence->concurrent_count = trial->count;
	member->trial = trial;
	member->evidence = evidence;
	member->path = spec->path;
	member->runner = path_begin_trial(member->path, member, on_failure);
	member->runner->eager = trial->eager;
	member->runner->party = trial->party;
	runner_connect(member->runner, &spec->settings, true, on_member);
}

void trial_runner_start(struct trial_runner *trial, const struct trial_spec *specs, size_t count)
{
	trial->count = count;
	trial->members = must_calloc(count, sizeof(*trial->members));
	trial->evidence = must_calloc(count, sizeof(*trial->evidence));
	trial->aborting = trial->cancelled = trial->declined = false;
	await_members(trial, on_connected);
	for (size_t i = 0; i < count; i++)
		start_member(trial, i, &specs[i]);
}

void trial_runner_cancel(struct trial_runner *trial)
{
	trial->cancelled = true;
	abort_members(trial, NULL);
}

void trial_runner_cut_off(struct trial_runner *trial)
{
	trial->cancelled = true;
	for (size_t i = 0; i < trial->count; i++)
		if (trial->members[i].path)
			path_cut_off_trial(trial->members[i].path);
}
