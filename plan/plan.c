#include "plan/plan.h"

#include <string.h>

#include "common/clock.h"
#include "config/fleet.h"
#include "daemon/sweeps/search.h"
#include "plan/identity.h"
#include "plan/request.h"
#include "plan/shard.h"

#define LINK_STEPS 10

/* The cells of one trial: of one path, or of all that run together. */
struct company {
	const struct values *values; /* for each setting */
	size_t count;
	struct planned_cell cell[MAX_TOGETHER];
};

struct planner {
	struct live_sweep *sweep;
	const struct request *request;
	double cells;
	struct error *error; /* the reason for the last cell that was skipped */
};

/*
 * The settings that decide which others matter are chosen first, and the rest for each of those
 * choices. Either choice is a number, read as one digit for each setting; the size turns fastest.
 */
static size_t breadth(const struct company *company, size_t index, bool deciding)
{
	const struct setting *setting = &setting_table[index];

	for (size_t i = 0; i < company->count && setting->decides == deciding; i++)
		if (setting_matters(setting, &company->cell[i].settings,
				    company->cell[i].transport))
			return company->values[index].count;
	return 0;
}

/* In floating point, because it can be beyond any integer. */
static double count_choices(const struct company *company, bool deciding)
{
	double choices = 1;

	for (size_t i = 0; i < SETTING_COUNT; i++)
		choices *= (double)MAX(breadth(company, i, deciding), 1);
	return choices;
}

static void choose(const struct company *from, bool deciding, size_t number, struct company *to)
{
	memcpy(to, from,
	       offsetof(struct company, cell) + from->count * sizeof(struct planned_cell));
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		const struct setting *setting = &setting_table[i];
		size_t count = breadth(from, i, deciding);

		for (struct planned_cell *cell = to->cell; count && cell < to->cell + to->count;
		     cell++)
			if (setting_matters(setting, &cell->settings, cell->transport))
				setting_set(setting, &cell->settings,
					    from->values[i].value[number % count]);
		number /= MAX(count, 1);
	}
}

static void count_cells(struct planner *planner, const struct company *plain)
{
	struct company decided;

	for (size_t i = 0; i < (size_t)count_choices(plain, true); i++) {
		choose(plain, true, i, &decided);
		planner->cells += count_choices(&decided, false) * (double)plain->count;
	}
}

static int check_cell(const struct planner *planner, const struct planned_cell *cell)
{
	const struct transport_facts *transport = &transports[cell->transport];

	if (planner->request->search && transport->reliable) {
		error_format(planner->error, "%s loses nothing at any rate", transport->name);
		return error_blame(planner->error, -EINVAL, "search");
	}
	return settings_check(&cell->settings, cell->transport, planner->error);
}

/* If one cell cannot exist, neither can those that were to run with it. */
static void add_company(struct planner *planner, const struct company *company)
{
	struct live_sweep *sweep = planner->sweep;
	bool possible = true;

	for (size_t i = 0; i < company->count && possible; i++)
		possible = !check_cell(planner, &company->cell[i]);
	for (size_t i = 0; i < company->count; i++) {
		auto_json json_object *identity =
			identity_of(company->cell, company->count, i, sweep->search);
		struct planned_cell cell = company->cell[i];

		if (!possible) {
			json_put_string(identity, "reason", planner->error->message);
			json_append(sweep->skipped, json_object_get(identity));
			continue;
		}
		cell.company = i ? 0 : company->count;
		cell.identity = must_strdup(json_text(identity));
		sweep->cells = array_grow(sweep->cells, sweep->cell_count, sizeof(cell));
		sweep->cells[sweep->cell_count++] = cell;
	}
}

static void add_cells(struct planner *planner, const struct company *plain)
{
	struct company decided, chosen;

	for (size_t i = 0; i < (size_t)count_choices(plain, true); i++) {
		choose(plain, true, i, &decided);
		for (size_t j = 0; j < (size_t)count_choices(&decided, false); j++) {
			choose(&decided, false, j, &chosen);
			add_company(planner, &chosen);
		}
	}
}

typedef void company_fn(struct planner *planner, const struct company *plain);

static void visit(struct planner *planner, struct company *company, uint64_t link_speed,
		  company_fn *take)
{
	struct values values[SETTING_COUNT];
	uint64_t rates[LINK_STEPS + 1] = { [LINK_STEPS] = RATE_MAX };

	memcpy(values, planner->request->values, sizeof(values));
	for (size_t i = 0; i < LINK_STEPS; i++)
		rates[i] = link_speed / LINK_STEPS * (i + 1);
	if (planner->request->rates_follow_link && link_speed)
		values[setting_find("rate") - setting_table] =
			(struct values){ ARRAY_SIZE(rates), rates };
	company->values = values;
	take(planner, company);
	company->values = NULL;
	company->count = 0;
}

/* Of section number @index, if the request has chosen it. @own is for the caller to free. */
static const struct names *peers_of(const struct request *request, size_t index, struct names *own)
{
	const struct config *config = request->config;

	if (request->chosen[index] && request->peers.count)
		return &request->peers;
	if (request->chosen[index])
		fleet_peers_of(&config->fleet, &config->paths[index], own);
	return own;
}

