/* A fault of the fleet: where it is, what it does, and since when. */
#pragma once

#include "common/shape.h"

enum fault_kind { FAULT_FABRIC, FAULT_LINK, FAULT_SWITCH, FAULT_CABLE, FAULT_HOST, FAULT_KINDS };

/* What does not apply to its kind is NULL. */
struct fault_place {
	enum fault_kind kind;
	char *from, *to;      /* a link */
	char *address;        /* a switch */
	struct names aliases; /* the others with which @from or @address answers */
	char *host, *device;  /* a cable, or a host */
};

enum symptom { SYMPTOM_LOSS, SYMPTOM_LATENCY, SYMPTOM_DOWN, SYMPTOM_COUNT };

extern const char *const fault_kind_names[FAULT_KINDS], *const symptom_names[SYMPTOM_COUNT];

/* A path that the fault hurts. */
struct hurt_path {
	char *host, *path, *peer;
};

/* Times are of the wall clock. */
struct fault {
	struct fault_place place;
	enum symptom symptom;
	double value; /* a ratio, which is 1 for what is down; or seconds added */
	uint64_t began, last_seen, ended;
	unsigned int flows_bad, flows_good;       /* of those that cross it */
	LIST_OF(struct fault_place) alternatives; /* that the evidence cannot tell from @place */
	LIST_OF(struct hurt_path) paths;
	char *summary;
};

DECLARE_SHAPE(fault);

typedef LIST_OF(struct fault) fault_list;

/* A broken fabric can keep all calls from a host by chance, but not for so long. */
#define SURELY_ABSENT_SECONDS 30

/* Whether it is known from what does not answer, or has no link, and not from counts. */
static inline bool fault_is_absence(const struct fault *fault)
{
	return fault->symptom == SYMPTOM_DOWN && !fault->flows_bad;
}

bool fault_places_match(const struct fault_place *a, const struct fault_place *b);

/* Whether they may be sightings of one fault, by their aliases and alternatives too. */
bool fault_same_place(const struct fault *a, const struct fault *b);
