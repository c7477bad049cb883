#include "import/row.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/units.h"
#include "host/ports/wire.h"
#include "import/variants.h"
#include "results/flags.h"

#define KNOWN_ROWS 2048
#define MOST_HELD_ROWS 10000

struct known_row {
	struct row row;
	size_t cell;
};

/*
 * A cell's name leaves out what is usual. So its history goes on when a newer release of the tool
 * begins to print its default.
 */
static const struct {
	const char *name;
	json_type type;
	const char *usual;
} traits[TRAIT_COUNT] = {
	[TRAIT_BENCHMARK] = { "benchmark", json_type_string, "" },
	[TRAIT_TABLE] = { "table", json_type_int, "" },
	[TRAIT_DATATYPE] = { "datatype", json_type_string, "MPI_CHAR" },
	[TRAIT_REDOP] = { "redop", json_type_string, "sum" },
	[TRAIT_ROOT] = { "root", json_type_int, "0" },
	[TRAIT_SCOPE] = { "scope", json_type_string, "" },
	[TRAIT_IN_PLACE] = { "in_place", json_type_boolean, "false" },
	[TRAIT_MEMORY] = { "memory", json_type_string, "host" },
	[TRAIT_PROTOCOL] = { "protocol", json_type_string, "" },
	[TRAIT_DIRECTION] = { "direction", json_type_string, "" },
	[TRAIT_STREAMS] = { "streams", json_type_int, "1" },
	[TRAIT_RATE] = { "rate", json_type_int, "" },
	[TRAIT_RANKS] = { "ranks", json_type_int, "" },
	[TRAIT_NODES] = { "nodes", json_type_int, "" },
};

static const char *const figure_names[FIGURE_COUNT] = {
	[FIGURE_THROUGHPUT] = "throughput_bps",
	[FIGURE_THROUGHPUT_P50] = "throughput_p50_bps",
	[FIGURE_THROUGHPUT_P90] = "throughput_p90_bps",
	[FIGURE_THROUGHPUT_P99] = "throughput_p99_bps",
	[FIGURE_MESSAGES] = "messages_per_second",
	[FIGURE_LOSS] = "loss_ratio",
	[FIGURE_LATENCY] = "latency_seconds",
	[FIGURE_LATENCY_MIN] = "latency_min_seconds",
	[FIGURE_LATENCY_MAX] = "latency_max_seconds",
	[FIGURE_LATENCY_P50] = "latency_p50_seconds",
	[FIGURE_LATENCY_P90] = "latency_p90_seconds",
	[FIGURE_LATENCY_P99] = "latency_p99_seconds",
	[FIGURE_ALGBW] = "algbw_bps",
	[FIGURE_BUSBW] = "busbw_bps",
};

const char *trait_name(enum trait trait)
{
	return traits[trait].name;
}

void row_set(struct row *row, enum trait trait, const char *value)
{
	setting_word(row->trait[trait], TRAIT_SIZE, value);
}

void row_set_count(struct row *row, enum trait trait, uint64_t count)
{
	snprintf(row->trait[trait], TRAIT_SIZE, "%.0ju", (uintmax_t)count);
}

void row_measure(struct row *row, enum figure figure, double value)
{
	row->figures |= 1U << figure;
	row->figure[figure] = value;
}

static void name_size(uint64_t size, struct text *name)
{
	text_add(name, size ? "size=" : "");
	text_add(name, size ? units_format(UNIT_BYTES, size).text : "");
}

static void name_trait(enum trait trait, const char *value, bool first, struct text *name)
{
	if (!*value || !strcmp(value, traits[trait].usual))
		return;
	text_add(name, first ? "" : " ");
	text_add(name, traits[trait].name);
	text_add(name, "=");
	text_add(name, traits[trait].type == json_type_boolean ? "yes" : value);
}

static void name_option(enum tool_option option, const char *value, struct text *name)
{
	if (*value)
		text_addf(name, " %s=%s", option_name(option), value);
}

