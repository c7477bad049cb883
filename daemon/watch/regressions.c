#include "daemon/watch/regressions.h"

#include "config/fleet.h"

#define REPORT_INTERVAL (3 * SECOND)

bool config_can_measure(const struct config *config, const char *path, const char *transport,
			const char *peer)
{
	const struct path_config *section = config_find_path(config, path);
	struct error ignored;

	if (!section || (*transport && strcmp(transport, transports[section->transport].name) != 0))
		return false;
	return peer ? !fleet_admit_peer(&config->fleet, peer, &ignored) : !*section->peer;
}

bool regression_is_shown(const struct config *config, const struct standing_regression *cell)
{
	return cell->imported ||
	       config_can_measure(config, cell->path, cell->transport, cell->peer);
}

static struct subject subject_of(const struct regressed_path *path)
{
	return (struct subject){ .path = path->worst->path, .peer = path->worst->peer };
}

static void report(struct incidents *incidents, const regressed_paths *all,
		   const struct regressed_path *path)
{
	auto_free char *cause = regressed_path_cause(path);
	struct subject subject = subject_of(path);
	uint64_t now = clock_now(), age = clock_read(CLOCK_REALTIME) - path->since;
	struct finding finding = {
		.open = true,
		/* Half a millisecond keeps the jitter of two clocks out of the time that is shown.
		 */
		.began = now - age + MILLISECOND / 2,
		.last = now,
		.value = (double)path->cells,
		.usual = NAN,
		.blame = regressed_path_blame(all, path),
		.cause = cause,
	};

	incidents_report(incidents, &subject, INCIDENT_REGRESSED, &finding, NULL)->imported =
		path->worst->imported;
}

static void report_end(struct incidents *incidents, const struct incident *incident)
{
	struct finding finding = { .last = clock_now(),
				   .value = incident->value,
				   .usual = NAN,
				   .blame = incident->blame,
				   .cause = incident->cause };

	incidents_report(incidents, &incident->subject, INCIDENT_REGRESSED, &finding, NULL);
}

static bool has_subject(const regressed_paths *paths, const struct subject *subject)
{
	list_for_each(path, paths) {
		struct subject own = subject_of(path);

		if (subject_equal(&own, subject))
			return true;
	}
	return false;
}

/* Only a sweep or a pin that has just been @judged can show that a regression is over. */
static void review(struct regressions *regressions, bool judged)
{
	const struct store_thread *store = regressions->store;
	struct incidents *incidents = regressions->incidents;
	regressed_paths paths = { 0 };
	struct live_incident *live;

	/* Or one that the last daemon left open would be opened a second time. */
	if (!incidents->loads)
		return;
	list_for_each(cell, &store->standing.cells)
		if (regression_is_shown(regressions->config, cell))
			regressed_paths_add(&paths, cell);
	TAILQ_FOREACH(live, &incidents->all, link) {
		const struct incident *incident = &live->incident;

		if (incident->kind != INCIDENT_REGRESSED || !incident_is_open(incident) ||
		    has_subject(&paths, &incident->subject))
			continue;
		if (!store->standing.known)
			incidents_report(incidents, &incident->subject, INCIDENT_REGRESSED,
					 &(struct finding){ .open = true }, NULL);
		else if (judged)
			report_end(incidents, incident);
		else
			incidents_abandon(incidents, &incident->subject, INCIDENT_REGRESSED);
	}
	list_for_each(path, &paths)
		report(incidents, &paths, path);
	free(paths.item);
}

static void on_standing(void *context)
{
	struct regressions *regressions = context;

	review(regressions, regressions->store->standing.judged);
}

static void on_timer(struct timer *timer)
{
	review(container_of(timer, struct regressions, timer), false);
	timer_set(timer, REPORT_INTERVAL, on_timer);
}

void regressions_init(struct regressions *regressions, const struct config *config,
		      struct store_thread *store, struct incidents *incidents)
{
	*regressions =
		(struct regressions){ .config = config, .store = store, .incidents = incidents };
	store->standing_changed = on_standing;
	store->context = regressions;
}

void regressions_configure(struct regressions *regressions)
{
	on_timer(&regressions->timer);
}

void regressions_stop(struct regressions *regressions)
{
	timer_cancel(&regressions->timer);
	regressions->store->standing_changed = NULL;
}
