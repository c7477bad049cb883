#include "exporters/sweep_body.h"

#include <string.h>

#include "daemon/store/cells.h"
#include "report/csv.h"
#include "report/junit_sweep.h"
#include "report/mesh.h"

#define BATCH_CELLS 32
#define BATCH_BYTES (64 * KIB)

/* These come so fast that waking the threads for less would take most of the time. */
#define STORED_JSON_BYTES (256 * KIB)

struct body {
	struct producer producer;
	struct daemon *daemon;
	enum format format;
	bool begun, awaits_turn;
	TAILQ_ENTRY(body) link;

	/* A thread's while the job runs. */
	struct job job;
	struct view view;
	struct report report;
	struct junit_suite suite;
	struct text batch;
	enum { READING, ALL_READ, ENDED } stage;
};

/*
 * A report keeps a row for each cell until it is written, so only the first of these is in the
 * making. Its text then counts against the limit on replies that are not yet sent.
 */
static TAILQ_HEAD(, body) reports = TAILQ_HEAD_INITIALIZER(reports);

void cell_lines_begin(struct text *text, json_object *head)
{
	const char *whole = json_text(head);

	text_add_bytes(text, whole, strlen(whole) - strlen("]}"));
	json_unref(&head);
}

void cell_lines_add(struct text *text, json_object *cell, bool first)
{
	cells_begin_line(text, first);
	text_add(text, json_text(cell));
	json_unref(&cell);
}

static void add_cell(struct body *body, struct cell *cell)
{
	if (body->format == FORMAT_JSON)
		cells_add_line(&body->batch, cell, body->view.next == 1);
	else if (body->format == FORMAT_CSV)
		csv_row(&body->batch, &body->view.head, cell);
	else if (body->format == FORMAT_JUNIT)
		junit_add_cell(&body->suite, cell);
	else
		report_add(&body->report, cell);
}

static const struct {
	const char *type;
	const char *end; /* NULL for a report */
} formats[] = {
	[FORMAT_JSON] = { JSON_TYPE, CELL_LINES_END },
	[FORMAT_CSV] = { "text/csv; charset=utf-8", "" },
	[FORMAT_MARKDOWN] = { "text/markdown; charset=utf-8", NULL },
	[FORMAT_JUNIT] = { "application/xml; charset=utf-8", NULL },
};

const char *format_media_type(enum format format)
{
	return formats[format].type;
}

/* On the store's thread, or on the loop for a sweep in memory. */
static int read_batch(struct job *job, void *store, struct error *error)
{
	struct body *body = container_of(job, struct body, job);
	const char *end = formats[body->format].end;

	for (int i = 0; i < BATCH_CELLS && body->batch.length < BATCH_BYTES; i++) {
		auto_struct(cell) cell = { 0 };
		int rc = view_next_cell(&body->view, store, &cell, error);

		if (rc < 0)
			return -EIO;
		if (!rc) {
			text_add(&body->batch, end ? end : "");
			body->stage = end ? ENDED : ALL_READ;
			break;
		}
		add_cell(body, &cell);
	}
	return 0;
}

static void end_cells(struct body *body)
{
	text_add(&body->batch, CELL_LINES_END);
	body->stage = ENDED;
}

/* On the store's thread. */
static int read_stored_json(struct job *job, void *store, struct error *error)
{
	struct body *body = container_of(job, struct body, job);
	struct view *view = &body->view;

	if (cells_read_json(store, view->number, &view->next, STORED_JSON_BYTES, &body->batch,
			    error) < 0)
		return -EIO;
	if (body->batch.length < STORED_JSON_BYTES)
		end_cells(body);
	return 0;
}

/* On the background thread. */
static int write_report(struct job *job, void *unused, struct error *error)
{
	struct body *body = container_of(job, struct body, job);
	struct page page = { .markdown = true };

	if (body->view.head.heading.mesh) {
		auto_struct(mesh_result) result = mesh_of_sweep(&body->view.head);

		report_mesh_as(&page, &result, body->format, true, true);
	} else if (body->format == FORMAT_JUNIT) {
		junit_begin(&page.text);
		junit_add_sweep(&page.text, &body->suite, &body->view.head);
		junit_end(&page.text);
	} else {
		report_whole(&page, &body->report);
	}
	report_free(&body->report);
	text_free(&body->batch);
	body->batch = page.text;
	body->stage = ENDED;
	return 0;
}

