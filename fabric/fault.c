#include "fabric/fault.h"

const char *const fault_kind_names[FAULT_KINDS] = {
	[FAULT_FABRIC] = "fabric", [FAULT_LINK] = "link", [FAULT_SWITCH] = "switch",
	[FAULT_CABLE] = "cable",   [FAULT_HOST] = "host",
};

const char *const symptom_names[SYMPTOM_COUNT] = {
	[SYMPTOM_LOSS] = "loss",
	[SYMPTOM_LATENCY] = "latency",
	[SYMPTOM_DOWN] = "down",
};

static SHAPE(fault_place, FIELD_ENUM(fault_place, kind, fault_kind_names), FIELD(fault_place, from),
	     FIELD(fault_place, to), FIELD(fault_place, address), FIELD(fault_place, aliases),
	     FIELD(fault_place, host), FIELD(fault_place, device));

static SHAPE(hurt_path, FIELD(hurt_path, host), FIELD(hurt_path, path), FIELD(hurt_path, peer));

SHAPE(fault, FIELD_STRUCT(fault, place, fault_place, MERGED),
      FIELD_ENUM(fault, symptom, symptom_names), FIELD(fault, value), FIELD_TIME(fault, began),
      FIELD_TIME(fault, last_seen), FIELD_TIME(fault, ended, OR_NULL),
      FIELD(fault, flows_bad, ALWAYS), FIELD(fault, flows_good, ALWAYS), FIELD(fault, summary),
      FIELD_LIST(fault, alternatives, fault_place), FIELD_LIST(fault, paths, hurt_path));

static bool is_same(const char *a, const char *b)
{
	return !strcasecmp(or_empty(a), or_empty(b));
}

static bool answers_with(const struct fault_place *place, const char *address)
{
	return is_same(place->kind == FAULT_LINK ? place->from : place->address, address) ||
	       names_find(&place->aliases, or_empty(address)) < place->aliases.count;
}

static bool share_an_address(const struct fault_place *a, const struct fault_place *b)
{
	for (size_t i = 0; i < b->aliases.count; i++)
		if (answers_with(a, b->aliases.name[i]))
			return true;
	return answers_with(a, b->kind == FAULT_LINK ? b->from : b->address);
}

bool fault_places_match(const struct fault_place *a, const struct fault_place *b)
{
	return a->kind == b->kind && is_same(a->to, b->to) && is_same(a->host, b->host) &&
	       is_same(a->device, b->device) && share_an_address(a, b);
}

static bool may_be_at(const struct fault *fault, const struct fault_place *place)
{
	list_for_each(alternative, &fault->alternatives)
		if (fault_places_match(alternative, place))
			return true;
	return fault_places_match(&fault->place, place);
}

bool fault_same_place(const struct fault *a, const struct fault *b)
{
	return may_be_at(a, &b->place) || may_be_at(b, &a->place);
}