/* No direction is the forward one, and perftest says so if its memory is not the host's. */
static bool is_always_known(enum trait trait, json_object *settings)
{
	return trait == TRAIT_DIRECTION ||
	       (trait == TRAIT_MEMORY &&
		!strncmp(json_get_string(settings, "benchmark"), "ib_", strlen("ib_")));
}

void imported_cell_name(json_object *settings, json_object *shown, struct text *name)
{
	name_size(json_get(shown, "size") ? json_get_u64(settings, "size") : 0, name);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		if (json_get(shown, traits[trait].name) || is_always_known(trait, settings))
			name_trait(trait, json_scalar(json_get(settings, traits[trait].name)),
				   !name->length, name);
	for (enum tool_option option = 0; option < OPTION_COUNT; option++)
		name_option(option, json_scalar(json_get(settings, option_name(option))), name);
}

static enum figure main_figure(const struct row *row)
{
	return row->figures & 1U << FIGURE_THROUGHPUT ? FIGURE_THROUGHPUT : FIGURE_LATENCY;
}

double row_result(const struct row *row)
{
	return row->figures & 1U << main_figure(row) ? row->figure[main_figure(row)] : NAN;
}

uint64_t row_digest(const struct row *row)
{
	uint64_t hash = copies_identify(1, "%ju %a", (uintmax_t)row->size, row_result(row));

	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		hash = 31 * hash + text_hash(row->trait[trait]);
	for (enum tool_option option = 0; option < OPTION_COUNT; option++)
		hash = 31 * hash + text_hash(row->options.value[option]);
	return hash;
}

static json_object *identity_of_row(const struct row *row, const char *path, const char *name)
{
	json_object *identity = json_new_object(), *settings;

	json_put_string(identity, "path", path);
	json_put_string(identity, "transport", IMPORTED);
	json_put_string(identity, "cell", name);
	settings = json_put(identity, "settings", json_new_object());
	if (row->size)
		json_put_u64(settings, "size", row->size);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
		const char *value = row->trait[trait];

		if (*value && traits[trait].type == json_type_int)
			json_put_u64(settings, traits[trait].name, text_count(value));
		else if (*value && traits[trait].type == json_type_boolean)
			json_put_bool(settings, traits[trait].name, !strcmp(value, "true"));
		else
			json_put_string(settings, traits[trait].name, value);
	}
	options_put(&row->options, row->options.given, settings);
	json_put_string(identity, "measure", figure_names[main_figure(row)]);
	return identity;
}

/* A long log has many rows of few cells, so a known cell is found without making any JSON. */
static size_t provide_cell(const struct row *row, struct import *import)
{
	const char *path = *sweep_name(import->sweep) ? sweep_name(import->sweep) : row->tool;
	auto_json json_object *identity = NULL;
	auto_text struct text key = { 0 };
	size_t start, cell;

	text_add(&key, path);
	text_add(&key, " " IMPORTED " ");
	start = key.length;
	name_size(row->size, &key);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		name_trait(trait, row->trait[trait], key.length == start, &key);
	for (enum tool_option option = 0; option < OPTION_COUNT; option++)
		if (option_is_in(row->options.given, option))
			name_option(option, row->options.value[option], &key);
	cell = import_find_cell(import, key.data);
	if (cell == SIZE_MAX) {
		identity = identity_of_row(row, path, key.data + start);
		cell = import_provide_cell(import, identity);
	}
	return variants_provide(import, cell, &row->options);
}

/*
 * A long log has the same few cells a million times, and naming one takes longer than reading
 * it.
 */
