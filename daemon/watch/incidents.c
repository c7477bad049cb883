#include "daemon/watch/incidents.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/log.h"
#include "daemon/watch/incident_saver.h"

/* Counted and not timed, so that a daemon that was stopped as a whole ends nothing. */
#define UNWATCHED_AFTER_SECONDS 60

static struct live_incident *find(const struct incidents *incidents, const struct subject *subject,
				  enum incident_kind kind)
{
	struct live_incident *live;

	TAILQ_FOREACH(live, &incidents->all, link)
		if (live->incident.kind == kind && subject_equal(&live->incident.subject, subject))
			break;
	return live;
}

static struct live_incident *find_id(const struct incidents *incidents, const char *id)
{
	struct live_incident *live;

	TAILQ_FOREACH(live, &incidents->all, link)
		if (!strcmp(live->incident.id, id))
			break;
	return live;
}

const struct incident *incidents_find(const struct incidents *incidents,
				      const struct subject *subject, enum incident_kind kind)
{
	const struct live_incident *live = find(incidents, subject, kind);

	return live ? &live->incident : NULL;
}

const struct incident *incidents_find_id(const struct incidents *incidents, const char *id)
{
	const struct live_incident *live = find_id(incidents, id);

	return live ? &live->incident : NULL;
}

static void announce(struct incidents *incidents, struct live_incident *live)
{
	const struct incident *incident = &live->incident;
	const struct subject *subject = &incident->subject;
	bool open = incident_is_open(incident);
	auto_text struct text line = { 0 };

	if (!subject->path)
		text_addf(&line, "%s: ", subject_title(subject).text);
	text_addf(&line, "incident %s, %s, ", incident->id, incident_kind_names[incident->kind]);
	if (open)
		text_addf(&line, "since %s", time_format(incident->began).text);
	else
		text_addf(&line, "%s at %s", incident_outcome_names[incident->outcome],
			  time_format(incident->ended).text);
	log_path(open ? LOG_WARNING : LOG_NOTICE, subject->path, subject->peer, "%s, blame %s: %s",
		 line.data, blame_names[incident->blame], or_empty(incident->summary));
	live->unsaved = true;
	incident_saver_hurry(incidents->saver);
	if (incidents->changed)
		incidents->changed(incidents);
}

/* Ids sort as the incidents began. */
static struct live_incident *create(const struct subject *subject, enum incident_kind kind,
				    const struct finding *finding)
{
	struct live_incident *live = must_calloc(1, sizeof(*live));
	struct incident *incident = &live->incident;

	incident->kind = kind;
	struct_copy(subject, &incident->subject, subject);
	incident_begin(incident, finding, clock_wall_offset());
	incident->detected = clock_read(CLOCK_REALTIME);
	snprintf(incident->id, sizeof(incident->id), "%011" PRIx64 "%05" PRIx64,
		 incident->began / MILLISECOND, random_u64() >> 44);
	return live;
}

static struct live_incident *open_incident(struct incidents *incidents, struct live_incident *live,
					   const struct subject *subject, enum incident_kind kind,
					   const struct finding *finding)
{
	if (live && incident_is_rejoined(&live->incident, finding, clock_wall_offset())) {
		TAILQ_REMOVE(&incidents->all, live, link);
		live->earlier = incident_episodes_so_far(&live->incident);
	} else {
		live = create(subject, kind, finding);
		incidents->opened[kind]++;
	}
	TAILQ_INSERT_HEAD(&incidents->all, live, link);
	live->collected = MAX(live->collected, finding->began - MIN(finding->began, MOVEMENT_LEAD));
	return live;
}

/* What moves after the trouble, while its end is being made sure of, is not beside it. */
static void collect(struct live_incident *live, const struct finding *finding,
		    const struct movements *movements)
{
	uint64_t until = MIN(finding->last + MOVEMENT_LEAD, clock_now());

	if (!movements || !finding->last || until <= live->collected)
		return;
	movements_collect(movements, live->collected, until, &live->incident.beside);
	live->collected = until;
}

struct incident *incidents_report(struct incidents *incidents, const struct subject *subject,
				  enum incident_kind kind, const struct finding *finding,
				  const struct movements *movements)
{
	struct live_incident *live = find(incidents, subject, kind);
	bool was_open = live && incident_is_open(&live->incident);

	if (!was_open && !(finding->open && finding->last))
		return NULL;
	if (!was_open)
		live = open_incident(incidents, live, subject, kind, finding);
	collect(live, finding, movements);
	incident_follow(&live->incident, &live->earlier, finding, clock_wall_offset());
	live->unreported = 0;
	live->unsaved = true;
	if (was_open != finding->open)
		announce(incidents, live);
	return finding->open ? &live->incident : NULL;
}

static void end(struct incidents *incidents, struct live_incident *live,
		enum incident_outcome outcome)
{
	live->incident.ended = live->incident.last_seen;
	live->incident.outcome = outcome;
	live->incident.lately = NAN;
	incident_summarise(&live->incident);
	announce(incidents, live);
}

