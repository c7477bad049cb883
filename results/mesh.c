#include "results/mesh.h"

const struct transport_facts *mesh_transport(const char *name)
{
	enum transport transport;
	struct error unknown;

	return transport_parse(or_empty(name), &transport, &unknown) < 0 ? NULL
									 : &transports[transport];
}

bool pair_had_wrong_bytes(const struct mesh_pair *pair)
{
	list_for_each(trial, &pair->cell.trials)
		if (trial_has(trial, FLAG_CORRUPT))
			return true;
	return false;
}

struct mesh_result mesh_make(enum mesh_kind kind, const struct names *hosts)
{
	struct mesh_result result = { .heading.kind = kind };

	for (size_t i = 0; i < hosts->count; i++) {
		names_add(&result.hosts, hosts->name[i]);
		list_append(&result.facts)->peer = must_strdup(hosts->name[i]);
	}
	return result;
}

_Static_assert(SETTING_COUNT <= 64, "a set of settings has a bit for each");

char *mesh_variant_of(const struct identity *identity, uint64_t listed)
{
	struct text terms = { 0 };
	struct settings settings;
	enum transport transport;
	struct error ignored;

	if (!listed || identity_read_settings(identity, &transport, &settings, &ignored) == -ENOENT)
		return NULL;
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		const struct setting *setting = &setting_table[i];

		if (listed >> i & 1 && setting_matters(setting, &settings, transport))
			text_addf(&terms, "%s%s=%s", terms.length ? " " : "", setting->name,
				  setting_format(setting, setting_get(setting, &settings)).text);
	}
	return terms.data;
}

size_t mesh_provide_rail(struct mesh_result *result, const char *path, const char *transport,
			 const char *variant)
{
	size_t first_port = result->ports.count;

	list_for_each(rail, &result->rails) {
		if (!string_equal(rail->path, path))
			continue;
		if (string_equal(rail->variant, variant))
			return (size_t)(rail - result->rails.item);
		first_port = rail->first_port;
	}
	*list_append(&result->rails) =
		(struct mesh_rail){ .path = must_strdup(path),
				    .transport = string_copy(transport),
				    .variant = string_copy(variant),
				    .first_port = first_port,
				    .leads = first_port == result->ports.count };
	for (size_t i = result->ports.count - first_port; i < result->hosts.count; i++)
		*list_append(&result->ports) =
			(struct mesh_port){ .host = must_strdup(result->hosts.name[i]),
					    .path = must_strdup(path),
					    .link_errors = NAN };
	return result->rails.count - 1;
}

void mesh_turn_cell(struct cell *cell, const char *to)
{
	struct identity *identity = &cell->identity;
	auto_text struct text name = { 0 };

	identity_name_settings(identity, &name);
	text_addf(&name, " direction=both-out peer=%s", to);
	string_set(&identity->key.name, name.data);
	string_set(&identity->peer, to);
	identity_set(identity, "direction", "both-out", true);
}

static struct trials *trials_of(struct mesh_pair *pair, enum trial_kind kind)
{
	if (kind == TRIAL_LOAD)
		return &pair->cell.trials;
	return kind == TRIAL_LIGHT ? &pair->light : &pair->one_flow;
}

static void move_trials(struct trials *to, struct trials *from)
{
	list_for_each(trial, from)
		*list_append(to) = *trial;
	from->count = 0;
}

