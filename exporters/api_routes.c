/* GET /api/v1/routes: each flow of a path, with its ports, its route and its last minute. */
#include "exporters/api.h"

#include <math.h>

#include "daemon/watch/flow_watch.h"
#include "exporters/reply.h"

/* Of all of a section's peers together. */
#define MOST_FLOWS 16384

struct flow_status {
	unsigned int flow;
	char *peer;
	struct flow_ports ports;
	enum flow_health state;
	struct flow_evidence counts;
	double rtt_seconds;
	uint64_t first_seen, confirmed;
	unsigned int changes;
};

struct route_list {
	char *path;
	LIST_OF(struct flow_status) flows;
};

static SHAPE(flow_status, FIELD(flow_status, peer), FIELD(flow_status, flow, ALWAYS),
	     FIELD(flow_status, ports.source, AS("port")),
	     FIELD(flow_status, ports.destination, AS("rx_port")),
	     FIELD_ENUM(flow_status, state, flow_health_names),
	     FIELD(flow_status, counts.hops, AS("hops"), ALWAYS),
	     FIELD(flow_status, counts.reached, AS("reached"), ALWAYS),
	     FIELD_TIME(flow_status, first_seen), FIELD_TIME(flow_status, confirmed),
	     FIELD(flow_status, changes, ALWAYS), FIELD(flow_status, counts.seconds, AS("seconds")),
	     FIELD(flow_status, counts.sent, AS("sent")),
	     FIELD(flow_status, counts.lost, AS("lost")), FIELD(flow_status, rtt_seconds));

static SHAPE(route_list, FIELD(route_list, path),
	     FIELD_LIST(route_list, flows, flow_status, ALWAYS));

static uint64_t wall_time(uint64_t time)
{
	return time ? time + clock_wall_offset() : 0;
}

static void add_flows(struct route_list *list, const struct path *path)
{
	for (unsigned int flow = 0; flow < flow_watch_flows(path); flow++) {
		const struct flow_route *route = flow < path->routes.count
							 ? &path->routes.flow[flow]
							 : &(struct flow_route){ 0 };

		*list_append(&list->flows) = (struct flow_status){
			.flow = flow,
			.peer = string_copy(path->config.peer),
			.ports = route->ports,
			.state = flow_watch_health(path, flow),
			.counts = flow_watch_flow(path, flow),
			.rtt_seconds = flow_watch_round_trip(path, flow),
			.first_seen = wall_time(route->first_seen),
			.confirmed = wall_time(route->confirmed),
			.changes = route->changes,
		};
	}
}

static int list_routes(const struct paths *paths, const char *peer, struct route_list *list,
		       struct error *error)
{
	bool named = false, found = false;

	for (size_t i = 0; i < paths->count; i++) {
		const struct path *path = paths->path[i];

		if (strcmp(path->config.name, list->path) != 0)
			continue;
		named = true;
		if (peer && strcmp(path->config.peer, peer) != 0)
			continue;
		found = true;
		if (list->flows.count + flow_watch_flows(path) > MOST_FLOWS)
			return error_in(error, EINVAL, "peer",
					"the path has over %d flows to all its peers; give one",
					MOST_FLOWS);
		add_flows(list, path);
	}
	if (!named)
		return error_in(error, ENOENT, "path", "there is no path '%.64s'", list->path);
	return found ? 0 : error_in(error, ENOENT, "peer", "the path does not go to '%.64s'", peer);
}

void api_get_routes(struct http_request *request)
{
	struct route_list list = { .path = string_copy(http_parameter(request, "path")) };
	struct error error = { 0 };
	int rc = list.path ? list_routes(&api_daemon(request)->paths,
					 http_parameter(request, "peer"), &list, &error)
			   : error_in(&error, EINVAL, "path", "give the name of a path");

	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		reply_json(request, MHD_HTTP_OK, to_json(route_list, &list));
	struct_free(route_list, &list);
}
