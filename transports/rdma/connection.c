/*
 * The connection manager's side. A request to connect carries a header with the run's token and the
 * stream, and any other is refused and counted as a stray.
 *
 * The manager only introduces the queue pairs. Once they are connected its identifiers go,
 * which leaves them as they are. Otherwise the kernel would say goodbye for a worker that ends,
 * most likely over a link that is down, and Soft-RoCE's management queue pair does not survive
 * that.
 */
#include "common/clock.h"
#include "transports/rdma/rdma.h"

#define RESOLVE_MILLISECONDS 2000

/* The sender knows better why a connection failed, so it gives up first. */
#define CONNECT_PATIENCE (5 * SECOND)
#define ACCEPT_PATIENCE (CONNECT_PATIENCE + 500 * MILLISECOND)

/* The kernel repeats a lost packet only after seconds, so the sender starts over sooner. */
#define FIRST_REDIAL (400 * MILLISECOND)

/* What is needed of an event once it has been acknowledged. */
struct event {
	enum rdma_cm_event_type type;
	int status;
	struct rdma_cm_id *id;
	char hello[HEADER_SIZE];
};

static bool next_event(struct fabric *fabric, struct event *event)
{
	struct rdma_cm_event *raw;

	if (rdma_get_cm_event(fabric->events, &raw) < 0)
		return false;
	*event = (struct event){ raw->event, raw->status, raw->id, { 0 } };
	if (raw->event == RDMA_CM_EVENT_CONNECT_REQUEST &&
	    raw->param.conn.private_data_len >= HEADER_SIZE)
		memcpy(event->hello, raw->param.conn.private_data, HEADER_SIZE);
	rdma_ack_cm_event(raw);
	return true;
}

/* The class is set before the route is looked up, and the receiver takes it from the request. */
static int dial(struct run *run, struct queue_pair *pair, union address *far, struct error *error)
{
	struct fabric *fabric = run->state;
	uint8_t class = (uint8_t)(run->settings.dscp << 2);

	if (rdma_create_id(fabric->events, &pair->id, pair, RDMA_PS_TCP) < 0 ||
	    (class && rdma_set_option(pair->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &class,
				      sizeof(class)) < 0) ||
	    rdma_resolve_addr(pair->id, &fabric->site.address.any, &far->any,
			      RESOLVE_MILLISECONDS) < 0)
		return error_from_errno(error, "cannot look for %s", address_format(far).text);
	return 0;
}

static int request(struct run *run, struct queue_pair *pair, struct error *error)
{
	const struct fabric *fabric = run->state;
	char hello[HEADER_SIZE];
	struct rdma_conn_param terms = { .private_data = hello, .private_data_len = sizeof(hello) };

	if (pair->id->verbs != fabric->home->verbs)
		return error_set(error, EXDEV, "the route leaves by another device than %s",
				 fabric_device(fabric));
	if (pair_create(run, pair, error) < 0)
		return -EIO;
	header_write(hello, header_tag(run->token, (unsigned int)(pair - fabric->pair)), 0);
	terms.qp_num = pair->qp->qp_num;
	return rdma_connect(pair->id, &terms) < 0 ? error_from_errno(error, "cannot connect") : 0;
}

static int part(struct queue_pair *pair)
{
	rdma_destroy_id(pair->id);
	pair->id = NULL;
	pair->established = true;
	return 0;
}

/* The receiver hears of this twice, by the confirmation and by the goodbye. Either will do. */
static int confirm(struct run *run, struct queue_pair *pair, struct error *error)
{
	if (pair_make_ready(run, pair, error) < 0)
		return -EIO;
	return rdma_establish(pair->id) < 0
		       ? error_from_errno(error, "cannot confirm the connection")
		       : part(pair);
}

