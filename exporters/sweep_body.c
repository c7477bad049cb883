#include "exporters/sweep_body.h"

#include <string.h>

#include "report/csv.h"

struct body {
	struct producer producer;
	struct view view;
	enum format format;
	bool begun;
};

/* Each is called once for each cell, and then with NULL. @trouble is empty unless that is early. */
typedef void writer_fn(struct body *body, json_object *cell, const char *trouble,
		       struct text *text);

static void write_json(struct body *body, json_object *cell, const char *trouble, struct text *text)
{
	if (!body->begun) {
		const char *head = json_text(body->view.head);

		text_add_bytes(text, head, strlen(head) - strlen("}"));
		text_add(text, ",\"cells\":[");
	}
	if (cell) {
		text_addf(text, "%s\n%s", body->begun ? "," : "", json_text(cell));
	} else if (*trouble) {
		auto_json json_object *quoted = json_object_new_string(trouble);

		text_addf(text, "],\"store_error\":%s}\n", json_text(quoted));
	} else {
		text_add(text, "]}\n");
	}
}

static void write_csv(struct body *body, json_object *cell, const char *trouble, struct text *text)
{
	if (!body->begun)
		csv_heading(text);
	if (cell)
		csv_row(text, body->view.head, cell);
	body->producer.failed = *trouble;
}

/* A report needs all cells at once, so little is kept of each. */
static void write_markdown(struct body *body, json_object *cell, const char *trouble,
			   struct text *text)
{
	static const char *const shown[] = { "throughput_bps",      "lossfree_bps",
					     "messages_per_second", "loss_ratio",
					     "rtt_p50_seconds",     "tx_useful_ratio",
					     "rx_useful_ratio",     "latency_seconds",
					     "latency_p50_seconds", "latency_p99_seconds",
					     "algbw_bps",           "busbw_bps" };
	struct page page = { .markdown = true };
	json_object *measures;

	body->producer.failed = *trouble;
	if (!cell) {
		report_whole(&page, body->view.head);
		text_add(text, text_string(&page.text));
		text_free(&page.text);
		return;
	}
	measures = json_new_object();
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		json_copy(measures, json_get(cell, "measures"), shown[i]);
	json_put(cell, "measures", measures);
	json_object_object_del(cell, "trials");
	json_append(json_provide(body->view.head, "cells", json_new_array), json_object_get(cell));
}

static const struct {
	const char *type;
	writer_fn *write;
} formats[] = {
	[FORMAT_JSON] = { JSON_TYPE, write_json },
	[FORMAT_CSV] = { "text/csv; charset=utf-8", write_csv },
	[FORMAT_MARKDOWN] = { "text/markdown; charset=utf-8", write_markdown },
};

const char *format_media_type(enum format format)
{
	return formats[format].type;
}

static bool produce(struct producer *producer, struct text *text)
{
	struct body *body = container_of(producer, struct body, producer);
	auto_json json_object *cell = NULL;
	struct error trouble = { 0 };

	if (view_next_cell(&body->view, &cell, &trouble) < 0)
		json_unref(&cell);
	formats[body->format].write(body, cell, trouble.message, text);
	body->begun = true;
	return cell;
}

static void destroy(struct producer *producer)
{
	struct body *body = container_of(producer, struct body, producer);

	view_close(&body->view);
	free(body);
}

struct producer *sweep_body(struct view *view, enum format format)
{
	struct body *body = must_calloc(1, sizeof(*body));

	*body = (struct body){ .producer = { produce, destroy, false },
			       .view = *view,
			       .format = format };
	*view = (struct view){ 0 };
	return &body->producer;
}
