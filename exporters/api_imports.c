/* The route that takes other tools' output. */
#include "exporters/api.h"

#include "exporters/sweep_body.h"
#include "plan/request.h"

#define IMPORT_TIMEOUT (10 * MINUTE)
#define SENT_AT_ONCE (256 * KIB)

static enum MHD_Result gather_label(void *labels, enum MHD_ValueKind kind, const char *name,
				    const char *value)
{
	if (!strcmp(name, "label"))
		json_append(labels, json_object_new_string(value ? value : ""));
	return MHD_YES;
}

static int read_description(struct http_request *request, json_object *description,
			    struct error *error)
{
	auto_json json_object *labels = json_new_array();

	json_put_string(description, "name", http_parameter(request, "name"));
	json_put_string(description, "tolerance", http_parameter(request, "tolerance"));
	MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, gather_label, labels);
	return request_add_labels(description, labels, error);
}

struct answer {
	struct producer producer;
	struct text head, cells;
	size_t sent; /* of the cells */
};

static bool produce(struct producer *producer, struct text *text)
{
	struct answer *answer = container_of(producer, struct answer, producer);
	size_t length = MIN(answer->cells.length - answer->sent, SENT_AT_ONCE);

	text_add(text, text_string(&answer->head));
	text_free(&answer->head);
	text_add_bytes(text, text_string(&answer->cells) + answer->sent, length);
	answer->sent += length;
	text_add(text, length ? "" : CELL_LINES_END);
	return length;
}

static void destroy(struct producer *producer)
{
	struct answer *answer = container_of(producer, struct answer, producer);

	text_free(&answer->head);
	text_free(&answer->cells);
	free(answer);
}

static void send_sweep(struct http_request *request, struct new_import *import)
{
	struct answer *answer = must_calloc(1, sizeof(*answer));
	auto_text struct text location = { 0 };
	struct sweep head = import->sweep;

	*answer = (struct answer){ .producer = { .next = produce, .destroy = destroy },
				   .cells = import->cell_lines };
	import->cell_lines = (struct text){ 0 };
	head.cells.count = 0;
	cell_lines_begin(&answer->head, to_json(sweep, &head));
	text_addf(&location, "/api/v1/sweeps/%s", head.heading.id);
	reply_stream(request,
		     (struct reply){ MHD_HTTP_CREATED, JSON_TYPE, MHD_HTTP_HEADER_LOCATION,
				     location.data },
		     &answer->producer);
}

static void on_resumed(struct http_request *request)
{
	struct import_job *job = request->subject;

	if (!job->over) {
		job->job.cancelled = true;
		reply_refusal(request, MHD_HTTP_SERVICE_UNAVAILABLE, NULL,
			      "the import was broken off, and nothing is stored");
	} else if (job->job.rc < 0) {
		reply_failure(request, job->job.rc, &job->job.error);
	} else {
		send_sweep(request, &job->new);
	}
}

static void release_job(void *job)
{
	import_job_release(job);
}

void api_post_import(struct http_request *request)
{
	auto_json json_object *description = json_new_object();
	auto_text struct text content = http_take_body(request);
	struct import_job *job = NULL;
	struct error error;
	int rc = read_description(request, description, &error);

	if (!rc && !http_can_suspend(request))
		rc = error_set(&error, EBUSY, "too many requests are waiting");
	if (!rc)
		rc = importer_submit(&api_daemon(request)->importer, description, &content, &job,
				     &error);
	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		http_suspend(request, IMPORT_TIMEOUT, on_resumed, job, release_job);
}
