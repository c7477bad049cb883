#include "watch/port_detectors.h"

#include <math.h>

/* For counters that lag, and for a port that is started again once the rest is over. */
#define AFTER_SWEEP (3 * SECOND)
#define AFTER_RESTART (10 * SECOND)

#define LEVEL(member, key) FIELD(port_levels, member, AS(key))

SHAPE(port_levels, LEVEL(link.line.best, "best_bps"), LEVEL(link.line.accepted, "accepted_bps"),
      LEVEL(link.pcie.best, "best_pcie_bps"), LEVEL(link.pcie.accepted, "accepted_pcie_bps"),
      LEVEL(link.lanes, "lanes"), LEVEL(fec.ratio, "fec_ratio"), LEVEL(fec.seconds, "fec_seconds"),
      LEVEL(fec.speed, "fec_bps"), FIELD_ENUM(port_levels, fec.mode, fec_mode_names, AS("fec")),
      LEVEL(light.serial, "module"),
      FIELD_ARRAY(port_levels, light.nanowatts, light.lanes, AS("rx_nanowatts")),
      FIELD(port_levels, error_counters));

static bool overlaps(const struct link_interval *interval, uint64_t until, uint64_t margin)
{
	return until && interval->from - MIN(interval->from, margin) <= until;
}

static void drop_findings(struct port_detectors *detectors)
{
	struct port_levels levels = port_detectors_levels(detectors);

	port_detectors_free(detectors);
	levels.error_counters = 0;
	port_detectors_set_levels(detectors, &levels);
}

static void drop_findings_of_line(struct port_detectors *detectors)
{
	link_errors_free(&detectors->errors);
	detectors->flaps = (struct link_flaps){ 0 };
	detectors->margin.finding = detectors->pauses.finding = (struct finding){ 0 };
	detectors->margin.persistence = detectors->pauses.persistence = (struct persistence){ 0 };
}

static void judge_link(struct port_detectors *detectors, struct link_interval interval,
		       const struct port_context *context)
{
	/* Whoever sets a port down or up has not lost its link. */
	if (detectors->disabled)
		interval.steady = false;
	if (detectors->disabled || overlaps(&interval, context->restarted_until, AFTER_RESTART))
		interval.losses = NAN;
	if (context->pcie_elsewhere)
		interval.pcie = (struct pcie_link){ 0 };
	if (context->line_elsewhere) {
		drop_findings_of_line(detectors);
	} else {
		link_errors_update(&detectors->errors, &interval);
		link_flaps_update(&detectors->flaps, &interval);
	}
	/* A line that is judged elsewhere is held to the speed that it has. */
	link_degraded_update(&detectors->degraded, &interval,
			     context->line_elsewhere ? interval.speed : context->link_speed);
}

void port_detectors_take_port(struct port_detectors *detectors, const struct port *port,
			      const struct port_context *context)
{
	const struct port *before = detectors->last.time ? &detectors->last : port;
	struct link_interval interval = link_interval_of_port(before, port);
	uint64_t ever_present = before->counters.present | port->counters.present;

	if (port->enabled) {
		movements_add_port(&detectors->movements, port->time, before, port);
		judge_link(detectors, interval, context);
	} else {
		drop_findings(detectors);
	}
	if (port->enabled && !context->line_elsewhere) {
		fec_margin_update(&detectors->margin, port);
		if (!overlaps(&interval, context->swept_until, AFTER_SWEEP))
			pause_frames_update(&detectors->pauses, before, port);
	}
	detectors->disabled = !port->enabled;
	detectors->last = *port;
	detectors->last.counters.present = ever_present;
}

static void add_rdma_movements(struct movements *movements, const char *name,
			       const struct link_interval *interval)
{
	struct port port = { 0 };

	text_copy(port.device, sizeof(port.device), name);
	movements_add_rise(movements, interval->to, "link_downed", &port, interval->losses);
	for (enum link_error error = 0; error < LINK_ERRORS; error++)
		movements_add_rise(movements, interval->to, link_error_name(error), &port,
				   interval->errors[error]);
}

