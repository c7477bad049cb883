/* The metrics of the fleet. Rules make one alert of a fault by its labels, which name no reporter.
 */
#include "exporters/metrics.h"

#include "config/fleet.h"

/* Two faults may come to the same labels, and a scrape must have no series twice. */
static bool is_new(const struct exposition *out, struct names *seen)
{
	const char *labels = text_string(&out->labels);

	if (names_find(seen, labels) < seen->count)
		return false;
	names_add(seen, labels);
	return true;
}

static void expose_suspect(struct exposition *out, const struct fault_place *place,
			   struct names *seen)
{
	size_t mark = exposition_label(out, "from", or_empty(place->from));

	exposition_label(out, "to", or_empty(place->to));
	if (place->kind == FAULT_LINK && is_new(out, seen))
		expose_count(out, METRIC_LINK_SUSPECT, 1);
	exposition_unlabel(out, mark);
}

/* "10.1.0.1 to 10.2.0.1", "10.2.0.1", "node7 eth0" or "node7"; nothing for the fabric as a whole.
 */
static void label_place(struct exposition *out, const struct fault_place *place)
{
	auto_text struct text text = { 0 };

	if (place->kind == FAULT_LINK)
		text_addf(&text, "%s to %s", or_empty(place->from), or_empty(place->to));
	else
		text_addf(&text, "%s%s%s%s", or_empty(place->address), or_empty(place->host),
			  place->device ? " " : "", or_empty(place->device));
	exposition_label(out, "place", text_string(&text));
}

static void expose_fault(struct exposition *out, const struct fault *fault, struct names *seen)
{
	size_t mark = exposition_label(out, "kind", fault_kind_names[fault->place.kind]);

	label_place(out, &fault->place);
	exposition_label(out, "host", or_empty(fault->place.host));
	exposition_label(out, "symptom", symptom_names[fault->symptom]);
	if (is_new(out, seen)) {
		expose_count(out, METRIC_FAULT_OPEN, 1);
		expose_real(out, METRIC_FAULT_VALUE, fault->value);
		expose_time(out, METRIC_FAULT_BEGAN, fault->began);
	}
	list_for_each(path, &fault->paths) {
		size_t inner = exposition_label(out, "path", or_empty(path->path));

		exposition_label(out, "peer", or_empty(path->peer));
		if (is_new(out, seen))
			expose_count(out, METRIC_FAULT_PATH, 1);
		exposition_unlabel(out, inner);
	}
	exposition_unlabel(out, mark);
}

void expose_fleet(struct exposition *out, const struct daemon *daemon)
{
	const struct fleet_config *fleet = &daemon->config.fleet;
	auto_names struct names seen = { 0 };

	list_for_each(fault, &daemon->fault_watch.faults) {
		expose_fault(out, fault, &seen);
		expose_suspect(out, &fault->place, &seen);
	}
	expose_count_with(out, METRIC_CONFIG_INFO, "hash", daemon->reporter.hash.text, 1);
	if (fleet->hosts.count)
		expose_count(out, METRIC_FLEET_HOSTS, fleet->hosts.count);
	if (fleet_hosts_vary(fleet))
		expose_count(out, METRIC_FLEET_HOSTS_SUCCESS, !*daemon->host_source.error.message);
}
