#include "daemon/sweeps/scheduler.h"

#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "daemon/store/history.h"
#include "daemon/store/sql.h"
#include "daemon/sweeps/calendar.h"
#include "plan/plan.h"

/* Timers run on the monotonic clock, and the wall clock may be set meanwhile. */
#define LONGEST_SLEEP MINUTE

/* The other half of the queue is left to requests. What does not fit stays due. */
#define MOST_QUEUED (MAX_QUEUED / 2)
#define QUEUE_LOOK SECOND

static struct last_run *provide_run(struct scheduler *scheduler, const char *name)
{
	struct last_run *added;

	list_for_each(run, &scheduler->runs)
		if (!strcmp(run->name, name))
			return run;
	added = list_append(&scheduler->runs);
	text_copy(added->name, sizeof(added->name), name);
	return added;
}

static void resume(struct scheduler *scheduler, struct schedule *schedule)
{
	schedule->fired = provide_run(scheduler, schedule->config.name)->fired;
	schedule->due = calendar_resume(&schedule->config, scheduler->host, schedule->fired,
					clock_read(CLOCK_REALTIME));
}

static int run_load(struct job *job, void *store, struct error *error)
{
	struct scheduler *scheduler = container_of(job, struct scheduler, load);

	store_begin(store);
	for (struct rows rows = sql_query(store, "SELECT name, fired FROM schedules", NULL);
	     rows_next(&rows);) {
		struct last_run *run = list_append(&scheduler->stored_runs);

		text_copy(run->name, sizeof(run->name), rows_text(&rows, 0));
		run->fired = (uint64_t)rows_int(&rows, 1);
	}
	return store_conclude(store, 0, error);
}

static void on_loaded(struct job *job)
{
	struct scheduler *scheduler = container_of(job, struct scheduler, load);

	list_for_each(stored, &scheduler->stored_runs) {
		struct last_run *run = provide_run(scheduler, stored->name);

		run->fired = run->fired ? run->fired : stored->fired;
	}
	/* If the disk hung at the start, the schedules were made without these. */
	for (size_t i = 0; i < scheduler->count; i++)
		if (!scheduler->schedules[i].fired)
			resume(scheduler, &scheduler->schedules[i]);
	scheduler_wake(scheduler);
}

static void prepare_save(struct job *job)
{
	struct scheduler *scheduler = container_of(job, struct scheduler, save);

	free(scheduler->stored_runs.item);
	memset(&scheduler->stored_runs, 0, sizeof(scheduler->stored_runs));
	list_for_each(run, &scheduler->runs)
		if (run->fired)
			*list_append(&scheduler->stored_runs) = *run;
}

static int run_save(struct job *job, void *store, struct error *error)
{
	store_begin_writing(store);
	list_for_each(run, &container_of(job, struct scheduler, save)->stored_runs)
		sql_run(store, "REPLACE INTO schedules VALUES (?, ?)",
			SQL_VALUES(SQL_TEXT(run->name), SQL_INT(run->fired)));
	return store_conclude(store, 0, error);
}

/* Queues @sweep, or if that is NULL counts a turn that was skipped because of @error. */
static void take_turn(struct scheduler *scheduler, const char *name, struct live_sweep *sweep,
		      struct error *error)
{
	bool queued = sweep && !queue_submit(scheduler->queue, sweep, error);
	struct last_run *run = provide_run(scheduler, name);

	if (queued) {
		run->fired = scheduler->looked;
		job_submit(&scheduler->queue->store->jobs, &scheduler->save);
	} else {
		log_daemon(LOG_WARNING, "[sweep %s] cannot run: %s", name, error->message);
	}
	for (size_t i = 0; i < scheduler->count; i++) {
		if (strcmp(scheduler->schedules[i].config.name, name) != 0)
			continue;
		scheduler->schedules[i].fired = run->fired;
		scheduler->schedules[i].skipped += !queued;
	}
}

struct resolve {
	struct job job;
	struct scheduler *scheduler;
	struct live_sweep *sweep;
};

static int run_resolve(struct job *job, void *store, struct error *error)
{
	return history_resolve_baselines(
		store, &container_of(job, struct resolve, job)->sweep->plan.baselines, error);
}

static void destroy_resolve(struct job *job)
{
	live_sweep_release(container_of(job, struct resolve, job)->sweep);
	free(container_of(job, struct resolve, job));
}

static void on_resolved(struct job *job)
{
	struct resolve *resolve = container_of(job, struct resolve, job);

	take_turn(resolve->scheduler, sweep_name(resolve->sweep),
		  job->rc < 0 ? NULL : live_sweep_share(resolve->sweep), &job->error);
	resolve->scheduler->resolve = NULL;
	job_release(job);
}

/* The other schedules wait meanwhile, so it is not for long. */
static void resolve_baselines(struct scheduler *scheduler, struct live_sweep *sweep)
{
	struct resolve *resolve = must_calloc(1, sizeof(*resolve));

	*resolve = (struct resolve){
		{ .run = run_resolve, .done = on_resolved, .destroy = destroy_resolve },
		scheduler,
		sweep
	};
	scheduler->resolve = &resolve->job;
	if (job_offer(&scheduler->queue->store->jobs, &resolve->job) < 0)
		on_resolved(&resolve->job);
}

