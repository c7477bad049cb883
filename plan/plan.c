#include "plan/plan.h"

#include "common/clock.h"
#include "common/dpdk.h"
#include "config/fleet.h"
#include "plan/naming.h"
#include "plan/request.h"
#include "plan/shard.h"

#define LINK_STEPS 10

/* Beyond its warm-up and window: any trial; one that waits for lost messages; one with a GPU. */
#define SETTING_UP (10 * MILLISECOND)
#define WAIT_FOR_LOST (250 * MILLISECOND)
#define SETTING_UP_GPU (300 * MILLISECOND)

/* The cells of one trial: of one path, or of all that run together. */
struct group {
	const struct values *values; /* for each setting */
	size_t count;
	struct planned_cell cell[MAX_TOGETHER];
};

struct planner {
	struct plan *plan;
	struct sweep *sweep;
	const struct request *request;
	double cells;
	struct error *error; /* the reason for the last cell that was skipped */
};

/*
 * The settings that decide which others matter are chosen first, and the rest for each of those
 * choices. Either choice is a number, read as one digit for each setting; the size turns fastest.
 */
static size_t breadth(const struct group *group, size_t index, bool deciding)
{
	const struct setting *setting = &setting_table[index];

	for (size_t i = 0; i < group->count && setting->decides == deciding; i++)
		if (setting_matters(setting, &group->cell[i].settings, group->cell[i].transport))
			return group->values[index].count;
	return 0;
}

/* In floating point, because it can be beyond any integer. */
static double count_choices(const struct group *group, bool deciding)
{
	double choices = 1;

	for (size_t i = 0; i < SETTING_COUNT; i++)
		choices *= (double)MAX(breadth(group, i, deciding), 1);
	return choices;
}

static void choose(const struct group *from, bool deciding, size_t number, struct group *to)
{
	memcpy(to, from, offsetof(struct group, cell) + from->count * sizeof(struct planned_cell));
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

static void count_cells(struct planner *planner, const struct group *plain)
{
	struct group decided;

	for (size_t i = 0; i < (size_t)count_choices(plain, true); i++) {
		choose(plain, true, i, &decided);
		planner->cells += count_choices(&decided, false) * (double)plain->count;
	}
}

/* The peer's section of the same name sends, and ours receives as it does for any peer. */
static int check_from_peer(const struct path_config *section, const struct settings *settings,
			   struct error *error)
{
	const struct end_config *tx = &section->end[ROLE_TX];

	/* The traffic would come by the network on which the daemons talk. */
	if ((end_config_is_placed(tx) || *tx->netns) &&
	    !end_config_is_placed(&section->end[ROLE_RX]))
		return error_set(error, EINVAL,
				 "[path %s] has no rx_address or rx_device to receive on",
				 section->name);
	for_each_role(role)
		if (settings_need_gpu(settings, role) &&
		    settings_gpu(settings, role) != settings_gpu(&section->settings, role))
			return error_set(
				error, EINVAL,
				"when a peer sends, each host's own section chooses its GPU");
	return 0;
}

static int check_inbound(const struct config *config, const struct planned_cell *cell,
			 struct error *error)
{
	const struct path_config *section = config_find_path(config, cell->path);
	struct path_config reversed;

	if (*cell->peer)
		return check_from_peer(section, &cell->settings, error);
	for_each_role(role) {
		const char *device = section->end[role].device;

		if (cell->duplex && transports[cell->transport].owns_device &&
		    (dpdk_is_pci(device) || dpdk_has_driver(device, MEMIF_DRIVER)))
			return error_set(error, EBUSY,
					 "%s serves one end; give the way back a path of its own, "
					 "and run the two together",
					 device);
	}
	return path_config_reverse(section, &reversed, error);
}

static int check_cell(const struct planner *planner, const struct planned_cell *cell)
{
	const struct transport_facts *transport = &transports[cell->transport];

	if (planner->request->search && transport->reliable) {
		error_format(planner->error, "%s loses nothing at any rate", transport->name);
		return error_blame(planner->error, -EINVAL, "search");
	}
	if (planner->request->search && cell->settings.ping_pong) {
		error_format(planner->error, "with ping_pong no rate can overload the path");
		return error_blame(planner->error, -EINVAL, "search");
	}
	if (cell->inbound && check_inbound(planner->request->config, cell, planner->error) < 0)
		return error_blame(planner->error, -EINVAL, "direction");
	return settings_check(&cell->settings, cell->transport, planner->error);
}

/* If one cell cannot exist, neither can those that were to run with it. */
static void add_group(struct planner *planner, const struct group *group)
{
	struct sweep *sweep = planner->sweep;
	bool possible = true;

	for (size_t i = 0; i < group->count && possible; i++)
		possible = !check_cell(planner, &group->cell[i]);
	for (size_t i = 0; i < group->count; i++) {
		struct identity identity =
			planned_identity(group->cell, group->count, i, planner->request->search);
		struct planned_cell cell = group->cell[i];

		if (!possible) {
			*list_append(&sweep->details.skipped) =
				(struct skipped_cell){ identity,
						       must_strdup(planner->error->message) };
			continue;
		}
		cell.group_size = i ? 0 : group->count;
		*list_append(&planner->plan->cells) = cell;
		*list_append(&sweep->cells) = cell_make(identity);
	}
}

static void add_cells(struct planner *planner, const struct group *plain)
{
	struct group decided, chosen;

	for (size_t i = 0; i < (size_t)count_choices(plain, true); i++) {
		choose(plain, true, i, &decided);
		for (size_t j = 0; j < (size_t)count_choices(&decided, false); j++) {
			choose(&decided, false, j, &chosen);
			add_group(planner, &chosen);
		}
	}
}

typedef void group_fn(struct planner *planner, const struct group *plain);

static void visit(struct planner *planner, struct group *group, uint64_t link_speed, group_fn *take)
{
	struct values values[SETTING_COUNT];
	uint64_t rates[LINK_STEPS + 1] = { [LINK_STEPS] = RATE_MAX };

	memcpy(values, planner->request->values, sizeof(values));
	for (size_t i = 0; i < LINK_STEPS; i++)
		rates[i] = link_speed / LINK_STEPS * (i + 1);
	if (planner->request->rates_follow_link && link_speed)
		values[setting_find("rate") - setting_table] =
			(struct values){ ARRAY_SIZE(rates), rates };
	group->values = values;
	take(planner, group);
	group->values = NULL;
	group->count = 0;
}

/* Of section number @index, if the request has chosen it. @own is for the caller to free. */
static const struct names *peers_of(const struct request *request, size_t index, struct names *own)
{
	const struct config *config = request->config;

	if (request->chosen[index] && request->peers.count)
		return &request->peers;
	if (request->chosen[index])
		fleet_peers_of(&config->fleet, &config->paths[index], own);
	if (request->chosen[index] && request->only_checked && !own->count)
		names_add(own, config->paths[index].peer);
	return own;
}

static void add_directions(struct group *group, struct planned_cell cell, enum direction direction)
{
	cell.duplex = direction == DIRECTION_BOTH;
	if (direction != DIRECTION_IN)
		group->cell[group->count++] = cell;
	cell.inbound = true;
	if (direction != DIRECTION_OUT)
		group->cell[group->count++] = cell;
}

static void for_each_group(struct planner *planner, group_fn *take)
{
	const struct config *config = planner->request->config;
	struct group group = { 0 };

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
			add_directions(&group, cell, planner->request->direction);
			if (!planner->request->together)
				visit(planner, &group, path->link_speed, take);
		}
	}
	if (group.count)
		visit(planner, &group, 0, take);
}

