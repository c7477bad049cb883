#include "daemon/sweeps/plan.h"

#include "common/clock.h"
#include "daemon/sweeps/request.h"

/*
 * The settings that decide which others matter are chosen first, and the rest for each of those
 * choices. Either choice is a number, read as one digit for each setting; the size turns fastest.
 */
static size_t breadth(const struct request *request, const struct cell *cell, size_t index,
		      bool deciding)
{
	const struct setting *setting = &setting_table[index];

	return setting->decides == deciding &&
			       setting_matters(setting, &cell->settings, cell->transport)
		       ? request->values[index].count
		       : 0;
}

/* In floating point, because it can be beyond any integer. */
static double count_choices(const struct request *request, const struct cell *cell, bool deciding)
{
	double choices = 1;

	for (size_t i = 0; i < SETTING_COUNT; i++)
		choices *= (double)MAX(breadth(request, cell, i, deciding), 1);
	return choices;
}

static struct cell choose(const struct request *request, struct cell cell, bool deciding,
			  size_t number)
{
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		size_t count = breadth(request, &cell, i, deciding);

		if (!count)
			continue;
		setting_set(&setting_table[i], &cell.settings,
			    request->values[i].value[number % count]);
		number /= count;
	}
	return cell;
}

static struct cell plain_cell(const struct path_config *path)
{
	struct cell cell = { .transport = path->transport, .settings = path->settings };

	text_copy(cell.path, sizeof(cell.path), path->name);
	cell.settings.rate = RATE_MAX;
	return cell;
}

static double count_cells(const struct request *request, const struct path_config *path)
{
	struct cell plain = plain_cell(path);
	double cells = 0;

	for (size_t i = 0; i < (size_t)count_choices(request, &plain, true); i++) {
		struct cell decided = choose(request, plain, true, i);

		cells += count_choices(request, &decided, false);
	}
	return cells;
}

static const char *widest_field(const struct request *request)
{
	size_t widest = 0;

	for (size_t i = 1; i < SETTING_COUNT; i++)
		if (request->values[i].count > request->values[widest].count)
			widest = i;
	return setting_table[widest].name;
}

static int check_cell_count(const struct request *request, struct error *error)
{
	const struct config *config = request->config;
	double cells = 0;

	for (size_t i = 0; i < config->path_count; i++)
		if (request->chosen[i])
			cells += count_cells(request, &config->paths[i]);
	if (!config->path_count) {
		error_format(error, "no path is configured");
		return error_blame(error, -ENOENT, "path");
	}
	if (cells > MAX_CELLS) {
		error_format(error, "%.0f cells are more than the limit of %d", cells, MAX_CELLS);
		return error_blame(error, -E2BIG, widest_field(request));
	}
	return 0;
}

static void skip(struct sweep *sweep, const struct cell *cell, const struct error *reason)
{
	json_object *entry = json_append(sweep->skipped, json_new_object());

	json_put_string(entry, "path", cell->path);
	json_put_string(entry, "transport", transports[cell->transport].name);
	json_put(entry, "settings", settings_to_json(&cell->settings, cell->transport));
	json_put_string(entry, "reason", reason->message);
}

/* Leaves in @error the reason for the last cell that was skipped. */
static void add_cell(struct sweep *sweep, struct cell cell, struct error *error)
{
	if (settings_check(&cell.settings, cell.transport, error) < 0) {
		skip(sweep, &cell, error);
		return;
	}
	sweep->cells = array_grow(sweep->cells, sweep->cell_count, sizeof(cell));
	sweep->cells[sweep->cell_count++] = cell;
}

static void add_cells(struct sweep *sweep, const struct request *request,
		      const struct path_config *path, struct error *error)
{
	struct cell plain = plain_cell(path);

	for (size_t i = 0; i < (size_t)count_choices(request, &plain, true); i++) {
		struct cell decided = choose(request, plain, true, i);
		size_t count = (size_t)count_choices(request, &decided, false);

		for (size_t j = 0; j < count; j++)
			add_cell(sweep, choose(request, decided, false, j), error);
	}
}

static int check_length(const struct sweep *sweep, struct error *error)
{
	double hours = sweep_estimated_seconds(sweep) / clock_seconds(HOUR);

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

static int lay_out(struct sweep *sweep, const struct request *request, struct error *error)
{
	if (check_cell_count(request, error) < 0)
		return -E2BIG;
	sweep->duration = request->duration;
	sweep->warmup = request->warmup;
	sweep->repeats = request->repeats;
	for (size_t i = 0; i < request->config->path_count; i++)
		if (request->chosen[i])
			add_cells(sweep, request, &request->config->paths[i], error);
	if (!sweep->cell_count) {
		error_prefix(error, "no cell is possible: ");
		return -EINVAL;
	}
	return check_length(sweep, error);
}

struct sweep *plan_sweep(json_object *body, const struct config *config, struct error *error)
{
	struct sweep *sweep = sweep_create(body);
	struct request request;
	int rc = request_read(&request, body, config, error);

	if (!rc)
		rc = lay_out(sweep, &request, error);
	request_free(&request);
	if (!rc)
		return sweep;
	sweep_release(sweep);
	return NULL;
}
