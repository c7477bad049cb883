#include "daemon/fleet/fault_watch.h"

#include "common/log.h"
#include "daemon/fleet/fault_history.h"
#include "daemon/watch/path_watch.h"

#define LEAST_BETWEEN_POLLS (8 * SECOND)
#define JITTER (3 * SECOND)
#define PENDING_POLL (2 * SECOND)
#define MOST_PENDINGS 10

/* When all hosts see a fault at once, they begin to ask at this pace. */
#define FIRST_POLL_SPACING (5 * MILLISECOND)

/* A daemon that cannot reach this host says nothing of its paths. */
#define MOST_UNHEARD 3

/* Beyond these the steps double, so that a dead rack, or an older one, takes a few calls. */
#define ASKED_IN_TURN 8

static const struct fleet_config *fleet_of(const struct fault_watch *watch)
{
	return &watch->gatherer->reporter->config->fleet;
}

static bool may_be_a_fault(const struct incident *incident, uint64_t now)
{
	enum incident_kind kind = incident->kind;

	return incident->subject.peer &&
	       (incident_is_open(incident) || now < incident->ended + EVIDENCE_SECONDS * SECOND) &&
	       (kind == INCIDENT_DOWN || kind == INCIDENT_LOSS || kind == INCIDENT_RETRANSMITS ||
		kind == INCIDENT_LATENCY);
}

static bool is_troubled(const struct fault_watch *watch)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	const struct live_incident *live;

	TAILQ_FOREACH(live, &watch->gatherer->reporter->incidents->all, link)
		if (may_be_a_fault(&live->incident, now))
			return true;
	return watch->faults.count;
}

static void tell_paths(const struct fault_watch *watch, const struct fault *fault)
{
	list_for_each(hurt, &fault->paths) {
		struct path *path =
			reporter_find_path(watch->gatherer->reporter, hurt->path, hurt->peer);

		if (path)
			path_watch_set_fault(path, fault);
	}
}

static bool has_like(const fault_list *faults, const struct fault *fault)
{
	list_for_each(other, faults)
		if (fault_is_like(other, fault))
			return true;
	return false;
}

/* One that is no longer listed has ended, or was misplaced if another now explains its paths. */
static void take_faults(struct fault_watch *watch, const fault_list *faults)
{
	fault_list open = { 0 };

	list_for_each(known, &watch->faults) {
		if (has_like(faults, known))
			continue;
		known->ended = MAX(known->last_seen, known->began);
		if (faults_supersede(faults, known))
			incidents_withdraw(watch->gatherer->reporter->incidents, known);
		else
			tell_paths(watch, known);
	}
	list_for_each(fault, faults) {
		if (fault->ended)
			tell_paths(watch, fault);
		else if (fault->place.kind < FAULT_KINDS && fault->symptom < SYMPTOM_COUNT)
			struct_copy(fault, list_append(&open), fault);
	}
	list_for_each(fault, &open) {
		if (!has_like(&watch->faults, fault))
			log_daemon(LOG_WARNING, "fault: %s", or_empty(fault->summary));
		tell_paths(watch, fault);
	}
	list_release(&watch->faults, fault_free);
	watch->faults = open;
}

static timer_fn on_poll, ask;

static void ask_next(struct fault_watch *watch)
{
	watch->asked = watch->asked < ASKED_IN_TURN ? watch->asked + 1 : 2 * watch->asked;
	watch->pendings = 0;
	timer_set(&watch->timer, 0, ask);
}

static void take_answer(struct fault_watch *watch, const struct own_faults *answer)
{
	if (answer->pending) {
		watch->pendings++;
		timer_set(&watch->timer, PENDING_POLL, ask);
		return;
	}
	watch->unheard = answer->heard ? 0 : watch->unheard + 1;
	if (answer->heard)
		take_faults(watch, &answer->faults);
	timer_set(&watch->timer, LEAST_BETWEEN_POLLS + random_u64() % JITTER, on_poll);
}

static void on_answer(struct host_call *call, enum host_reason reason, const char *error)
{
	struct fault_watch *watch = container_of(call, struct fault_watch, call);
	auto_text struct text body = host_call_take_body(call);
	auto_struct(own_faults) answer = { 0 };
	auto_json json_object *parsed = NULL;
	struct error ignored;

	host_call_free(call);
	if (reason == HOST_ANSWERED)
		json_parse(text_string(&body), body.length, &parsed, &ignored);
	from_json(own_faults, parsed, &answer);
	if (!json_get(parsed, "faults") || (answer.pending && watch->pendings >= MOST_PENDINGS))
		ask_next(watch);
	else
		take_answer(watch, &answer);
}

static void ask(struct timer *timer)
{
	struct fault_watch *watch = container_of(timer, struct fault_watch, timer);
	const struct fleet_config *fleet = fleet_of(watch);
	auto_struct(own_faults) answer = { 0 };
	auto_text struct text route = { 0 };

	if (watch->asked >= fleet->hosts.count || watch->unheard >= MOST_UNHEARD ||
	    !strcasecmp(fleet->hosts.name[watch->asked], fleet->self)) {
		gatherer_select(watch->gatherer, fleet->self, &answer);
		take_answer(watch, &answer);
		return;
	}
	text_add(&route, FAULTS_ROUTE "?host=");
	text_add_url_escaped(&route, fleet->self);
	host_call_start(&watch->call, fleet->hosts.name[watch->asked], route.data,
			clock_now() + HOST_CALL_TIMEOUT, on_answer);
}

static void on_poll(struct timer *timer)
{
	struct fault_watch *watch = container_of(timer, struct fault_watch, timer);
	uint64_t spread =
		MIN(fleet_of(watch)->hosts.count * FIRST_POLL_SPACING, LEAST_BETWEEN_POLLS);
	bool first = !watch->polling;

	watch->polling = is_troubled(watch);
	watch->asked = watch->pendings = 0;
	if (watch->polling)
		timer_set(timer, first ? random_u64() % (spread + 1) : 0, ask);
	else
		timer_set(timer, SECOND, on_poll);
}

void fault_watch_start(struct fault_watch *watch, struct gatherer *gatherer)
{
	*watch = (struct fault_watch){ .gatherer = gatherer };
	timer_set(&watch->timer, SECOND, on_poll);
}

void fault_watch_stop(struct fault_watch *watch)
{
	timer_cancel(&watch->timer);
	host_call_free(&watch->call);
	list_release(&watch->faults, fault_free);
}