/* A second request for a stream means that the sender has given up on the first. */
static int admit(struct run *run, const struct event *event, struct error *error)
{
	struct fabric *fabric = run->state;
	unsigned int flow = (uint8_t)event->hello[HEADER_FLOW_BYTE];
	struct queue_pair *pair = &fabric->pair[flow % MAX_STREAMS];
	struct rdma_conn_param terms = { 0 };

	if (flow >= run->settings.streams || pair->established ||
	    event->id->verbs != fabric->home->verbs ||
	    header_read(event->hello).tag != header_tag(run->token, flow)) {
		rdma_reject(event->id, NULL, 0);
		rdma_destroy_id(event->id);
		counter_add(&run->board->stream[0].tally.count[COUNT_STRAY_CONNECTIONS], 1);
		return 0;
	}
	pair_destroy(pair);
	pair->id = event->id;
	pair->id->context = pair;
	if (pair_create(run, pair, error) < 0)
		return -EIO;
	terms.qp_num = pair->qp->qp_num;
	/* These fail for a request that has been withdrawn meanwhile, and another will follow. */
	if (pair_make_ready(run, pair, &fabric->setback) < 0 || rdma_accept(pair->id, &terms) < 0)
		pair_destroy(pair);
	return 0;
}

static int explain(const struct fabric *fabric, const struct event *event, struct error *error)
{
	switch (event->type) {
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return error_set(error, ENODEV, "%s was removed", fabric_device(fabric));
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return error_set(error, EHOSTUNREACH, "the receiver cannot be reached from %s: %s",
				 fabric_device(fabric), strerror(abs(event->status)));
	case RDMA_CM_EVENT_REJECTED:
		return error_set(error, ECONNREFUSED, "the connection was refused, with reason %d",
				 event->status);
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return 0;
	default:
		return error_set(error, EIO, "the connection manager reports %s",
				 rdma_event_str(event->type));
	}
}

static int handle(struct run *run, const struct event *event, struct error *error)
{
	struct queue_pair *pair = event->id->context;

	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return rdma_resolve_route(pair->id, RESOLVE_MILLISECONDS) < 0
			       ? error_from_errno(error, "cannot look for a route")
			       : 0;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return request(run, pair, error);
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		return confirm(run, pair, error);
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return admit(run, event, error);
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_DISCONNECTED:
		return part(pair);
	case RDMA_CM_EVENT_REJECTED:
		if (run->role == ROLE_TX)
			return explain(run->state, event, error);
		pair_destroy(pair);
		return 0;
	default:
		return explain(run->state, event, error);
	}
}

int connection_check(struct run *run, struct error *error)
{
	struct event event;
	int rc = 0;

	while (!rc && next_event(run->state, &event))
		rc = handle(run, &event, error);
	return rc;
}

static bool all_established(const struct run *run)
{
	const struct fabric *fabric = run->state;

	for (unsigned int i = 0; i < run->settings.streams; i++)
		if (!fabric->pair[i].established)
			return false;
	return true;
}

/* Those that are still looking for the receiver's address are left to it. */
static int dial_missing(struct run *run, const struct endpoint *endpoint, struct error *error)
{
	struct fabric *fabric = run->state;
	union address far;
	int rc = endpoint_address(endpoint, &fabric->site, &far, error);

	fabric->far_address = endpoint->region;
	fabric->far_key = endpoint->key;
	for (struct queue_pair *pair = fabric->pair;
	     pair < fabric->pair + run->settings.streams && !rc; pair++) {
		if (pair->established || (pair->id && !pair->qp))
			continue;
		pair_destroy(pair);
		rc = dial(run, pair, &far, error);
	}
	return rc;
}

static int give_up(const struct run *run, struct error *error)
{
	const struct fabric *fabric = run->state;

	return error_set(error, ETIMEDOUT, "the %s does not answer on %s%s%s",
			 run->role == ROLE_TX ? "receiver" : "sender", fabric_device(fabric),
			 *fabric->setback.message ? "; " : "", fabric->setback.message);
}

int connection_make(struct run *run, const struct endpoint *endpoint, struct error *error)
{
	struct fabric *fabric = run->state;
	bool sends = run->role == ROLE_TX;
	uint64_t deadline = clock_now() + (sends ? CONNECT_PATIENCE : ACCEPT_PATIENCE),
		 silence = FIRST_REDIAL;
	struct pollfd fds[2] = { { .fd = fabric->events->fd, .events = POLLIN } };
	int rc = sends ? dial_missing(run, endpoint, error) : 0;

	while (!rc && !all_established(run)) {
		uint64_t redial = clock_now() + silence;
		int waited = run_wait(fds, 1, MIN(deadline, redial));

		if (waited == -ECANCELED || clock_now() >= deadline)
			return give_up(run, error);
		rc = waited && sends ? dial_missing(run, endpoint, error)
				     : connection_check(run, error);
		silence += waited ? FIRST_REDIAL / 2 : 0;
	}
	return rc;
}
