/*
 * The route that compares two sweeps. They are read a few cells at a time, judged on the
 * background thread, and written as the client reads.
 */
#include "exporters/api.h"

#include "exporters/sweep_body.h"
#include "report/side_by_side.h"

/* Each holds two whole sweeps in memory. */
#define MOST_AT_ONCE 4

#define BATCH_CELLS 32
#define COMPARISON_TIMEOUT (10 * MINUTE)

struct compared_sweep {
	char *id;
	const char *field; /* of the request, that named it */
	struct view view;  /* whose head gathers the cells */
	bool opened, whole;
};

/* It goes with its request. */
struct comparing {
	struct http_request *request;
	struct timer timer;
	bool over;

	/* A thread's while the job runs. */
	struct job job;
	struct compared_sweep before, after;
	struct criteria criteria;
	struct side_by_side both;
};

struct pair_stream {
	struct producer producer;
	struct side_by_side both;
	size_t next;
};

static unsigned int under_way;

static struct comparing *comparing_of(struct job *job)
{
	return container_of(job, struct comparing, job);
}

/* NULL once both are read. */
static struct compared_sweep *unread_side(struct comparing *comparing)
{
	if (!comparing->before.whole)
		return &comparing->before;
	return comparing->after.whole ? NULL : &comparing->after;
}

/* On the store's thread, or on the loop for a sweep in memory. */
static int read_batch(struct job *job, void *store, struct error *error)
{
	struct compared_sweep *side = unread_side(comparing_of(job));
	struct view *view = &side->view;
	int rc = side->opened
			 ? 0
			 : archive_read(store, side->id, true, &view->number, &view->head, error);

	if (rc < 0)
		return rc == -ENOENT ? error_blame(error, rc, side->field) : rc;
	side->opened = true;
	for (int i = 0; i < BATCH_CELLS && !side->whole; i++) {
		auto_struct(cell) cell = { 0 };

		rc = view_next_cell(view, store, &cell, error);
		if (rc < 0)
			return -EIO;
		side->whole = !rc;
		if (rc)
			*list_append(&view->head.cells) = cell;
		cell = (struct cell){ 0 };
	}
	return side->whole ? sweep_check_whole(&view->head, error) : 0;
}

/* The reply has none, and the loop would take long to free them. */
static void drop_trials(struct sweep *sweep)
{
	list_for_each(cell, &sweep->cells) {
		list_release(&cell->trials, trial_free);
		list_release(&cell->reruns, trial_free);
	}
}

/* On the background thread. */
static int judge(struct job *job, void *unused, struct error *error)
{
	struct comparing *comparing = comparing_of(job);

	comparing->both = side_by_side_make(&comparing->before.view.head,
					    &comparing->after.view.head, comparing->criteria);
	drop_trials(&comparing->both.before);
	drop_trials(&comparing->both.after);
	return side_by_side_check(&comparing->both, error);
}

static timer_fn take_step;

static void on_done(struct job *job)
{
	struct comparing *comparing = comparing_of(job);

	comparing->over = job->rc < 0 || job->run == judge;
	if (comparing->over)
		http_resume(comparing->request);
	else
		timer_set(&comparing->timer, 0, take_step);
}

static void take_step(struct timer *timer)
{
	struct comparing *comparing = container_of(timer, struct comparing, timer);
	struct daemon *daemon = api_daemon(comparing->request);
	struct compared_sweep *side = unread_side(comparing);
	struct job *job = &comparing->job;

	if (!side) {
		job->run = judge;
		job_submit(&daemon->background, job);
	} else if (side->view.sweep) {
		job->rc = read_batch(job, NULL, &job->error);
		on_done(job);
	} else if (job_offer(&daemon->store.jobs, job) < 0) {
		on_done(job);
	}
}