static const char *widest_field(const struct request *request)
{
	size_t widest = 0;

	for (size_t i = 1; i < SETTING_COUNT; i++)
		if (request->values[i].count > request->values[widest].count)
			widest = i;
	return setting_table[widest].name;
}

static const char *why_no_paths(const struct config *config)
{
	if (!config->path_count)
		return "no path is configured";
	if (fleet_is_guest(&config->fleet, config->fleet.self))
		return "this host is a guest of [fleet], and has no peers of its own; give a peer";
	return "this host is its peer, and only receives";
}

static int check_cell_count(struct planner *planner, struct error *error)
{
	const struct request *request = planner->request;
	size_t paths = 0;

	for (size_t i = 0; i < request->config->path_count; i++) {
		auto_names struct names own = { 0 };

		paths += peers_of(request, i, &own)->count *
			 (request->direction == DIRECTION_BOTH ? 2 : 1);
	}
	if (!paths) {
		error_format(error, "%s", why_no_paths(request->config));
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
	for_each_group(planner, count_cells);
	if (planner->cells > MAX_CELLS) {
		error_format(error, "%.0f cells are more than the limit of %d", planner->cells,
			     MAX_CELLS);
		return error_blame(error, -E2BIG, widest_field(request));
	}
	return 0;
}

uint64_t plan_trial_time(const struct plan *plan, const struct planned_cell *cell)
{
	bool may_lose = false, uses_gpu = false;

	for (size_t i = 0; i < cell->group_size; i++) {
		may_lose |= !transports[cell[i].transport].reliable &&
			    cell[i].settings.rate == RATE_MAX;
		uses_gpu |= settings_use_gpu(&cell[i].settings);
	}
	return (plan->search ? TYPICAL_PROBES : 1) *
	       (plan->warmup + plan->duration + SETTING_UP + may_lose * WAIT_FOR_LOST +
		uses_gpu * SETTING_UP_GPU);
}

static int check_length(const struct plan *plan, struct sweep_heading *heading, struct error *error)
{
	double runs = 0, hours;

	list_for_each(cell, &plan->cells) {
		if (!cell->group_size)
			continue;
		runs += (double)plan->repeats * (plan->search ? TYPICAL_PROBES : 1);
		heading->estimated_seconds +=
			(double)plan->repeats * clock_seconds(plan_trial_time(plan, cell));
	}
	hours = runs * (double)(plan->warmup + plan->duration) / (double)HOUR;
	heading->progress.total = plan->cells.count * plan->repeats;
	if (hours > 24) {
		error_format(error, "the sweep would take %.1f hours; the limit is 24 hours",
			     hours);
		return error_blame(error, -E2BIG, "duration");
	}
	if (heading->progress.total > MAX_TRIALS) {
		error_format(error, "%ju trials are more than the limit of %d",
			     (uintmax_t)heading->progress.total, MAX_TRIALS);
		return error_blame(error, -E2BIG, "repeats");
	}
	return 0;
}

static int lay_out(struct planner *planner, struct error *error)
{
	const struct request *request = planner->request;
	struct plan *plan = planner->plan;

	if (check_cell_count(planner, error) < 0)
		return -E2BIG;
	for_each_group(planner, add_cells);
	if (!plan->cells.count) {
		error_prefix(error, "no cell is possible: ");
		return -EINVAL;
	}
	if (plan->start_at &&
	    (plan->search || plan->cells.count * plan->repeats > plan->cells.item->group_size)) {
		error_format(error,
			     "is for one trial: one cell, or cells together, and repeats = 1");
		return error_blame(error, -EINVAL, "start_in");
	}
	if (request->shards)
		shard_select(plan, planner->sweep, request->shard, request->shards);
	return check_length(plan, &planner->sweep->heading, error);
}

/* The request that is kept names the sweeps that it was given, and does not hold them. */
static void keep_request(struct sweep *sweep, json_object *body, const struct digests *given)
{
	auto_json json_object *ids = json_new_array();

	list_for_each(digest, given)
		json_append(ids, json_object_new_string(or_empty(digest->id)));
	json_for_each(body, key, value)
		if (value && text_same_key(key, "baseline"))
			json_put(body, key, json_object_get(ids));
	string_set(&sweep->details.request, json_text(body));
}

static void describe(struct sweep *sweep, json_object *body, const struct request *request)
{
	json_object *job = request_member(body, "job");

	string_set(&sweep->heading.name, json_scalar(request_member(body, "name")));
	string_set(&sweep->heading.job, job ? json_text(job) : NULL);
	json_for_each(request_member(body, "labels"), name, value)
		pairs_set(&sweep->heading.labels, name, json_scalar(value));
	sweep->details.duration_seconds = clock_seconds(request->duration);
	sweep->details.warmup_seconds = clock_seconds(request->warmup);
	sweep->details.repeats = request->repeats;
}

static void take_request(struct plan *plan, json_object *body, struct request *request)
{
	plan->duration = request->duration;
	plan->warmup = request->warmup;
	plan->repeats = request->repeats;
	plan->start_at = request->start_in ? clock_now() + request->start_in : 0;
	plan->search = request->search;
	text_copy(plan->party, sizeof(plan->party), request->party);
	string_set(&plan->holder, json_scalar(request_member(body, "holder")));
	string_set(&plan->shared_job, request->shared_job);
	plan->criteria = request->criteria;
	plan->baselines = request->baselines;
	request->baselines = (struct digests){ 0 };
	config_list_sweeps(request->config, &plan->sections);
}

static enum sweep_origin origin_of(json_object *body)
{
	int neutral = 1 + !!request_member(body, "holder") + !!request_member(body, "job");

	if (!request_member(body, "run"))
		return AD_HOC;
	return json_object_object_length(body) > neutral ? VARIED : AS_CONFIGURED;
}

static int make_plan(json_object *body, const struct config *config, bool only_checked,
		     struct plan *plan, struct sweep *sweep, struct error *error)
{
	auto_json json_object *expanded = request_expand(body, config, error);
	struct request request;
	int rc;

	if (!expanded)
		return -EINVAL;
	*plan = (struct plan){ .origin = origin_of(body) };
	*sweep = sweep_make(clock_read(CLOCK_REALTIME), (uint32_t)random_u64());
	rc = request_read(&request, expanded, config, error);
	request.only_checked = only_checked;
	if (!rc) {
		describe(sweep, expanded, &request);
		take_request(plan, expanded, &request);
		keep_request(sweep, expanded, &plan->baselines);
		rc = lay_out(&(struct planner){ plan, sweep, &request, 0, error }, error);
	}
	request_free(&request);
	if (!rc)
		return 0;
	plan_free(plan);
	sweep_free(sweep);
	return -EINVAL;
}

int plan_sweep(json_object *body, const struct config *config, struct plan *plan,
	       struct sweep *sweep, struct error *error)
{
	return make_plan(body, config, false, plan, sweep, error);
}

int plan_check(json_object *body, const struct config *config, struct error *error)
{
	struct sweep sweep;
	struct plan plan;

	if (make_plan(body, config, true, &plan, &sweep, error) < 0)
		return -EINVAL;
	plan_free(&plan);
	sweep_free(&sweep);
	return 0;
}

bool plan_names_baselines(const struct plan *plan)
{
	list_for_each(digest, &plan->baselines)
		if (digest->only_named)
			return true;
	return false;
}

void plan_free(struct plan *plan)
{
	free(plan->cells.item);
	free(plan->holder);
	free(plan->shared_job);
	names_free(&plan->sections);
	digests_free(&plan->baselines);
	*plan = (struct plan){ 0 };
}
