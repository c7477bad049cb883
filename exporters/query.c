#include "exporters/query.h"

#include "exporters/api.h"
#include "exporters/reply.h"

static struct query *query_of(struct job *job)
{
	return container_of(job, struct query, job);
}

static int run_job(struct job *job, void *store, struct error *error)
{
	struct query *query = query_of(job);

	return query->run ? query->run(query, store, error) : 0;
}

static void on_done(struct job *job)
{
	query_of(job)->pending = false;
	http_resume(query_of(job)->request);
}

static void destroy(struct job *job)
{
	struct query *query = query_of(job);

	pairs_free(&query->parameters);
	free(query->id);
	if (query->extra)
		query->free_extra(query->extra);
	view_close(&query->view);
	list_release(&query->events, event_free);
	list_release(&query->headings, sweep_heading_free);
	list_release(&query->regressions, standing_regression_free);
	list_release(&query->incidents, incident_free);
	text_free(&query->body);
	free(query);
}

static void release(void *query)
{
	job_release(&((struct query *)query)->job);
}

static void on_resumed(struct http_request *request)
{
	struct query *query = request->subject;

	/* Only a server that stops resumes a request early. */
	if (query->pending)
		job_thread_wait(query->job.thread);
	query->then(query);
}

static enum MHD_Result copy_parameter(void *parameters, enum MHD_ValueKind kind, const char *name,
				      const char *value)
{
	if (!pairs_get(parameters, name))
		pairs_set(parameters, name, value ? value : "");
	return MHD_YES;
}

struct query *query_create(struct http_request *request)
{
	struct query *query = must_calloc(1, sizeof(*query));

	*query = (struct query){ .job = { .run = run_job, .done = on_done, .destroy = destroy },
				 .request = request,
				 .id = must_strdup(api_addressed_id(request)) };
	MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, copy_parameter,
				  &query->parameters);
	http_attach(request, on_resumed, query, release);
	return query;
}

void query_start(struct query *query, query_run_fn *run, query_fn *then)
{
	query->run = run;
	query->then = then;
	query->pending = !job_offer(&api_daemon(query->request)->store.jobs, &query->job);
	if (query->pending)
		http_wait(query->request);
	else
		then(query);
}

void query_reply(struct query *query)
{
	if (query->job.rc < 0)
		reply_failure(query->request, query->job.rc, &query->job.error);
	else
		reply_text(query->request,
			   (struct reply){ .status = MHD_HTTP_OK, .type = JSON_TYPE },
			   &query->body);
}