static void fire(struct scheduler *scheduler, struct schedule *schedule)
{
	auto_json json_object *request = json_new_object();
	const char *name = schedule->config.name;
	struct live_sweep *sweep;
	struct error error;

	if (queue_has_name(scheduler->queue, name)) {
		if (!schedule->skipped++)
			log_daemon(LOG_NOTICE,
				   "[sweep %s] skips a turn whenever its last is not over", name);
		return;
	}
	json_put_string(request, "run", name);
	sweep = live_sweep_plan(request, scheduler->config, &error);
	if (sweep && plan_names_baselines(&sweep->plan))
		resolve_baselines(scheduler, sweep);
	else
		take_turn(scheduler, name, sweep, &error);
}

static bool has_room(const struct queue *queue)
{
	size_t configured = 0;
	struct live_sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		configured += sweep->result.heading.state == SWEEP_QUEUED &&
			      sweep->plan.origin == AS_CONFIGURED;
	return queue->waiting < MAX_QUEUED && configured < MOST_QUEUED;
}

static struct schedule *first_due(const struct scheduler *scheduler)
{
	struct schedule *first = scheduler->schedules;

	for (size_t i = 1; i < scheduler->count; i++)
		if (scheduler->schedules[i].due < first->due)
			first = &scheduler->schedules[i];
	return first;
}

/* In the order in which they fell due, so that each gets its turn. Returns how long to sleep. */
static uint64_t fire_those_due(struct scheduler *scheduler, uint64_t now)
{
	struct schedule *schedule;

	while ((schedule = first_due(scheduler))->due <= now) {
		/* It stays due: on a busy node the gap between two jobs may be its only chance. */
		if (queue_pauses(scheduler->queue)->count) {
			scheduler->queue->executor.excused = now;
			return LONGEST_SLEEP;
		}
		if (!has_room(scheduler->queue) || scheduler->resolve)
			return QUEUE_LOOK;
		fire(scheduler, schedule);
		schedule->due = calendar_next(&schedule->config, scheduler->host, now);
	}
	return MIN(LONGEST_SLEEP, schedule->due - now);
}

/* Hosts that are all "localhost" when their daemons start would all sweep at one moment. */
static void follow_host_name(struct scheduler *scheduler, uint64_t now)
{
	char host[sizeof(scheduler->host)] = "";

	gethostname(host, sizeof(host) - 1);
	if (!strcmp(host, scheduler->host))
		return;
	text_copy(scheduler->host, sizeof(scheduler->host), host);
	for (size_t i = 0; i < scheduler->count; i++)
		if (scheduler->schedules[i].due > now)
			resume(scheduler, &scheduler->schedules[i]);
}

static void look(struct timer *timer)
{
	struct scheduler *scheduler = container_of(timer, struct scheduler, timer);
	uint64_t now = clock_read(CLOCK_REALTIME);
	bool set_back = now + LONGEST_SLEEP < scheduler->looked;

	for (size_t i = 0; i < scheduler->count && set_back; i++) {
		struct schedule *schedule = &scheduler->schedules[i];

		schedule->due = calendar_next(&schedule->config, scheduler->host, now);
	}
	follow_host_name(scheduler, now);
	scheduler->looked = now;
	if (scheduler->count)
		timer_set(timer, fire_those_due(scheduler, now), look);
}

void scheduler_init(struct scheduler *scheduler, const struct config *config, struct queue *queue)
{
	*scheduler = (struct scheduler){
		.config = config,
		.queue = queue,
		.load = { .run = run_load, .done = on_loaded },
		.save = { .prepare = prepare_save, .run = run_save },
	};
	gethostname(scheduler->host, sizeof(scheduler->host) - 1);
	job_submit(&queue->store->jobs, &scheduler->load);
	job_thread_wait(&queue->store->jobs);
}

static struct schedule adopt(struct scheduler *scheduler, const struct schedule_config *config)
{
	struct schedule schedule = { .config = *config };

	for (size_t i = 0; i < scheduler->count; i++) {
		const struct schedule_config *old = &scheduler->schedules[i].config;

		if (!strcmp(old->name, config->name) && old->every == config->every &&
		    old->at == config->at)
			return scheduler->schedules[i];
	}
	schedule.config.request = NULL;
	resume(scheduler, &schedule);
	return schedule;
}

void scheduler_configure(struct scheduler *scheduler)
{
	const struct config *config = scheduler->config;
	struct schedule *next = must_calloc(config->schedule_count, sizeof(*next));

	tzset();
	for (size_t i = 0; i < config->schedule_count; i++)
		next[i] = adopt(scheduler, &config->schedules[i]);
	free(scheduler->schedules);
	scheduler->schedules = next;
	scheduler->count = config->schedule_count;
	scheduler_wake(scheduler);
}

void scheduler_wake(struct scheduler *scheduler)
{
	timer_set(&scheduler->timer, 0, look);
}

void scheduler_stop(struct scheduler *scheduler)
{
	timer_cancel(&scheduler->timer);
	job_release(scheduler->resolve);
	scheduler->resolve = NULL;
}

void scheduler_free(struct scheduler *scheduler)
{
	timer_cancel(&scheduler->timer);
	free(scheduler->runs.item);
	free(scheduler->stored_runs.item);
	free(scheduler->schedules);
}
