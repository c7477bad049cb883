#include "daemon/watch/events.h"

#include "daemon/store/event_log.h"

#define LOOK_INTERVAL (3 * SECOND)

/* How often the store is told that the daemon lives. */
#define HEARTBEAT (30 * SECOND)

#define for_each_list(list, events)                                                                \
	for (typeof (&(events)->open)(list) = &(events)->open; (list);                             \
	     (list) = (list) == &(events)->open ? &(events)->ended : NULL)

static uint64_t wall_now(void)
{
	return clock_read(CLOCK_REALTIME);
}

/* Not before the load, which must find what the last daemon left. */
static void save(struct events *events)
{
	if (events->generation)
		job_submit(&events->queue->store->jobs, &events->save);
}

static void forget(struct live_events *list, struct live_event *live)
{
	TAILQ_REMOVE(list, live, link);
	event_free(&live->event);
	free(live);
}

static struct live_event *begin(struct events *events, const struct event *event)
{
	struct live_event *live = must_calloc(1, sizeof(*live));

	struct_copy(event, &live->event, event);
	event_name(&live->event);
	live->key = event_key(event);
	live->unsaved = true;
	TAILQ_INSERT_HEAD(&events->open, live, link);
	save(events);
	return live;
}

static void end(struct events *events, struct live_event *live, uint64_t time)
{
	event_end(&live->event, time);
	live->unsaved = true;
	TAILQ_REMOVE(&events->open, live, link);
	TAILQ_INSERT_HEAD(&events->ended, live, link);
	if (events->ended_count < ENDED_EVENTS_IN_MEMORY)
		events->ended_count++;
	else
		forget(&events->ended, TAILQ_LAST(&events->ended, live_events));
	save(events);
}

/* @now lasts at present. Its strings are borrowed. Only a pause can change as it lasts. */
static void see(struct events *events, struct event now)
{
	uint64_t key = event_key(&now);
	struct live_event *live;

	TAILQ_FOREACH(live, &events->open, link)
		if (live->key == key)
			break;
	live = live ? live : begin(events, &now);
	live->seen = true;
	if (live->event.until == now.until && live->event.keep_warm == now.keep_warm)
		return;
	live->event.until = now.until;
	live->event.keep_warm = now.keep_warm;
	event_name(&live->event);
	live->unsaved = true;
	save(events);
}

static void see_pauses(struct events *events)
{
	list_for_each(pause, queue_pauses(events->queue))
		see(events, (struct event){ .kind = EVENT_PAUSE,
					    .began = pause->since,
					    .holder = pause->holder,
					    .keep_warm = pause->keep_warm,
					    .until = pause->until });
}

static void see_sweeps(struct events *events, struct paths *paths)
{
	const struct live_sweep *own = queue_current(events->queue);

	if (own)
		see(events, (struct event){ .kind = EVENT_SWEEP,
					    .began = own->result.heading.started,
					    .sweep = own->result.heading.id,
					    .name = own->result.heading.name });
	if (lock_is_firm(&paths->lock) &&
	    strcmp(paths->lock.owner, paths->cores->config->fleet.self) != 0)
		see(events, (struct event){ .kind = EVENT_SWEEP,
					    .began = wall_now(),
					    .by = paths->lock.owner });
}

/* A peer is away until it answers again. What follows its reload, if not traffic, is a failure. */
static void see_peer(struct events *events, struct path *path)
{
	const struct peer_status *peer = &path->runner.peer.status;
	bool stopped = peer->left_for == REST_STOP;

	if (peer->left && (stopped || path_is_up(path)))
		see(events, (struct event){ .kind = stopped ? EVENT_PEER_RESTART : EVENT_RELOAD,
					    .began = wall_now() - (clock_now() - peer->left),
					    .peer = path->config.peer });
}

static void end_unseen(struct events *events)
{
	struct live_event *next;

	for (struct live_event *live = TAILQ_FIRST(&events->open); live; live = next) {
		next = TAILQ_NEXT(live, link);
		if (live->seen)
			live->seen = false;
		else
			end(events, live, wall_now());
	}
}

void events_observe(struct events *events)
{
	struct paths *paths = events->queue->executor.paths;

	if (events->stopped)
		return;
	see_pauses(events);
	see_sweeps(events, paths);
	for (size_t i = 0; i < paths->count; i++)
		if (paths->path[i]->config.warm)
			see_peer(events, paths->path[i]);
	end_unseen(events);
}