static void for_each_company(struct planner *planner, company_fn *take)
{
	const struct config *config = planner->request->config;
	struct company company = { 0 };

	for (size_t i = 0; i < config->path_count; i++) {
		const struct path_config *path = &config->paths[i];
		struct planned_cell cell = { .transport = path->transport,
					     .settings = path->settings };
		auto_names struct names own = { 0 };
		const struct names *peers = peers_of(planner->request, i, &own);

		text_copy(cell.path, sizeof(cell.path), path->name);
		cell.settings.rate = RATE_MAX;
		for (size_t j = 0; j < peers->count; j++) {
			text_copy(cell.peer, sizeof(cell.peer), peers->name[j]);
			company.cell[company.count++] = cell;
			if (!planner->request->together)
				visit(planner, &company, path->link_speed, take);
		}
	}
	if (company.count)
		visit(planner, &company, 0, take);
}

static const char *widest_field(const struct request *request)
{
	size_t widest = 0;

	for (size_t i = 1; i < SETTING_COUNT; i++)
		if (request->values[i].count > request->values[widest].count)
			widest = i;
	return setting_table[widest].name;
}

static int check_cell_count(struct planner *planner, struct error *error)
{
	const struct request *request = planner->request;
	size_t paths = 0;

	for (size_t i = 0; i < request->config->path_count; i++) {
		auto_names struct names own = { 0 };

		paths += peers_of(request, i, &own)->count;
	}
	if (!paths) {
		error_format(error, request->config->path_count
					    ? "this host is its peer, and only receives"
					    : "no path is configured");
		return error_blame(error, -ENOENT, "path");
	}
	if (paths > MAX_CELLS) {
		error_format(error, "%zu cells are more than the limit of %d", paths, MAX_CELLS);
		return error_blame(error, -E2BIG, "peer");
	}
	if (request->together && paths > MAX_TOGETHER) {
		error_format(error, "%zu paths are more than the limit of %d", paths, MAX_TOGETHER);
		return error_blame(error, -E2BIG, "together");
	}
	for_each_company(planner, count_cells);
	if (planner->cells > MAX_CELLS) {
		error_format(error, "%.0f cells are more than the limit of %d", planner->cells,
			     MAX_CELLS);
		return error_blame(error, -E2BIG, widest_field(request));
	}
	return 0;
}

static int check_length(struct live_sweep *sweep, struct error *error)
{
	double runs = 0, hours;

	for (size_t i = 0; i < sweep->cell_count; i += sweep->cells[i].company) {
		runs += (double)sweep->repeats * (sweep->search ? TYPICAL_PROBES : 1);
		sweep->estimated_seconds += (double)sweep->repeats *
					    clock_seconds(trial_estimate(sweep, &sweep->cells[i]));
	}
	hours = runs * (double)(sweep->warmup + sweep->duration) / (double)HOUR;
	if (hours > 24) {
		error_format(error, "the sweep would take %.1f hours; the limit is 24 hours",
			     hours);
		return error_blame(error, -E2BIG, "duration");
	}
	if (sweep_trials(sweep) > MAX_TRIALS) {
		error_format(error, "%zu trials are more than the limit of %d", sweep_trials(sweep),
			     MAX_TRIALS);
		return error_blame(error, -E2BIG, "repeats");
	}
	return 0;
}

/* The request that is kept names the sweeps that it was given, and does not hold them. */
static void take_baselines(struct live_sweep *sweep, json_object *given)
{
	json_object *ids = json_new_array();

	sweep->baselines = json_object_get(given);
	for (size_t i = 0; i < json_length(given); i++) {
		json_object *entry = json_at(given, i);

		json_append(ids, json_object_new_string(json_object_is_type(entry, json_type_object)
								? json_get_string(entry, "id")
								: json_scalar(entry)));
	}
	json_for_each(sweep->request, key, value)
		if (value && text_same_key(key, "baseline"))
			json_put(sweep->request, key, json_object_get(ids));
	json_unref(&ids);
}

static int lay_out(struct live_sweep *sweep, const struct request *request, struct error *error)
{
	struct planner planner = { sweep, request, 0, error };

	if (check_cell_count(&planner, error) < 0)
		return -E2BIG;
	sweep->duration = request->duration;
	sweep->warmup = request->warmup;
	sweep->repeats = request->repeats;
	sweep->search = request->search;
	sweep->criteria = request->criteria;
	text_copy(sweep->party, sizeof(sweep->party), request->party);
	sweep->start_at = request->start_in ? clock_now() + request->start_in : 0;
	take_baselines(sweep, request->baselines);
	for_each_company(&planner, add_cells);
	if (!sweep->cell_count) {
		error_prefix(error, "no cell is possible: ");
		return -EINVAL;
	}
	if (sweep->start_at && (sweep->search || sweep_trials(sweep) > sweep->cells->company)) {
		error_format(error,
			     "is for one trial: one cell, or cells together, and repeats = 1");
		return error_blame(error, -EINVAL, "start_in");
	}
	if (request->shards)
		shard_select(sweep, request->shard, request->shards);
	return check_length(sweep, error);
}

static bool adds_to_the_plan(json_object *body)
{
	return json_object_object_length(body) >
	       1 + !!request_member(body, "holder") + !!request_member(body, "job");
}

struct live_sweep *plan_sweep(json_object *body, const struct config *config, struct error *error)
{
	auto_json json_object *expanded = request_expand(body, config, error);
	struct request request;
	struct live_sweep *sweep;
	int rc;

	if (!expanded)
		return NULL;
	sweep = sweep_create(expanded);
	sweep_note_sections(sweep, config);
	if (request_member(body, "run"))
		sweep->origin = adds_to_the_plan(body) ? VARIED : AS_CONFIGURED;
	rc = request_read(&request, expanded, config, error);
	if (!rc)
		rc = lay_out(sweep, &request, error);
	request_free(&request);
	if (!rc)
		return sweep;
	sweep_release(sweep);
	return NULL;
}
