/* What a list of sweeps shows of a result of "pairs" or "accept". */
#pragma once

#include "common/shape.h"

/* Of a result that is kept. A daemon holds it whole for each reader. */
#define LARGEST_MESH_JSON (16 * MIB)

enum mesh_kind { MESH_PAIRS, MESH_ACCEPT, MESH_KINDS };

/* The first is the default, so that nothing passes by oversight. */
enum mesh_outcome {
	MESH_NOT_JUDGED,
	MESH_FAIL,
	MESH_PASS,
	MESH_NOT_COUNTED, /* of one check: the device has no such count, and no limit was given */
	MESH_OUTCOMES
};

extern const char *const mesh_kind_names[MESH_KINDS], *const mesh_outcome_names[MESH_OUTCOMES];

struct mesh_heading {
	enum mesh_kind kind;
	enum mesh_outcome outcome;
	char *host; /* the one to accept */
};

DECLARE_SHAPE(mesh_heading);