void events_note_reload(struct events *events)
{
	struct event reload = { .kind = EVENT_RELOAD, .began = wall_now() };

	end(events, begin(events, &reload), reload.began);
}

void events_list(const struct events *events, const struct event_filter *filter, event_list *list)
{
	const struct live_event *live;

	for_each_list(each, events)
		TAILQ_FOREACH(live, each, link)
			if (event_matches(&live->event, filter))
				struct_copy(event, list_append(list), &live->event);
}

static void prepare_save(struct job *job)
{
	struct events *events = container_of(job, struct events, save);
	struct live_event *live;

	for_each_list(each, events)
		TAILQ_FOREACH(live, each, link) {
			live->saving = live->unsaved;
			live->unsaved = false;
			if (live->saving)
				struct_copy(event, list_append(&events->in_transit), &live->event);
		}
	*list_append(&events->in_transit) = (struct event){ .id = NEXT_RESTART,
							    .kind = EVENT_RESTART,
							    .began = wall_now(),
							    .killed = !events->stopped };
}

static int run_save(struct job *job, void *store, struct error *error)
{
	return event_log_save(store, &container_of(job, struct events, save)->in_transit, error);
}

static void on_saved(struct job *job)
{
	struct events *events = container_of(job, struct events, save);
	struct live_event *live;

	list_release(&events->in_transit, event_free);
	events->saved_at = job->rc < 0 ? 0 : clock_now();
	for_each_list(each, events)
		TAILQ_FOREACH(live, each, link)
			live->unsaved |= live->saving && job->rc < 0;
}

static int run_load(struct job *job, void *store, struct error *error)
{
	return event_log_read_open(store, &container_of(job, struct events, load)->in_transit,
				   error);
}

static bool is_known(const struct events *events, const char *id)
{
	const struct live_event *live;

	for_each_list(each, events)
		TAILQ_FOREACH(live, each, link)
			if (!strcmp(live->event.id, id))
				return true;
	return false;
}

/* A store that takes the place of another says nothing of this daemon's start. */
static void close_what_was_left(struct events *events, const event_list *left)
{
	uint64_t alive = 0;

	list_for_each(event, left) {
		if (event->kind != EVENT_RESTART)
			continue;
		alive = event->began = MIN(event->began, events->started);
		if (!events->generation)
			end(events, begin(events, event), events->started);
	}
	list_for_each(event, left)
		if (event->kind != EVENT_RESTART && !is_known(events, event->id))
			end(events, begin(events, event),
			    event_orphan_end(event, alive, events->started));
}

static void on_loaded(struct job *job)
{
	struct events *events = container_of(job, struct events, load);
	struct live_event *live;

	if (!job->rc) {
		close_what_was_left(events, &events->in_transit);
		events->generation = events->queue->store->generation;
		for_each_list(each, events)
			TAILQ_FOREACH(live, each, link)
				live->unsaved = true;
		save(events);
	}
	list_release(&events->in_transit, event_free);
}

static void look(struct timer *timer)
{
	struct events *events = container_of(timer, struct events, timer);
	struct store_thread *store = events->queue->store;

	events_observe(events);
	if (store->generation && store->generation != events->generation)
		job_submit(&store->jobs, &events->load);
	else if (!events->saved_at || clock_now() - events->saved_at >= HEARTBEAT)
		save(events);
	timer_set(timer, LOOK_INTERVAL, look);
}

void events_init(struct events *events, const struct queue *queue, uint64_t started)
{
	*events = (struct events){
		.queue = queue,
		.started = started,
		.load = { .run = run_load, .done = on_loaded },
		.save = { .prepare = prepare_save, .run = run_save, .done = on_saved },
	};
	TAILQ_INIT(&events->open);
	TAILQ_INIT(&events->ended);
	look(&events->timer);
	/* So that even a daemon that is killed at once has left its mark. */
	job_thread_wait(&queue->store->jobs);
}

void events_stop(struct events *events)
{
	timer_cancel(&events->timer);
	events_observe(events);
	see_pauses(events);
	end_unseen(events);
	events->stopped = true;
	save(events);
}

void events_free(struct events *events)
{
	struct live_event *next;

	for_each_list(each, events)
		for (struct live_event *live = TAILQ_FIRST(each); live; live = next) {
			next = TAILQ_NEXT(live, link);
			forget(each, live);
		}
}