void incidents_abandon(struct incidents *incidents, const struct subject *subject,
		       enum incident_kind kind)
{
	struct live_incident *live = find(incidents, subject, kind);

	if (live && incident_is_open(&live->incident))
		end(incidents, live, OUTCOME_UNWATCHED);
}

void incidents_explain(struct incidents *incidents, const struct subject *subject,
		       enum incident_kind kind, const struct fault *fault)
{
	struct live_incident *live = find(incidents, subject, kind);
	size_t known = live ? live->incident.faults.count : 0;

	if (!live || !incident_add_fault(&live->incident, fault))
		return;
	live->unsaved = true;
	if (live->incident.faults.count > known)
		announce(incidents, live);
}

void incidents_withdraw(struct incidents *incidents, const struct fault *fault)
{
	struct live_incident *live;

	TAILQ_FOREACH(live, &incidents->all, link) {
		fault_list *faults = &live->incident.faults;

		for (size_t i = faults->count; i--;) {
			struct fault *known = &faults->item[i];

			if (known->ended || known->began != fault->began ||
			    !fault_places_match(&known->place, &fault->place))
				continue;
			fault_free(known);
			*known = faults->item[--faults->count];
			live->unsaved = true;
		}
	}
}

int incidents_accept(struct incidents *incidents, const char *id, struct error *error)
{
	struct live_incident *live = find_id(incidents, id);

	if (!live)
		return error_set(error, ENOENT, "no open incident has the id '%.40s'", id);
	if (!incident_is_open(&live->incident))
		return error_set(error, EPERM, "incident %s has ended", id);
	if (!incident_can_be_accepted(live->incident.kind))
		return error_set(error, EPERM,
				 "%s is not judged against a usual level, so none can be accepted",
				 incident_kind_names[live->incident.kind]);
	end(incidents, live, OUTCOME_ACCEPTED);
	incidents->revision++;
	return 0;
}

void incidents_adopt(struct incidents *incidents, struct incident *stored)
{
	bool superseded = find(incidents, &stored->subject, stored->kind);
	struct live_incident *live;

	if (find_id(incidents, stored->id))
		return;
	live = must_calloc(1, sizeof(*live));
	live->incident = *stored;
	*stored = (struct incident){ 0 };
	live->earlier = incident_episodes_so_far(&live->incident);
	/* The last of them goes on. */
	live->earlier.count -= live->earlier.count > 0;
	TAILQ_INSERT_TAIL(&incidents->all, live, link);
	if (superseded && incident_is_open(&live->incident))
		end(incidents, live, OUTCOME_UNWATCHED);
}

void incidents_list(const struct incidents *incidents, const struct incident_filter *filter,
		    incident_list *list)
{
	const struct live_incident *live;

	TAILQ_FOREACH(live, &incidents->all, link)
		if (incident_matches(&live->incident, filter))
			struct_copy(incident, list_append(list), &live->incident);
	incident_list_sort(list);
}

void incidents_list_open(const struct incidents *incidents, incident_list *list)
{
	incidents_list(incidents, &(struct incident_filter){ .only_open = true, .until = NEVER },
		       list);
}

static void forget(struct incidents *incidents, struct live_incident *live)
{
	TAILQ_REMOVE(&incidents->all, live, link);
	incident_free(&live->incident);
	free(live);
}

static void on_second(struct timer *timer)
{
	struct incidents *incidents = container_of(timer, struct incidents, timer);
	struct live_incident *next;
	size_t ended = 0;

	for (struct live_incident *live = TAILQ_FIRST(&incidents->all); live; live = next) {
		next = TAILQ_NEXT(live, link);
		if (!incident_is_open(&live->incident) && ++ended > ENDED_IN_MEMORY)
			forget(incidents, live);
		else if (incident_is_open(&live->incident) &&
			 ++live->unreported > UNWATCHED_AFTER_SECONDS)
			end(incidents, live, OUTCOME_UNWATCHED);
	}
	incident_saver_poll(incidents->saver);
	timer_set(timer, SECOND, on_second);
}

void incidents_init(struct incidents *incidents, struct store_thread *store)
{
	*incidents = (struct incidents){ .revision = 1 };
	TAILQ_INIT(&incidents->all);
	incidents->saver = incident_saver_create(incidents, store);
	on_second(&incidents->timer);
	job_thread_wait(&store->jobs);
}

void incidents_stop(struct incidents *incidents)
{
	timer_cancel(&incidents->timer);
	incident_saver_hurry(incidents->saver);
}

static void free_level(struct usual_level *level)
{
	free(level->subject);
	free(level->json);
}

void incidents_free(struct incidents *incidents)
{
	struct live_incident *next;

	for (struct live_incident *live = TAILQ_FIRST(&incidents->all); live; live = next) {
		next = TAILQ_NEXT(live, link);
		forget(incidents, live);
	}
	list_release(&incidents->levels, free_level);
	free(incidents->saver);
}
