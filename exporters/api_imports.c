/* The route that takes other tools' output. */
#include "exporters/api.h"

#include "exporters/sweep_body.h"
#include "plan/request.h"

#define IMPORT_TIMEOUT (10 * MINUTE)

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

static void send_sweep(struct http_request *request, struct new_import *import)
{
	auto_text struct text location = { 0 };

	text_addf(&location, "/api/v1/sweeps/%s", import->sweep.heading.id);
	reply_stream(request,
		     (struct reply){ MHD_HTTP_CREATED, JSON_TYPE, MHD_HTTP_HEADER_LOCATION,
				     location.data },
		     import_body(api_daemon(request), import));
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