static bool write_pairs(struct producer *producer, struct text *text)
{
	struct pair_stream *stream = container_of(producer, struct pair_stream, producer);
	size_t end = MIN(stream->next + BATCH_CELLS, stream->both.pairs.count);

	if (!stream->next)
		cell_lines_begin(text, side_by_side_heading(&stream->both));
	for (; stream->next < end; stream->next++) {
		struct cell_pair *pair = &stream->both.pairs.item[stream->next];

		cell_lines_add(text, cell_pair_to_json(pair), !stream->next);
		if (pair->before)
			cell_free(pair->before);
		if (pair->after)
			cell_free(pair->after);
	}
	if (end < stream->both.pairs.count)
		return true;
	text_add(text, CELL_LINES_END);
	return false;
}

static void free_stream(struct producer *producer)
{
	struct pair_stream *stream = container_of(producer, struct pair_stream, producer);

	side_by_side_free(&stream->both);
	free(stream);
}

static void send_pairs(struct comparing *comparing)
{
	struct pair_stream *stream = must_calloc(1, sizeof(*stream));

	stream->producer = (struct producer){ .next = write_pairs, .destroy = free_stream };
	stream->both = comparing->both;
	comparing->both = (struct side_by_side){ 0 };
	reply_stream(comparing->request, (struct reply){ .status = MHD_HTTP_OK, .type = JSON_TYPE },
		     &stream->producer);
}

static void on_resumed(struct http_request *request)
{
	struct comparing *comparing = request->subject;

	if (!comparing->over)
		reply_refusal(request, MHD_HTTP_SERVICE_UNAVAILABLE, NULL,
			      "the comparison was broken off");
	else if (comparing->job.rc < 0)
		reply_failure(request, comparing->job.rc, &comparing->job.error);
	else
		send_pairs(comparing);
}

static void open_side(struct compared_sweep *side, struct daemon *daemon, const char *id,
		      const char *field)
{
	struct live_sweep *sweep = queue_find(&daemon->queue, id);

	*side = (struct compared_sweep){ .id = must_strdup(id), .field = field, .opened = sweep };
	if (sweep)
		view_of(&side->view, sweep, true);
}

static void close_side(struct compared_sweep *side)
{
	view_close(&side->view);
	free(side->id);
}

static void destroy(struct job *job)
{
	struct comparing *comparing = comparing_of(job);

	close_side(&comparing->before);
	close_side(&comparing->after);
	side_by_side_free(&comparing->both);
	free(comparing);
	under_way--;
}

static void release(void *subject)
{
	struct comparing *comparing = subject;

	timer_cancel(&comparing->timer);
	job_release(&comparing->job);
}

static int check_request(const struct http_request *request, struct criteria *criteria,
			 struct error *error)
{
	const char *tolerance = http_parameter(request, "tolerance");

	if (!*or_empty(http_parameter(request, "baseline")))
		return error_in(error, EINVAL, "baseline",
				"give the id of a sweep to compare with");
	if (tolerance && units_parse_share(tolerance, &criteria->tolerance, error) < 0)
		return error_blame(error, -EINVAL, "tolerance");
	if (under_way == MOST_AT_ONCE)
		return error_set(error, EBUSY, "%d comparisons are under way already",
				 MOST_AT_ONCE);
	return http_can_suspend(request) ? 0
					 : error_set(error, EBUSY, "too many requests are waiting");
}

void api_get_comparison(struct http_request *request)
{
	struct daemon *daemon = api_daemon(request);
	struct criteria criteria = { 0 };
	struct comparing *comparing;
	struct error error;
	int rc = check_request(request, &criteria, &error);

	if (rc < 0) {
		reply_failure(request, rc, &error);
		return;
	}
	comparing = must_calloc(1, sizeof(*comparing));
	comparing->request = request;
	comparing->criteria = criteria;
	comparing->job = (struct job){ .run = read_batch, .done = on_done, .destroy = destroy };
	open_side(&comparing->before, daemon, http_parameter(request, "baseline"), "baseline");
	open_side(&comparing->after, daemon, api_addressed_id(request), "id");
	under_way++;
	http_suspend(request, COMPARISON_TIMEOUT, on_resumed, comparing, release);
	timer_set(&comparing->timer, 0, take_step);
}
