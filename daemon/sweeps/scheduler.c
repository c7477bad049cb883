#include "daemon/sweeps/scheduler.h"

#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "daemon/store/archive.h"
#include "daemon/store/sql.h"
#include "daemon/sweeps/calendar.h"
#include "plan/plan.h"

/* Timers run on the monotonic clock, and the wall clock may be set meanwhile. */
#define LONGEST_SLEEP MINUTE

/* The other half of the queue is left to requests. What does not fit stays due. */
#define MOST_QUEUED (MAX_QUEUED / 2)
#define QUEUE_LOOK SECOND

#define BETWEEN_EXPIRIES (10 * MILLISECOND)

/* How long a step forward must hold before sweeps expire by it. It may be a mistake. */
#define STEP_DOUBTED DAY

static void remember(struct store *store, const struct schedule *schedule)
{
	store_begin_writing(store);
	sql_run(store, "REPLACE INTO schedules VALUES (?, ?)",
		SQL_VALUES(SQL_TEXT(schedule->config.name), SQL_INT(schedule->fired)));
	store_end(store);
}

static uint64_t recall(struct store *store, const char *name)
{
	int64_t fired;

	store_begin(store);
	fired = sql_run(store, "SELECT fired FROM schedules WHERE name = ?",
			SQL_VALUES(SQL_TEXT(name)));
	store_end(store);
	return (uint64_t)fired;
}

static void fire(struct scheduler *scheduler, struct schedule *schedule, uint64_t now)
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
	sweep = plan_sweep(request, scheduler->config, &error);
	if (!sweep || queue_submit(scheduler->queue, sweep, &error) < 0) {
		log_daemon(LOG_WARNING, "[sweep %s] cannot run: %s", name, error.message);
		schedule->skipped++;
		return;
	}
	schedule->fired = now;
	remember(scheduler->queue->store, schedule);
}

static bool has_room(const struct queue *queue)
{
	size_t configured = 0;
	struct live_sweep *sweep;

	TAILQ_FOREACH(sweep, &queue->sweeps, link)
		configured += sweep->state == SWEEP_QUEUED && sweep->origin == AS_CONFIGURED;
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
		if (!has_room(scheduler->queue))
			return QUEUE_LOOK;
		fire(scheduler, schedule, now);
		schedule->due = calendar_next(&schedule->config, scheduler->host, now);
	}
	return MIN(LONGEST_SLEEP, schedule->due - now);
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
	scheduler->looked = now;
	if (scheduler->count)
		timer_set(timer, fire_those_due(scheduler, now), look);
}

static uint64_t believed_time(struct scheduler *scheduler)
{
	uint64_t wall = clock_read(CLOCK_REALTIME), uptime = clock_read(CLOCK_BOOTTIME);
	uint64_t elapsed = uptime - scheduler->believed_at,
		 expected = scheduler->believed + elapsed;

	if (scheduler->believed && wall > expected + SECOND && elapsed < STEP_DOUBTED)
		return expected;
	scheduler->believed = wall;
	scheduler->believed_at = uptime;
	return wall;
}

static void expire(struct timer *timer)
{
	struct scheduler *scheduler = container_of(timer, struct scheduler, expiry);
	uint64_t retention = scheduler->config->retention, now = believed_time(scheduler);
	bool more =
		archive_expire(scheduler->queue->store, retention ? now - MIN(now, retention) : 0);

	timer_set(timer,
		  more ? BETWEEN_EXPIRIES : MIN(retention ? retention : NEVER, LONGEST_SLEEP),
		  expire);
}

void scheduler_init(struct scheduler *scheduler, const struct config *config, struct queue *queue)
{
	*scheduler = (struct scheduler){ .config = config, .queue = queue };
	gethostname(scheduler->host, sizeof(scheduler->host) - 1);
}

static struct schedule adopt(const struct scheduler *scheduler,
			     const struct schedule_config *config)
{
	struct schedule schedule = { .config = *config };

	for (size_t i = 0; i < scheduler->count; i++) {
		const struct schedule_config *old = &scheduler->schedules[i].config;

		if (!strcmp(old->name, config->name) && old->every == config->every &&
		    old->at == config->at)
			return scheduler->schedules[i];
	}
	schedule.config.request = NULL;
	schedule.fired = recall(scheduler->queue->store, config->name);
	schedule.due = calendar_resume(config, scheduler->host, schedule.fired,
				       clock_read(CLOCK_REALTIME));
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
	expire(&scheduler->expiry);
}

void scheduler_wake(struct scheduler *scheduler)
{
	timer_set(&scheduler->timer, 0, look);
}

void scheduler_free(struct scheduler *scheduler)
{
	timer_cancel(&scheduler->timer);
	timer_cancel(&scheduler->expiry);
	free(scheduler->schedules);
}
