/* All the detectors of one port, and which of its readings each may judge. */
#pragma once

#include "watch/fec_margin.h"
#include "watch/link_degraded.h"
#include "watch/link_errors.h"
#include "watch/module_health.h"
#include "watch/movements.h"
#include "watch/pause_frames.h"

#define for_each_port_kind(kind)                                                                   \
	for (enum incident_kind kind = INCIDENT_LINK_ERRORS; (kind) <= INCIDENT_PAUSE; (kind)++)

/* What outlasts the daemon. */
struct port_levels {
	struct link_levels link;
	struct fec_level fec;
	struct light_levels light;
	unsigned int error_counters; /* those of an open link_errors */
};

DECLARE_SHAPE(port_levels);

/* What the counters cannot say. Times are NEVER while a thing lasts, and 0 if it never was. */
struct port_context {
	uint64_t link_speed;      /* by a path's section, or 0 */
	uint64_t swept_until;     /* a sweep of ours may have filled the link */
	uint64_t restarted_until; /* a worker of ours may have restarted the port */
	bool line_elsewhere;      /* another device shows the same cable, and is judged for it */
	bool pcie_elsewhere;
};

/* Starts zeroed. */
struct port_detectors {
	struct link_errors errors;
	struct link_flaps flaps;
	struct link_degraded degraded;
	struct fec_margin margin;
	struct module_health module;
	struct pause_frames pauses;
	struct movements movements;

	struct port last;
	struct rdma_marks marks;
	bool disabled;
};

/*
 * Each takes a new reading, in which a counter that is missing has its last value. A port that is
 * administratively down is not judged, and its findings are dropped.
 */
void port_detectors_take_port(struct port_detectors *detectors, const struct port *port,
			      const struct port_context *context);
void port_detectors_take_rdma(struct port_detectors *detectors, const struct rdma_port *port,
			      const char *name, uint64_t now, const struct port_context *context);

/* NULL for an empty cage, which drops the finding. */
void port_detectors_take_module(struct port_detectors *detectors, const struct module *module,
				uint64_t now);

/* One that was dropped, and not seen to end, is closed and has a @began of 0. */
struct finding *port_finding(struct port_detectors *detectors, enum incident_kind kind);

/* Carries on an incident that an earlier daemon opened. */
void port_detectors_resume(struct port_detectors *detectors, enum incident_kind kind, uint64_t now);
void port_detectors_accept(struct port_detectors *detectors, enum incident_kind kind);

struct port_levels port_detectors_levels(const struct port_detectors *detectors);
void port_detectors_set_levels(struct port_detectors *detectors, const struct port_levels *levels);

/* Whether @now has more in it than a drift of the means in @before. */
bool port_levels_are_new(const struct port_levels *before, const struct port_levels *now);

void port_detectors_free(struct port_detectors *detectors);
