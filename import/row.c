#include "import/row.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/units.h"
#include "import/variants.h"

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

void row_measure(struct row *row, enum measure_id figure, double value)
{
	row->measures.known |= UINT64_C(1) << figure;
	row->measures.value[figure] = value;
}

static void add_term(struct text *text, const char *name, const char *value)
{
	text_add_all(text, text->length ? " " : "", name, "=", value);
}

/* No direction is the forward one, and perftest says so if its memory is not the host's. */
static bool is_always_known(enum trait trait, const struct identity *identity)
{
	return trait == TRAIT_DIRECTION ||
	       (trait == TRAIT_MEMORY &&
		!strncmp(or_empty(identity_setting(identity, "benchmark")), "ib_", strlen("ib_")));
}

void imported_cell_name(const struct identity *identity, const struct identity *shown,
			struct text *name)
{
	uint64_t size = identity_number(identity, "size");

	text_add(name, "");
	if (size && identity_setting(shown, "size"))
		add_term(name, "size", units_format(UNIT_BYTES, size).text);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
		const char *value = identity_setting(identity, traits[trait].name);

		if (value && *value && strcmp(value, traits[trait].usual) != 0 &&
		    (identity_setting(shown, traits[trait].name) ||
		     is_always_known(trait, identity)))
			add_term(name, traits[trait].name,
				 traits[trait].type == json_type_boolean ? "yes" : value);
	}
	for (enum tool_option option = 0; option < OPTION_COUNT; option++)
		if (identity_setting(identity, option_name(option)))
			add_term(name, option_name(option),
				 identity_setting(identity, option_name(option)));
}

void imported_cell_rename(struct identity *identity)
{
	struct text name = { 0 };

	imported_cell_name(identity, identity, &name);
	free(identity->key.name);
	identity->key.name = name.data;
}

static enum measure_id main_figure(const struct row *row)
{
	return row_has(row, MEASURE_THROUGHPUT) ? MEASURE_THROUGHPUT : MEASURE_LATENCY;
}

double row_result(const struct row *row)
{
	return row_has(row, main_figure(row)) ? row->measures.value[main_figure(row)] : NAN;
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

static size_t provide_cell(const struct row *row, struct import *import)
{
	struct identity identity =
		identity_make(import->sweep.heading.name ?: row->tool, IMPORTED, "");
	char size[24];

	snprintf(size, sizeof(size), "%.0ju", (uintmax_t)row->size);
	setting_put(&identity, "size", size, true);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		if (traits[trait].type == json_type_boolean && *row->trait[trait])
			identity_set(&identity, traits[trait].name, row->trait[trait], false);
		else
			setting_put(&identity, traits[trait].name, row->trait[trait],
				    traits[trait].type == json_type_int);
	options_put(&row->options, row->options.given, &identity);
	identity.measure = main_figure(row);
	imported_cell_rename(&identity);
	return variants_provide(import, import_provide_cell(import, identity), &row->options);
}

/* A long log has the same few cells a million times, and naming one is slower than reading it. */
static size_t cell_of(const struct row *row, struct import *import)
{
	uint64_t hash = row->size + row->options.given, start;
	size_t cells = import->sweep.cells.count, cell;
	struct known_row *known;

	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
		memcpy(&start, row->trait[trait], sizeof(start));
		hash = (hash ^ start ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	}
	if (!import->known)
		import->known = must_calloc(KNOWN_ROWS, sizeof(*known));
	known = &import->known[(hash >> 32) % KNOWN_ROWS];
	if (known->row.tool == row->tool && known->row.size == row->size &&
	    !memcmp(known->row.trait, row->trait, sizeof(row->trait)) &&
	    !memcmp(&known->row.options, &row->options, sizeof(row->options)))
		return known->cell;
	cell = provide_cell(row, import);
	/* A row is large, and so worth keeping only once its cell has come twice. */
	if (import->sweep.cells.count == cells)
		*known = (struct known_row){ *row, cell };
	return cell;
}

static void condemn(struct trial *trial, const char *fault)
{
	trial->flags |= 1U << FLAG_CORRUPT;
	trial->status = flags_status(trial->flags);
	notes_add(&trial->notes, CAUSE_COUNT, fault);
}

static struct trial trial_of_row(const struct row *row, const char *fault, uint64_t time)
{
	struct trial trial = trial_make(time);

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (measured_get(&row->measures, id) >= 0)
			measured_set(&trial.measures, id, row->measures.value[id]);
	if (fault)
		condemn(&trial, fault);
	return trial;
}

/* Runs on other connections are other runs, however alike their figures. */
static uint64_t hash_figures(const struct row *row, size_t cell)
{
	uint64_t digest =
		2 * cell + !row->fault + row->marks[0].measurement + row->marks[1].measurement;

	for (uint64_t left = row->measures.known, bits; left; left &= left - 1) {
		memcpy(&bits, &row->measures.value[__builtin_ctzll(left)], sizeof(bits));
		digest = (digest ^ digest >> 32) * UINT64_C(0x100000001b3) + bits;
	}
	return digest;
}

static void keep_row(const struct row *row, struct import *import)
{
	double value = row_result(row);
	const char *fault = row->fault;
	struct trials *trials;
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
	trials = &import_cell(import, cell)->trials;
	*list_append(&import->order) = (struct trial_place){ cell, trials->count };
	*list_append(trials) = trial_of_row(row, fault, import->sweep.heading.created);
}

void row_import(const struct row *row, struct import *import)
{
	if (!row_has(row, main_figure(row)))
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
	for (size_t i = first_trial; i < import->order.count; i++) {
		struct trial_place place = import->order.item[i];

		condemn(&import_cell(import, place.cell)->trials.item[place.trial], fault);
	}
}
