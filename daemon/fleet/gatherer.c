#include "daemon/fleet/gatherer.h"

#include "config/fleet.h"

/* Anybody may ask, so this bounds what a client can make the fleet do. */
#define BETWEEN_ROUNDS (3 * SECOND)

/* For hosts that poll: from the first age there is another round, and from the second they wait. */
#define RENEWED_AFTER (5 * SECOND)
#define STALE_AFTER (8 * SECOND)

/* This host's stored incidents. A round waits for them no longer than for any host. */
struct recollection {
	struct job job;
	struct round *round;
	uint64_t since;
	incident_list incidents;
	bool read;
};

struct round {
	struct job job;
	struct gatherer *gatherer;
	uint64_t since, ended;
	struct fan_out fan_out;
	bool answered;
	struct recollection *recollection;
	struct timer store_deadline;
	struct findings_input input;
	struct findings findings;
};

static int read_stored(struct job *job, void *store, struct error *error)
{
	struct recollection *recollection = container_of(job, struct recollection, job);

	return host_report_read_stored(store, recollection->since, &recollection->incidents, error);
}

static void destroy_recollection(struct job *job)
{
	struct recollection *recollection = container_of(job, struct recollection, job);

	list_release(&recollection->incidents, incident_free);
	free(recollection);
}

static void release_recollection(struct round *round)
{
	timer_cancel(&round->store_deadline);
	if (round->recollection)
		job_release(&round->recollection->job);
	round->recollection = NULL;
}

static void report_own(struct round *round)
{
	const struct reporter *reporter = round->gatherer->reporter;
	const struct recollection *recollection = round->recollection;
	const incident_list none = { 0 }, *stored = &none;
	const char *error = NULL;

	if (recollection && recollection->job.rc < 0)
		error = recollection->job.error.message;
	else if (recollection && !recollection->read)
		error = "the store does not answer";
	else if (recollection)
		stored = &recollection->incidents;
	host_report_make(reporter, round->since, stored, error, &round->input.own);
	release_recollection(round);
}

static void conclude_if_complete(struct round *round)
{
	const struct round *last = round->gatherer->last;

	if (!round->answered || round->recollection)
		return;
	if (last) {
		round->input.earlier_time = last->input.time;
		list_for_each(fault, &last->findings.report.faults)
			struct_copy(fault, list_append(&round->input.earlier), fault);
	}
	job_submit(round->gatherer->background, &round->job);
}

static void on_store_deadline(struct timer *timer)
{
	struct round *round = container_of(timer, struct round, store_deadline);

	report_own(round);
	conclude_if_complete(round);
}

static void on_stored(struct job *job)
{
	struct recollection *recollection = container_of(job, struct recollection, job);

	recollection->read = true;
	timer_set(&recollection->round->store_deadline, 0, on_store_deadline);
}

static void recollect(struct round *round)
{
	struct recollection *recollection = must_calloc(1, sizeof(*recollection));

	*recollection = (struct recollection){
		.job = { .run = read_stored, .done = on_stored, .destroy = destroy_recollection },
		.round = round,
		.since = round->since,
	};
	round->recollection = recollection;
	timer_set(&round->store_deadline, HOST_CALL_TIMEOUT, on_store_deadline);
	if (job_offer(&round->gatherer->reporter->store->jobs, &recollection->job) < 0) {
		recollection->job.rc = -EIO;
		report_own(round);
	}
}

static void on_answered(struct fan_out *fan_out)
{
	struct round *round = container_of(fan_out, struct round, fan_out);

	round->answered = true;
	conclude_if_complete(round);
}

void gatherer_list_hosts(const struct gatherer *gatherer, struct names *hosts)
{
	const struct fleet_config *fleet = &gatherer->reporter->config->fleet;
	const struct paths *paths = gatherer->reporter->paths;
	struct error ignored;

	if (!fleet_has_self(fleet))
		names_add(hosts, fleet->self);
	for (size_t i = 0; i < fleet->hosts.count; i++)
		names_add(hosts, fleet->hosts.name[i]);
	for (size_t i = 0; i < paths->count && !fleet->hosts.count; i++) {
		const char *peer = paths->path[i]->config.peer;

		if (!fleet_admit_peer(fleet, peer, &ignored))
			names_add_once(hosts, peer);
	}
}