static void end_turn(struct body *body)
{
	bool first = body == TAILQ_FIRST(&reports);

	if (!body->awaits_turn)
		return;
	body->awaits_turn = false;
	TAILQ_REMOVE(&reports, body, link);
	if (first && !TAILQ_EMPTY(&reports))
		producer_wake(&TAILQ_FIRST(&reports)->producer);
}

static void on_done(struct job *job)
{
	struct body *body = container_of(job, struct body, job);

	if (job->rc < 0 || body->stage == ENDED)
		end_turn(body);
	producer_wake(&body->producer);
}

static void begin(struct body *body, struct text *text)
{
	body->begun = true;
	if (body->format == FORMAT_JSON) {
		cell_lines_begin(text, to_json(sweep, &body->view.head));
	} else if (body->format == FORMAT_CSV && !body->view.head.heading.mesh) {
		csv_heading(text);
	} else {
		body->stage = body->view.head.heading.mesh ? ALL_READ : READING;
		body->awaits_turn = true;
		TAILQ_INSERT_TAIL(&reports, body, link);
	}
}

/* Only JSON can say that it is cut short. */
static bool break_off(struct body *body, struct text *text)
{
	auto_json json_object *quoted = json_object_new_string(body->job.error.message);

	text_addf(text, "],\"store_error\":%s}\n", json_text(quoted));
	body->producer.failed = body->format != FORMAT_JSON;
	return false;
}

static bool produce(struct producer *producer, struct text *text)
{
	struct body *body = container_of(producer, struct body, producer);

	if (!body->begun)
		begin(body, text);
	/* The head goes by itself, so that no batch need be copied. */
	if (text->length)
		return true;
	if (body->job.rc < 0)
		return break_off(body, text);
	text_free(text);
	*text = body->batch;
	body->batch = (struct text){ 0 };
	if (body->stage == ENDED)
		return false;
	if (body->awaits_turn && body != TAILQ_FIRST(&reports)) {
		producer->waiting = true;
	} else if (body->stage == ALL_READ) {
		body->job.run = write_report;
		job_submit(&body->daemon->background, &body->job);
		producer->waiting = true;
	} else if (body->view.sweep) {
		read_batch(&body->job, NULL, &body->job.error);
	} else {
		/* The status is sent, so the reply waits out a disk that stalls. */
		job_submit(&body->daemon->store.jobs, &body->job);
		producer->waiting = true;
	}
	return true;
}

static void destroy(struct job *job)
{
	struct body *body = container_of(job, struct body, job);

	view_close(&body->view);
	report_free(&body->report);
	junit_suite_free(&body->suite);
	text_free(&body->batch);
	free(body);
}

static void release(struct producer *producer)
{
	struct body *body = container_of(producer, struct body, producer);

	end_turn(body);
	job_release(&body->job);
}

struct producer *sweep_body(struct daemon *daemon, struct view *view, enum format format)
{
	struct body *body = must_calloc(1, sizeof(*body));

	*body = (struct body){ .producer = { .next = produce, .destroy = release },
			       .daemon = daemon,
			       .format = format,
			       .job = { .run = read_batch, .done = on_done, .destroy = destroy },
			       .view = *view,
			       .report.sweep = &body->view.head };
	if (format == FORMAT_JSON && !view->sweep)
		body->job.run = read_stored_json;
	*view = (struct view){ 0 };
	return &body->producer;
}

struct producer *import_body(struct daemon *daemon, struct new_import *import)
{
	struct view view = { import->sweep, import->cells_in_lines, .number = import->number };
	struct producer *producer = sweep_body(daemon, &view, FORMAT_JSON);
	struct body *body = container_of(producer, struct body, producer);

	body->batch = import->lines;
	import->lines = (struct text){ 0 };
	import->sweep = (struct sweep){ 0 };
	if (import->cells_in_lines == import->cells)
		end_cells(body);
	return producer;
}
