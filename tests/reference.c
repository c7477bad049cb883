/* Prints docs/reference.md from the tables that the programs themselves run on. */
#include <stdio.h>

#include "config/keys.h"
#include "exporters/catalogue.h"
#include "plan/presets.h"
#include "plan/request.h"
#include "results/causes.h"

static void print_heading(const char *title, const char *first, const char *second)
{
	printf("\n## %s\n\n| %s | %s | Meaning |\n|---|---|---|\n", title, first, second);
}

static void print_row(const char *name, const char *detail, const char *help)
{
	printf("| `%s` | %s | %s |\n", name, detail ? detail : "", help);
}

static void print_keys(const char *title, const struct key *key)
{
	print_heading(title, "Key", "Default");
	for (; key->name; key++)
		print_row(key->name, key->initial, key->help);
}

static void describe_range(const struct setting *setting, struct text *text)
{
	if (setting->type == SETTING_SWITCH)
		text_add(text, "yes, no");
	else if (setting->type == SETTING_NUMBER)
		text_addf(text, "%s to %s%s%s", units_format(setting->unit, setting->min).text,
			  units_format(setting->unit, setting->max).text, setting->zero ? ", " : "",
			  setting->zero ? setting->zero : "");
	for (size_t i = 0; setting->choices && setting->choices[i]; i++)
		text_addf(text, "%s%s", i || setting->type == SETTING_NUMBER ? ", " : "",
			  setting->choices[i]);
}

static void print_settings(void)
{
	puts("\n## Settings\n\nThe same names serve in a path, in a sweep request and as options "
	     "of "
	     "`warmwire sweep`.\n\n| Setting | Default | Values | Meaning |\n|---|---|---|---|");
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++) {
		auto_text struct text detail = { 0 }, help = { 0 };

		text_addf(&detail, "%s | ",
			  setting->initial_text ? setting->initial_text
						: setting_format(setting, setting->initial).text);
		describe_range(setting, &detail);
		for (enum transport i = 0; i < TRANSPORT_COUNT; i++)
			if (setting->transports != ALL_TRANSPORTS && setting_applies(setting, i))
				text_addf(&help, "%s%s", transports[i].name,
					  setting->transports >> (i + 1) ? ", " : ": ");
		text_add(&help, setting->help);
		print_row(setting->name, text_string(&detail), text_string(&help));
	}
}

static void print_metrics(void)
{
	print_heading("Metrics", "Name", "Type: labels");
	for (const struct metric_facts *facts = catalogue; facts < catalogue + METRIC_COUNT;
	     facts++)
		printf("| `warmwire_%s%s` | %s: %s | %s |\n", facts->name,
		       facts->type == COUNTER ? "_total" : "", metric_type_names[facts->type],
		       *facts->labels ? facts->labels : "none", facts->help);
}

int main(void)
{
	puts("# Reference\n\n`make update-reference` writes this page from the programs' own "
	     "tables.");
	print_keys("Keys of `[daemon]`", daemon_keys);
	print_keys("Keys of `[fleet]`", fleet_keys);
	print_keys("Keys of `[path NAME]`", path_keys);
	print_keys("Keys of `[sweep NAME]`, besides the fields of a request", schedule_keys);
	print_settings();
	print_heading("Fields of a sweep request", "Field", "Default");
	for (const struct request_field *field = request_fields; field->name; field++)
		print_row(field->name, field->initial, field->help);
	print_heading("Presets", "Preset", "Stands for");
	for (const struct preset *preset = presets; preset->name; preset++)
		printf("| `%s` | `%s` | %s |\n", preset->name, preset->fields, preset->help);
	print_heading("Flags", "Flag", "Status");
	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		print_row(flag_table[flag].name, status_names[flag_table[flag].status],
			  flag_table[flag].meaning);
	print_heading("Causes of notes", "Cause", "Lies with");
	for (unsigned int cause = 0; cause < CAUSE_COUNT; cause++)
		print_row(cause_name(cause), cause_table[cause].of_route ? "a route" : "a host",
			  cause_table[cause].remedy);
	print_metrics();
	return 0;
}
