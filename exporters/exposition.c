#include "exporters/exposition.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"

#define PREFIX "warmwire_"

size_t exposition_label(struct exposition *out, const char *name, const char *value)
{
	size_t mark = out->labels.length;

	text_add(&out->labels, mark ? "," : "{");
	text_add(&out->labels, name);
	text_add(&out->labels, "=\"");
	while (*value) {
		size_t plain = strcspn(value, "\\\"\n");

		text_add_bytes(&out->labels, value, plain);
		value += plain;
		if (*value) {
			text_add_bytes(&out->labels,
				       (char[]){ '\\', *value == '\n' ? 'n' : *value }, 2);
			value++;
		}
	}
	text_add(&out->labels, "\"");
	return mark;
}

size_t exposition_label_number(struct exposition *out, const char *name, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%ju", (uintmax_t)value);
	return exposition_label(out, name, text);
}

void exposition_unlabel(struct exposition *out, size_t mark)
{
	out->labels.length = mark;
}

static struct text *begin_sample(struct exposition *out, enum metric metric, const char *suffix)
{
	struct text *text = &out->family[metric];

	text_add(text, PREFIX);
	text_add(text, catalogue[metric].name);
	text_add(text, catalogue[metric].type == COUNTER ? "_total" : suffix);
	text_add_bytes(text, text_string(&out->labels), out->labels.length);
	text_add(text, out->labels.length ? "} " : " ");
	return text;
}

static void end_with_count(struct text *text, uint64_t value)
{
	text_add_u64(text, value);
	text_add(text, "\n");
}

static void end_with_time(struct text *text, uint64_t nanoseconds)
{
	size_t point;

	/* The leading 1 keeps the fraction's zeroes, and then makes way for the point. */
	text_add_u64(text, nanoseconds / SECOND);
	point = text->length;
	end_with_count(text, SECOND + nanoseconds % SECOND);
	text->data[point] = '.';
}

void expose_count(struct exposition *out, enum metric metric, uint64_t value)
{
	end_with_count(begin_sample(out, metric, ""), value);
}

void expose_time(struct exposition *out, enum metric metric, uint64_t nanoseconds)
{
	end_with_time(begin_sample(out, metric, ""), nanoseconds);
}

void expose_real(struct exposition *out, enum metric metric, double value)
{
	if (isfinite(value))
		text_addf(begin_sample(out, metric, ""), "%.15g\n", value);
}

void expose_count_with(struct exposition *out, enum metric metric, const char *label,
		       const char *text, uint64_t value)
{
	size_t mark = exposition_label(out, label, text);

	expose_count(out, metric, value);
	exposition_unlabel(out, mark);
}

void expose_histogram(struct exposition *out, enum metric metric,
		      const struct coarse_histogram *histogram)
{
	uint64_t count = 0;

	for (size_t i = 0; i < COARSE_BUCKETS; i++) {
		size_t mark = exposition_label(out, "le", coarse_edges[i].text);

		count += histogram->bucket[i];
		end_with_count(begin_sample(out, metric, "_bucket"), count);
		exposition_unlabel(out, mark);
	}
	end_with_time(begin_sample(out, metric, "_sum"), histogram->sum);
	end_with_count(begin_sample(out, metric, "_count"), count);
}

static void add_comment(struct text *result, const char *kind, const struct metric_facts *facts,
			bool openmetrics, const char *content)
{
	const char *const parts[] = {
		kind,        PREFIX,
		facts->name, facts->type == COUNTER && !openmetrics ? "_total " : " ",
		content,     "\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		text_add(result, parts[i]);
}

void exposition_finish(struct exposition *out, bool openmetrics, struct text *result)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct metric_facts *facts = &catalogue[metric];
		struct text *family = &out->family[metric];

		if (!family->length)
			continue;
		add_comment(result, "# HELP ", facts, openmetrics, facts->help);
		add_comment(result, "# TYPE ", facts, openmetrics, metric_type_names[facts->type]);
		text_add_bytes(result, family->data, family->length);
		text_free(family);
	}
	if (openmetrics)
		text_add(result, "# EOF\n");
	text_free(&out->labels);
}