static size_t cell_of(const struct row *row, struct import *import)
{
	uint64_t hash = row->size + row->options.given, start;
	struct known_row *known;

	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
		memcpy(&start, row->trait[trait], sizeof(start));
		hash = (hash ^ start ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	}
	if (!import->known)
		import->known = must_calloc(KNOWN_ROWS, sizeof(*known));
	known = &import->known[(hash >> 32) % KNOWN_ROWS];
	if (known->row.tool != row->tool || known->row.size != row->size ||
	    memcmp(known->row.trait, row->trait, sizeof(row->trait)) != 0 ||
	    memcmp(&known->row.options, &row->options, sizeof(row->options)) != 0)
		*known = (struct known_row){ *row, provide_cell(row, import) };
	return known->cell;
}

static void put_fault(json_object *trial, const char *fault)
{
	unsigned int flags = fault ? 1U << FLAG_CORRUPT : 0;

	json_put_string(trial, "status", status_names[flags_status(flags)]);
	json_put(trial, "flags", flags_to_json(flags));
	json_put(trial, "notes", json_new_array());
	if (fault)
		json_append(json_get(trial, "notes"), json_object_new_string(fault));
}

static json_object *trial_of(const struct row *row, const char *fault, uint64_t time)
{
	json_object *trial = json_new_object(), *measures;

	json_put_time(trial, "started", time);
	put_fault(trial, fault);
	json_put_string(trial, "wire", wire_names[WIRE_UNKNOWN]);
	json_put_string(trial, "limited_by", "unknown");
	measures = json_put(trial, "measures", json_new_object());
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		if (row->figures & 1U << figure && row->figure[figure] >= 0)
			json_put_double(measures, figure_names[figure], row->figure[figure]);
	return trial;
}

/* Runs on other connections are other runs, however alike their figures. */
static uint64_t hash_figures(const struct row *row, size_t cell)
{
	uint64_t digest =
		2 * cell + !row->fault + row->marks[0].measurement + row->marks[1].measurement;

	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
		uint64_t bits = 0;

		if (row->figures & 1U << figure)
			memcpy(&bits, &row->figure[figure], sizeof(bits));
		digest = (digest ^ digest >> 32) * UINT64_C(0x100000001b3) + bits;
	}
	return digest;
}

static void keep_row(const struct row *row, struct import *import)
{
	double value = row_result(row);
	const char *fault = row->fault;
	auto_json json_object *trial = NULL;
	size_t cell;

	if (copies_check(import, row->marks, ARRAY_SIZE(row->marks))) {
		import->rows++;
		return;
	}
	if (!fault && !(isfinite(value) && value >= 0))
		fault = "The tool printed a result that cannot be.";
	cell = cell_of(row, import);
	copies_add_row(import, hash_figures(row, cell), value);
	if (!import_has_room(import, cell, fault))
		return;
	import->run.trials++;
	if (row->note)
		import_add_note(import, "%s", row->note);
	trial = trial_of(row, fault, import->sweep->created);
	sweep_keep_trial(import->sweep, cell, trial, false);
}

void row_import(const struct row *row, struct import *import)
{
	if (!(row->figures & 1U << main_figure(row)))
		return;
	if (!row->from_server) {
		keep_row(row, import);
		return;
	}
	if (import->held_count == MOST_HELD_ROWS)
		rows_import_held(import);
	import->held = array_grow(import->held, import->held_count, sizeof(*row));
	import->held[import->held_count] = *row;
	import->held[import->held_count++].begins_run = !import->run.held++;
	import->rows++;
}

void rows_import_held(struct import *import)
{
	for (size_t i = 0; i < import->held_count; i++) {
		if (import->held[i].begins_run)
			copies_end_run(import);
		keep_row(&import->held[i], import);
	}
	copies_end_run(import);
	free(import->held);
	import->held = NULL;
	import->held_count = 0;
}

void rows_condemn(struct import *import, size_t first_trial, const char *fault)
{
	import->run.digest++;
	for (size_t i = first_trial; i < import->sweep->trial_count; i++) {
		char **record = &import->sweep->trials[i].record;
		auto_json json_object *trial = json_from_own(*record);

		put_fault(trial, fault);
		free(*record);
		*record = must_strdup(json_text(trial));
	}
}