void port_detectors_take_rdma(struct port_detectors *detectors, const struct rdma_port *port,
			      const char *name, uint64_t now, const struct port_context *context)
{
	if (port->enabled) {
		struct link_interval interval = link_interval_of_rdma(&detectors->marks, port, now);

		add_rdma_movements(&detectors->movements, name, &interval);
		judge_link(detectors, interval, context);
	} else {
		drop_findings(detectors);
	}
	detectors->disabled = !port->enabled;
}

void port_detectors_take_module(struct port_detectors *detectors, const struct module *module,
				uint64_t now)
{
	struct module_health *health = &detectors->module;

	if (!module || detectors->disabled) {
		health->finding = (struct finding){ 0 };
		health->bad = 0;
		return;
	}
	/* Another cable has an error ratio of its own. */
	if (*health->levels.serial && strcmp(health->levels.serial, module->serial) != 0)
		detectors->margin.level = (struct fec_level){ 0 };
	module_health_update(health, module, &detectors->last, now);
}

struct finding *port_finding(struct port_detectors *detectors, enum incident_kind kind)
{
	struct finding *findings[INCIDENT_KINDS] = {
		[INCIDENT_LINK_ERRORS] = &detectors->errors.finding,
		[INCIDENT_LINK_FLAP] = &detectors->flaps.finding,
		[INCIDENT_LINK_DEGRADED] = &detectors->degraded.finding,
		[INCIDENT_FEC_MARGIN] = &detectors->margin.finding,
		[INCIDENT_MODULE] = &detectors->module.finding,
		[INCIDENT_PAUSE] = &detectors->pauses.finding,
	};

	return findings[kind];
}

void port_detectors_resume(struct port_detectors *detectors, enum incident_kind kind, uint64_t now)
{
	struct finding *finding = port_finding(detectors, kind);

	if (!finding->open)
		*finding = (struct finding){ .open = true, .began = now };
}

void port_detectors_accept(struct port_detectors *detectors, enum incident_kind kind)
{
	if (kind == INCIDENT_LINK_DEGRADED)
		link_degraded_accept(&detectors->degraded);
	else if (kind == INCIDENT_FEC_MARGIN)
		fec_margin_accept(&detectors->margin);
	else if (kind == INCIDENT_MODULE)
		module_health_accept(&detectors->module);
}

struct port_levels port_detectors_levels(const struct port_detectors *detectors)
{
	return (struct port_levels){ detectors->degraded.levels, detectors->margin.level,
				     detectors->module.levels, detectors->errors.involved };
}

void port_detectors_set_levels(struct port_detectors *detectors, const struct port_levels *levels)
{
	detectors->degraded.levels = levels->link;
	detectors->margin.level = levels->fec;
	detectors->margin.level.ratio = fmax(levels->fec.ratio, 0);
	detectors->module.levels = levels->light;
	detectors->errors.involved |= levels->error_counters;
}

static bool capacity_differs(const struct capacity_level *a, const struct capacity_level *b)
{
	return a->best != b->best || a->accepted != b->accepted;
}

bool port_levels_are_new(const struct port_levels *before, const struct port_levels *now)
{
	return capacity_differs(&before->link.line, &now->link.line) ||
	       capacity_differs(&before->link.pcie, &now->link.pcie) ||
	       before->fec.speed != now->fec.speed || before->light.lanes != now->light.lanes ||
	       strcmp(before->light.serial, now->light.serial) != 0 ||
	       before->error_counters != now->error_counters;
}

void port_detectors_free(struct port_detectors *detectors)
{
	link_errors_free(&detectors->errors);
	text_free(&detectors->degraded.cause);
	text_free(&detectors->margin.cause);
	text_free(&detectors->module.cause);
	text_free(&detectors->pauses.cause);
	movements_free(&detectors->movements);
	*detectors = (struct port_detectors){ 0 };
}
