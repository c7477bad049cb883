#include "fabric/fault.h"

static const char *const kind_names[FAULT_KINDS] = {
	[FAULT_FABRIC] = "fabric", [FAULT_LINK] = "link", [FAULT_SWITCH] = "switch",
	[FAULT_CABLE] = "cable",   [FAULT_HOST] = "host",
};

static const char *const symptom_names[SYMPTOM_COUNT] = {
	[SYMPTOM_LOSS] = "loss",
	[SYMPTOM_LATENCY] = "latency",
	[SYMPTOM_DOWN] = "down",
};

static SHAPE(fault_place, FIELD_ENUM(fault_place, kind, kind_names), FIELD(fault_place, from),
	     FIELD(fault_place, to), FIELD(fault_place, address), FIELD(fault_place, aliases),
	     FIELD(fault_place, host), FIELD(fault_place, device));

static SHAPE(hurt_path, FIELD(hurt_path, host), FIELD(hurt_path, path), FIELD(hurt_path, peer));

SHAPE(fault, FIELD_STRUCT(fault, place, fault_place, MERGED),
      FIELD_ENUM(fault, symptom, symptom_names), FIELD(fault, value), FIELD_TIME(fault, began),
      FIELD_TIME(fault, last_seen), FIELD_TIME(fault, ended, OR_NULL),
      FIELD(fault, flows_bad, ALWAYS), FIELD(fault, flows_good, ALWAYS), FIELD(fault, summary),
      FIELD_LIST(fault, alternatives, fault_place), FIELD_LIST(fault, paths, hurt_path));
