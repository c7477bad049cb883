/* What follows from the hosts' answers. It is worked out off the event loop. */
#pragma once

#include "daemon/fleet/fan_out.h"
#include "daemon/fleet/host_report.h"

struct findings {
	struct fleet_report report; /* without its map */
	/* The large parts of that as JSON, so that a request costs the loop only a copy. */
	char *hosts_json, *map_json;
	struct names faults_json;
};

struct findings_input {
	struct fan_out *fan_out;
	struct host_report own;
	size_t own_place;      /* among the hosts of @fan_out */
	fault_list earlier;    /* as last found here */
	uint64_t earlier_time; /* of that round */
	uint64_t time;
};

/* Uses up the answers, and @own. */
void findings_make(struct findings_input *input, struct findings *findings);
void findings_free(struct findings *findings);

/* The body of /api/v1/fleet. It must not outlive @findings. */
json_object *findings_to_json(const struct findings *findings, uint64_t since, bool with_map);

/* The body of /api/v1/faults. */
struct own_faults {
	bool pending;      /* the hosts are being asked, and nothing is known yet */
	bool heard;        /* that host's evidence was used */
	fault_list faults; /* that hurt its paths, or did just now; with no other host's paths */
};

DECLARE_SHAPE(own_faults);

#define FAULTS_ROUTE "/api/v1/faults"

void findings_select(const struct findings *findings, const char *host, struct own_faults *own);
