/* What a report keeps of each cell. */
#include "report/report.h"

static const char *keep(struct report *report, const char *string)
{
	return name_index_keep(&report->strings, string);
}

const char *text_named(const named_texts *texts, const char *name)
{
	list_for_each(each, texts)
		if (!strcmp(each->name, name))
			return each->text;
	return "";
}

struct cell_label report_label(struct report *report, const struct identity *identity)
{
	struct cell_label label = { .route = keep(report, route_name(identity).text) };

	list_for_each(setting, &identity->settings)
		*list_append(&label.settings) =
			(struct named_text){ keep(report, setting->name),
					     keep(report, setting_text(setting).text) };
	return label;
}

void label_add_term(const struct cell_label *label, const char *name, struct text *text)
{
	const char *value = text_named(&label->settings, name);

	if (*value)
		text_addf(text, "%s%s=%s", text->length ? " " : "", name, value);
}

static bool is_asked_for(const struct sweep *sweep, const char *name)
{
	auto_json json_object *request =
		sweep->details.request ? json_from_own(sweep->details.request) : NULL;

	json_for_each(request, key, value)
		if (text_same_key(key, name))
			return value;
	return false;
}

/* Any other of a path's settings does not apply if it is absent. */
static bool absence_is_value(const char *name, bool imported)
{
	return imported || (setting_find(name) && setting_find(name)->implied);
}

static void survey_settings(struct report *report, const struct identity *identity)
{
	bool imported = identity_is_imported(identity);

	list_for_each(known, &report->settings)
		known->telling |= absence_is_value(known->name, imported) &&
				  !identity_setting(identity, known->name);
	list_for_each(setting, &identity->settings) {
		const char *name = setting->name;
		struct report_setting *known =
			list_provide(&report->settings, &report->setting_names, name);

		if (!known->name)
			*known = (struct report_setting){
				keep(report, name), keep(report, setting->value),
				is_asked_for(report->sweep, name),
				(absence_is_value(name, imported) && report->rows.count) ||
					!strcmp(name, "size") || !strcmp(name, "benchmark")
			};
		known->telling |= strcmp(known->first_value, setting->value) != 0;
	}
}

static void keep_if_best(struct report *report, const struct cell *cell, const char *route)
{
	double value = cell_statistics(cell, measure_id(cell_leading_measure(cell)))->value;
	struct best_cell *best;

	if (flags_status(cell->flags) == STATUS_INVALID || !(value > -1))
		return;
	best = list_provide(&report->best, &report->best_routes, route);
	if (best->name && value <= best->value)
		return;
	setup_free(&best->setup);
	*best = (struct best_cell){ .row = report->rows.count,
				    .value = value,
				    .transport = keep(report, cell->identity.key.transport),
				    .name = keep(report, cell->identity.key.name) };
	if (cell->setup)
		struct_copy(setup, &best->setup, cell->setup);
}

static void add_means(struct report *report, struct report_row *row, const struct cell *cell)
{
	for_each_measure(measure) {
		if (cell_statistics(cell, measure_id(measure))->measure == MEASURE_NONE)
			continue;
		report->measures |= measure_bit(measure);
		if (measure == report->grid_measure ||
		    (measure->column && !report->has_own_traffic))
			*list_append(&row->means) =
				(struct named_text){ measure->name,
						     keep(report, cell_mean(cell, measure).text) };
	}
}

void report_add(struct report *report, const struct cell *cell)
{
	struct report_row row = {
		.label = report_label(report, &cell->identity),
		.mean = keep(report, cell_mean(cell, cell_leading_measure(cell)).text),
		.verdict = keep(report, cell_verdict(cell).text),
		.status_text = keep(report, cell_status(cell).text),
		.messages = cell_statistics(cell, MEASURE_MESSAGES)->value,
		.loss = cell_statistics(cell, MEASURE_LOSS)->value,
		.rtt = cell_statistics(cell, MEASURE_RTT)->value,
		.tx_useful = cell_statistics(cell, MEASURE_TX_USEFUL)->value,
		.rx_useful = cell_statistics(cell, MEASURE_RX_USEFUL)->value,
		.status = cell->status,
		.wire = cell->wire,
		.limited_by = cell->limited_by,
	};

	if (!report->rows.count)
		report->is_search =
			measure_id(identity_measure(&cell->identity)) == MEASURE_LOSSFREE;
	report->has_own_traffic |= !identity_is_imported(&cell->identity);
	++*list_provide(&report->route_cells, &report->routes, row.label.route);
	add_means(report, &row, cell);
	survey_settings(report, &cell->identity);
	keep_if_best(report, cell, row.label.route);
	report_add_remarks(report, cell);
	*list_append(&report->rows) = row;
}

struct report report_of(const struct sweep *sweep, const struct measure *grid_measure)
{
	struct report report = { .sweep = sweep, .grid_measure = grid_measure };

	list_for_each(cell, &sweep->cells)
		report_add(&report, cell);
	return report;
}

void report_free(struct report *report)
{
	list_for_each(row, &report->rows) {
		free(row->label.settings.item);
		free(row->means.item);
	}
	list_for_each(best, &report->best)
		setup_free(&best->setup);
	free(report->rows.item);
	free(report->settings.item);
	free(report->route_cells.item);
	free(report->best.item);
	free(report->remarks.item);
	name_index_free(&report->strings);
	name_index_free(&report->setting_names);
	name_index_free(&report->routes);
	name_index_free(&report->best_routes);
	name_index_free(&report->remark_keys);
	*report = (struct report){ 0 };
}
