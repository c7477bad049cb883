#include "fabric/summary.h"

#include <math.h>

#include "common/text.h"
#include "common/units.h"

#define ALTERNATIVES_TOLD 3

static void add_place(struct text *text, const struct fault_place *place)
{
	switch (place->kind) {
	case FAULT_LINK:
		text_addf(text, "the link from %.64s to %.64s", or_empty(place->from),
			  or_empty(place->to));
		break;
	case FAULT_SWITCH:
		text_addf(text, "the switch %.64s", or_empty(place->address));
		break;
	case FAULT_CABLE:
		text_addf(text, "the cable of %.128s", or_empty(place->host));
		if (place->device)
			text_addf(text, " at %.64s", place->device);
		break;
	case FAULT_HOST:
		text_addf(text, "the host %.128s", or_empty(place->host));
		break;
	default:
		text_add(text, "the fabric");
	}
}

static void add_symptom(struct text *text, const struct fault *fault)
{
	bool latency = fault->symptom == SYMPTOM_LATENCY;

	if (fault->symptom == SYMPTOM_DOWN && fault->flows_bad)
		text_add(text, " drops every packet");
	else if (fault->symptom == SYMPTOM_DOWN)
		text_add(text,
			 fault->place.kind == FAULT_HOST ? " does not answer" : " has no link");
	else if (!(fault->value > 0))
		text_add(text, latency ? " delays packets" : " loses packets");
	else if (latency)
		text_addf(text, " adds %s", units_approximate(fault->value, "s").text);
	else
		text_addf(text, " loses %.*g%% of packets", fault->value < 0.99 ? 2 : 3,
			  100 * fault->value);
}

static void add_flows(struct text *text, const struct fault *fault)
{
	unsigned int all = fault->flows_bad + fault->flows_good;

	if (fault->place.kind == FAULT_FABRIC)
		text_addf(text,
			  " on %u of the %u flows of %zu path%s; their routes do not show where",
			  fault->flows_bad, all, fault->paths.count,
			  fault->paths.count == 1 ? "" : "s");
	else if (all)
		text_addf(text, ", seen on %u of the %u flows that cross it", fault->flows_bad,
			  all);
}

static void add_finding(struct text *text, const struct fault *fault)
{
	if (fault_is_absence(fault) && fault->place.kind == FAULT_FABRIC) {
		text_add(text, "a host, or the hosts of one switch, cannot reach any other");
	} else if (fault_is_absence(fault) && fault->place.kind == FAULT_SWITCH) {
		text_add(text, "no host behind ");
		add_place(text, &fault->place);
		text_add(text,
			 " can be reached: it is down, or their power or management network is");
	} else {
		add_place(text, &fault->place);
		add_symptom(text, fault);
		add_flows(text, fault);
	}
}

void fault_summarise(struct fault *fault)
{
	auto_text struct text text = { 0 };

	add_finding(&text, fault);
	for (size_t i = 0; i < MIN(fault->alternatives.count, ALTERNATIVES_TOLD); i++) {
		text_add(&text, i ? ", or " : "; it may instead be ");
		add_place(&text, &fault->alternatives.item[i]);
	}
	if (fault->alternatives.count > ALTERNATIVES_TOLD)
		text_addf(&text, ", or %zu more", fault->alternatives.count - ALTERNATIVES_TOLD);
	text_make_printable(text.data);
	string_set(&fault->summary, text.data);
}