static void on_due(struct timer *timer)
{
	struct gatherer *gatherer = container_of(timer, struct gatherer, timer);
	struct round *round = gatherer->current = gatherer->next;
	auto_names struct names hosts = { 0 }, others = { 0 };
	auto_text struct text route = { 0 };

	gatherer->next = NULL;
	gatherer_list_hosts(gatherer, &hosts);
	round->input.time = clock_read(CLOCK_REALTIME);
	round->input.own_place = names_find(&hosts, gatherer->reporter->config->fleet.self);
	for (size_t i = 0; i < hosts.count; i++)
		if (i != round->input.own_place)
			names_add(&others, hosts.name[i]);
	text_add(&route, EVIDENCE_ROUTE);
	if (round->since == NEVER) {
		report_own(round);
	} else {
		text_add(&route, "?since=");
		text_add_url_escaped(&route, time_format(MAX(round->since, SECOND)).text);
		recollect(round);
	}
	fan_out_start(&round->fan_out, &others, route.data, on_answered);
}

static uint64_t age_of_last(const struct gatherer *gatherer)
{
	return gatherer->last ? clock_now() - gatherer->last->ended : NEVER;
}

static void schedule(struct gatherer *gatherer)
{
	if (gatherer->next && !gatherer->current && !gatherer->timer.source)
		timer_set(&gatherer->timer,
			  BETWEEN_ROUNDS - MIN(BETWEEN_ROUNDS, age_of_last(gatherer)), on_due);
}

static int find(struct job *job, void *context, struct error *error)
{
	struct round *round = container_of(job, struct round, job);

	findings_make(&round->input, &round->findings);
	return 0;
}

static void release(struct round *round)
{
	if (!round)
		return;
	release_recollection(round);
	job_release(&round->job);
}

static void on_found(struct job *job)
{
	struct round *round = container_of(job, struct round, job);
	struct gatherer *gatherer = round->gatherer;

	fan_out_free(&round->fan_out);
	round->ended = clock_now();
	release(gatherer->last);
	gatherer->last = round;
	gatherer->current = NULL;
	schedule(gatherer);
	if (gatherer->ended)
		gatherer->ended(gatherer->context, round);
}

static void destroy(struct job *job)
{
	struct round *round = container_of(job, struct round, job);

	fan_out_free(&round->fan_out);
	host_report_free(&round->input.own);
	list_release(&round->input.earlier, fault_free);
	findings_free(&round->findings);
	free(round);
}

const struct findings *gatherer_recent(const struct gatherer *gatherer, uint64_t since)
{
	return age_of_last(gatherer) < BETWEEN_ROUNDS && gatherer->last->since <= since
		       ? &gatherer->last->findings
		       : NULL;
}

const void *gatherer_want(struct gatherer *gatherer, uint64_t since)
{
	struct round *round = gatherer->next;

	if (gatherer->current && gatherer->current->since <= since)
		return gatherer->current;
	if (!round) {
		round = gatherer->next = must_calloc(1, sizeof(*round));
		round->job = (struct job){ .run = find, .done = on_found, .destroy = destroy };
		round->gatherer = gatherer;
		round->input.fan_out = &round->fan_out;
		round->since = NEVER;
	}
	round->since = MIN(round->since, since);
	schedule(gatherer);
	return round;
}

void gatherer_select(struct gatherer *gatherer, const char *host, struct own_faults *own)
{
	uint64_t age = age_of_last(gatherer);

	*own = (struct own_faults){ .pending = age >= STALE_AFTER };
	if (age >= RENEWED_AFTER)
		gatherer_want(gatherer, NEVER);
	if (!own->pending)
		findings_select(&gatherer->last->findings, host, own);
}

void gatherer_free(struct gatherer *gatherer)
{
	timer_cancel(&gatherer->timer);
	release(gatherer->last);
	release(gatherer->current);
	release(gatherer->next);
}
