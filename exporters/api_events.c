/* The route of events. Those in memory need no store. */
#include "exporters/api.h"

#include "daemon/store/event_log.h"
#include "exporters/query.h"
#include "exporters/reply.h"

#define DEFAULT_PAGE 200
#define LARGEST_PAGE 1000

/* One more than a page, to learn whether another follows. */
static int read_stored(struct query *query, struct store *store, struct error *error)
{
	return event_log_read_ended(store, &query->event_filter, query->limit + 1, &query->events,
				    error);
}

/* With times for ages, so that the pages fit together. An until could hide nothing that is older.
 */
static char *route_of_older(const struct query *query, const char *last)
{
	struct text next = { 0 };

	text_addf(&next, EVENTS_ROUTE "?limit=%ju&before=%s", (uintmax_t)query->limit, last);
	if (query->event_filter.since)
		text_addf(&next, "&since=%s", time_format(query->event_filter.since).text);
	return next.data;
}

static void send_page(struct query *query)
{
	struct daemon *daemon = api_daemon(query->request);
	const struct error *trouble =
		query->job.rc < 0 ? &query->job.error : &daemon->store.trouble;
	auto_struct(event_page) page = { .store_error = string_copy(trouble->message) };
	event_list *list = &page.events;

	events_observe(&daemon->events);
	events_list(&daemon->events, &query->event_filter, list);
	event_list_merge(list, query->job.rc < 0 ? &(event_list){ 0 } : &query->events);
	if (list->count > query->limit)
		page.next = route_of_older(query, list->item[query->limit - 1].id);
	while (list->count > query->limit)
		event_free(&list->item[--list->count]);
	reply_json(query->request, MHD_HTTP_OK, to_json(event_page, &page));
}

void api_list_events(struct http_request *request)
{
	const char *before = or_empty(http_parameter(request, "before"));
	struct query *query = query_create(request);
	struct event_filter *filter = &query->event_filter;

	query->limit = DEFAULT_PAGE;
	filter->until = NEVER;
	text_copy(filter->before, sizeof(filter->before), before);
	if (!read_parameter(request, "limit", UNIT_COUNT, 1, LARGEST_PAGE, &query->limit) ||
	    !read_time_parameter(request, "since", &filter->since) ||
	    !read_time_parameter(request, "until", &filter->until))
		return;
	if (filter->since > filter->until)
		reply_refusal(request, MHD_HTTP_BAD_REQUEST, "since", "it is later than until");
	else if (before[strspn(before, "0123456789abcdef")])
		reply_refusal(request, MHD_HTTP_BAD_REQUEST, "before", "not the id of an event");
	else
		query_start(query, read_stored, send_page);
}