/* There may be a million, and the sender's sweep has the rest. Polling bears on round trips. */
static void slim(struct trial *trial)
{
	static const enum measure_id kept[] = { MEASURE_THROUGHPUT,  MEASURE_LOSS,
						MEASURE_RETRANSMITS, MEASURE_LINK_ERRORS,
						MEASURE_RTT,         MEASURE_RTT_P10,
						MEASURE_RTT_MIN,     MEASURE_CPU_WAIT };
	struct trial rest = { .setup = trial->setup, .discarded = trial->discarded };
	struct measured all = trial->measures;

	trial->measures = (struct measured){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		measured_set(&trial->measures, kept[i], measured_get(&all, kept[i]));
	trial->setup = rest.setup ? must_calloc(1, sizeof(*trial->setup)) : NULL;
	if (rest.setup)
		trial->setup->resolved = (struct resolved){ .batch = rest.setup->resolved.batch,
							    .poll = rest.setup->resolved.poll };
	trial->discarded = NULL;
	trial_free(&rest);
	if (trial->counts)
		list_release(&trial->counts->ports, trial_port_free);
}

void mesh_add(struct mesh_result *result, size_t rail, const size_t host[ROLE_COUNT],
	      enum trial_kind kind, const char *sweep, struct cell *cell)
{
	struct mesh_pair *pair = list_append(&result->pairs);

	*pair = (struct mesh_pair){ .from = must_strdup(result->hosts.name[host[ROLE_TX]]),
				    .to = must_strdup(result->hosts.name[host[ROLE_RX]]),
				    .variant = string_copy(result->rails.item[rail].variant),
				    .sweep = string_copy(sweep),
				    .rail = rail,
				    .host = { host[ROLE_TX], host[ROLE_RX] },
				    .serial = result->pairs_added++ };
	struct_copy(identity, &pair->cell.identity, &cell->identity);
	/* It has findings in place of a verdict. */
	pair->cell.outcome.verdict = VERDICT_COUNT;
	list_for_each(trial, &cell->trials)
		slim(trial);
	move_trials(trials_of(pair, kind), &cell->trials);
}

static int compare_places(const struct mesh_pair *a, const struct mesh_pair *b)
{
	const size_t first[] = { a->rail, a->host[ROLE_TX], a->host[ROLE_RX] },
		     second[] = { b->rail, b->host[ROLE_TX], b->host[ROLE_RX] };

	for (size_t i = 0; i < ARRAY_SIZE(first); i++)
		if (first[i] != second[i])
			return first[i] < second[i] ? -1 : 1;
	return 0;
}

static int by_place_and_age(const void *first, const void *second)
{
	const struct mesh_pair *a = first, *b = second;
	int order = compare_places(a, b);

	return order ? order : (a->serial > b->serial) - (a->serial < b->serial);
}

void mesh_gather(struct mesh_result *result)
{
	struct mesh_pairs *pairs = &result->pairs;
	size_t kept = 0;

	if (pairs->count)
		qsort(pairs->item, pairs->count, sizeof(*pairs->item), by_place_and_age);
	list_for_each(pair, pairs) {
		if (!kept || compare_places(pair, &pairs->item[kept - 1])) {
			pairs->item[kept++] = *pair;
			continue;
		}
		for (enum trial_kind kind = 0; kind < TRIAL_KINDS; kind++)
			move_trials(trials_of(&pairs->item[kept - 1], kind), trials_of(pair, kind));
		mesh_pair_free(pair);
	}
	pairs->count = kept;
}

void mesh_drop_host(struct mesh_result *result, size_t host)
{
	size_t kept = 0;

	list_for_each(pair, &result->pairs) {
		if (pair->host[ROLE_TX] == host || pair->host[ROLE_RX] == host)
			mesh_pair_free(pair);
		else
			result->pairs.item[kept++] = *pair;
	}
	result->pairs.count = kept;
}

static void make_plain(struct trial *trial)
{
	struct notes plain = { 0 };

	list_for_each(note, &trial->notes)
		if (note->cause < CAUSE_COUNT)
			notes_add(&plain, note->cause,
				  note->cause < FLAG_COUNT ? flag_table[note->cause].meaning
							   : cause_name(note->cause));
	notes_free(&trial->notes);
	trial->notes = plain;
	if (trial->error)
		string_set(&trial->error, "the sender's sweep has the cause");
}

void mesh_make_plain(struct mesh_result *result)
{
	list_for_each(pair, &result->pairs)
		for (enum trial_kind kind = 0; kind < TRIAL_KINDS; kind++)
			list_for_each(trial, trials_of(pair, kind))
				make_plain(trial);
	list_for_each(pair, &result->omitted)
		string_set(&pair->error, "a daemon declined");
}

struct sweep mesh_as_sweep(const struct mesh_result *result)
{
	auto_json json_object *document = to_json(mesh_result, result);
	struct mesh_heading heading = result->heading;
	struct sweep shared = {
		.heading = { .id = result->id,
			     .name = result->name,
			     .labels = result->labels,
			     .state = SWEEP_DONE,
			     .mesh = &heading,
			     .estimated_seconds = NAN,
			     .created = result->started,
			     .started = result->started,
			     .finished = result->finished },
		.details = { .duration_seconds = NAN,
			     .warmup_seconds = NAN,
			     .mesh_json = (char *)json_text(document) },
	}, sweep;

	struct_copy(sweep, &sweep, &shared);
	return sweep;
}

struct mesh_result mesh_of_sweep(const struct sweep *sweep)
{
	const char *text = or_empty(sweep->details.mesh_json);
	auto_json json_object *document = NULL;
	struct mesh_result result;
	struct error unreadable;

	json_parse(text, strlen(text), &document, &unreadable);
	from_json(mesh_result, document, &result);
	string_set(&result.id, sweep->heading.id);
	return result;
}

const struct port_facts *mesh_port_facts(const struct mesh_result *result, size_t host,
					 const char *device)
{
	if (host >= result->facts.count)
		return NULL;
	list_for_each(port, &result->facts.item[host].ports)
		if (string_equal(port->name.device, device))
			return port;
	return NULL;
}
