/* An incident: one kind of trouble on one path or port, from when it began to when it ended. */
#pragma once

#include "fabric/fault.h"

enum incident_kind {
	/* Of a path. The comment says what its value is. */
	INCIDENT_DOWN,        /* seconds without traffic */
	INCIDENT_LOSS,        /* a ratio of messages */
	INCIDENT_LATENCY,     /* seconds of a round trip */
	INCIDENT_HOST_DELAY,  /* seconds of a round trip that were spent in the hosts */
	INCIDENT_RATE,        /* bits per second */
	INCIDENT_RETRANSMITS, /* a ratio of packets */
	INCIDENT_MTU,         /* the bytes of the largest packet that passes */
	INCIDENT_REMARKED,    /* the DSCP that arrives */
	INCIDENT_REGRESSED,   /* cells */
	/* Of a port. */
	INCIDENT_LINK_ERRORS,   /* errors */
	INCIDENT_LINK_FLAP,     /* losses of the link */
	INCIDENT_LINK_DEGRADED, /* bits per second that are left */
	INCIDENT_FEC_MARGIN,    /* a ratio of bits, before FEC */
	INCIDENT_MODULE,        /* the reading that is out of bounds, in its base unit */
	INCIDENT_PAUSE,         /* pause frames per second */
	INCIDENT_KINDS
};

extern const char *const incident_kind_names[INCIDENT_KINDS];

enum blame {
	BLAME_UNKNOWN,
	BLAME_LINK, /* the path's own cable or port */
	BLAME_FABRIC,
	BLAME_HOST,
	BLAME_PEER,
	BLAME_COUNT
};

extern const char *const blame_names[BLAME_COUNT];

enum incident_outcome {
	OUTCOME_OPEN,
	OUTCOME_RECOVERED,
	OUTCOME_ACCEPTED,  /* somebody has made its level the usual one */
	OUTCOME_UNWATCHED, /* its path or port is gone, and the trouble may not be */
	OUTCOME_COUNT
};

extern const char *const incident_outcome_names[OUTCOME_COUNT];

/*
 * A path, with the device that it sends on; or a port of this host, which has no @path. What does
 * not apply is NULL.
 */
struct subject {
	char *path, *peer, *device, *netns;
};

DECLARE_SHAPE(subject);

/* A path stays the same on another device. */
bool subject_equal(const struct subject *a, const struct subject *b);

/* Something else that moved while an incident lasted: a count that rose, or a fact that changed. */
struct beside {
	char what[32];
	char device[16];
	char *host;  /* the peer that has the device; NULL for this host */
	int cpu;     /* or -1 */
	double rise; /* NAN for a change */
	char *before, *after;
};

DECLARE_SHAPE(beside);

typedef LIST_OF(struct beside) beside_list;

/* Times are of the wall clock, and of the trouble and not its detection, but for @detected. */
struct incident {
	char id[32];
	enum incident_kind kind;
	struct subject subject;
	uint64_t began, ended; /* the latter is 0 while it is open */
	uint64_t detected;
	uint64_t last_seen;
	enum incident_outcome outcome;
	unsigned int episodes; /* how often the trouble has come */
	double seconds;        /* for how long it was seen, without the gaps between those */
	double value, usual;   /* NAN if unknown */
	double lately; /* its size now, if it is open and that is far from @value; else NAN */
	double weight; /* of a value that is a mean: over how many messages, or seconds */
	enum blame blame;
	bool imported; /* a regression of another tool's results, which may have run on any hosts */
	char *cause;   /* for people: what is known beyond the figures, or NULL */
	char *summary; /* likewise, all of it; see incident_summarise() */
	beside_list beside;
	fault_list faults; /* of the fleet, that explain it */
};

DECLARE_SHAPE(incident);

typedef LIST_OF(struct incident) incident_list;

/* The latest to begin first. */
void incident_list_sort(incident_list *list);

/* It owns nothing, and NULL matches any. */
struct incident_filter {
	const char *id, *kind, *path, *peer, *device;
	const char *before; /* an id */
	bool only_open, only_ended;
	bool with_fault;       /* for the store alone */
	uint64_t since, until; /* it lasted into that time */
};

bool incident_matches(const struct incident *incident, const struct incident_filter *filter);

#define INCIDENTS_ROUTE "/api/v1/incidents"

/* The body of that route. */
struct incident_page {
	incident_list incidents;
	char *next;        /* the route of the older ones */
	char *store_error; /* why older ones may be missing */
};

DECLARE_SHAPE(incident_page);

static inline bool incident_is_open(const struct incident *incident)
{
	return !incident->ended;
}

/* Whether it is judged against a level that was learnt, and that somebody may therefore replace. */
bool incident_can_be_accepted(enum incident_kind kind);

/* Sets @summary: the symptom, its size and its cause, with neither its subject nor its times. */
void incident_summarise(struct incident *incident);

/* "rail0", "rail0 to node7", "eth0" or "eth0 in NETNS". */
struct subject_title {
	char text[ERROR_MESSAGE_SIZE];
};

struct subject_title subject_title(const struct subject *subject);
