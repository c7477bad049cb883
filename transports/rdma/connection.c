/*
 * The connection manager's side. A request to connect carries a header with the run's token, the
 * flow and its next sequence number, and any other is refused and counted as a stray.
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

/* Requests under way: fewer than a receiver's backlog. */
#define FIRST_DIALS MAX_STREAMS

/* While the run goes on, flows are dialled in rounds at least so far apart. */
#define MENDING_INTERVAL (900 * MILLISECOND)
#define MENDING_PATIENCE (2 * SECOND)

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
static int dial(struct run *run, struct queue_pair *pair, struct error *error)
{
	struct fabric *fabric = run->state;
	union address *far = &fabric->far;
	uint8_t class = (uint8_t)(run->settings.dscp << 2);

	if (rdma_create_id(fabric->events, &pair->id, pair, RDMA_PS_TCP) < 0 ||
	    (class && rdma_set_option(pair->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &class,
				      sizeof(class)) < 0) ||
	    rdma_resolve_addr(pair->id, &fabric->site.address.any, &far->any,
			      RESOLVE_MILLISECONDS) < 0)
		return error_from_errno(error, "cannot look for %s", address_format(far).text);
	return 0;
}

/* The manager carries these options, and leaves them to whoever has made the queue pair. */
static void tell_ece(const struct queue_pair *pair)
{
	struct ibv_ece own = pair_ece(pair);

	if (own.vendor_id)
		rdma_set_local_ece(pair->id, &own);
}

static int make_ready(const struct run *run, struct queue_pair *pair, struct error *error)
{
	struct ibv_ece far = { 0 };

	rdma_get_remote_ece(pair->id, &far);
	return pair_make_ready(run, pair, far, error);
}

static int request(struct run *run, struct queue_pair *pair, struct error *error)
{
	const struct fabric *fabric = run->state;
	char hello[HEADER_SIZE];
	struct rdma_conn_param terms = { .private_data = hello, .private_data_len = sizeof(hello) };

	if (pair->id->verbs != fabric->verbs)
		return error_set(error, EXDEV, "the route leaves by another device than %s",
				 fabric_device(fabric));
	if (pair_create(run, pair, pair->progress.next, error) < 0)
		return -EIO;
	header_write(hello, header_tag(run->token, pair->flow), pair->progress.next);
	terms.qp_num = pair->qp->qp_num;
	tell_ece(pair);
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
	if (make_ready(run, pair, error) < 0)
		return -EIO;
	if (rdma_establish(pair->id) < 0)
		return error_from_errno(error, "cannot confirm the connection");
	pair_hand_over(run, pair);
	return part(pair);
}

static int refuse(struct rdma_cm_id *id)
{
	rdma_reject(id, NULL, 0);
	rdma_destroy_id(id);
	return 0;
}

/*
 * A second request for a flow means that the sender has given up on the first. It has to ask once
 * more if a thread is still using that.
 */
static int admit(struct run *run, const struct event *event, struct error *error)
{
	struct fabric *fabric = run->state;
	struct header hello = header_read(event->hello);
	unsigned int flow = tag_flow(hello.tag);
	struct queue_pair *pair = &fabric->pair[flow % fabric->flows];
	struct rdma_conn_param terms = { 0 };
	int rc;

	if (hello.tag != header_tag(run->token, pair->flow) ||
	    (pair->established && !fabric->mends) || event->id->verbs != fabric->verbs) {
		counter_add(&run->board->stream[0].tally.count[COUNT_STRAY_CONNECTIONS], 1);
		return refuse(event->id);
	}
	if (!pair_reclaim(run, pair))
		return refuse(event->id);
	pair->id = event->id;
	pair->id->context = pair;
	rc = pair_create(run, pair, hello.sequence, &fabric->setback);
	if (!pair->qp)
		return error_set(error, EIO, "%s", fabric->setback.message);
	terms.qp_num = pair->qp->qp_num;
	/* Messages may arrive before the confirmation does. */
	pair_set_live(pair, !rc && !make_ready(run, pair, &fabric->setback));
	tell_ece(pair);
	/* Any step fails for a request that has been withdrawn meanwhile. Another will follow. */
	if (!pair_is_live(pair) || rdma_accept(pair->id, &terms) < 0)
		pair_reclaim(run, pair);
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
		pair_reclaim(run, pair);
		return 0;
	default:
		return explain(run->state, event, error);
	}
}

static unsigned int count_established(const struct fabric *fabric)
{
	unsigned int count = 0;

	for (unsigned int flow = 0; flow < fabric->flows; flow++)
		count += fabric->pair[flow].established;
	return count;
}

/* Once any flow has been connected, what keeps another from it is that flow's trouble alone. */
static bool concerns_one_flow(const struct run *run, const struct event *event)
{
	const struct fabric *fabric = run->state;

	return fabric->mends && event->type != RDMA_CM_EVENT_DEVICE_REMOVAL &&
	       event->type != RDMA_CM_EVENT_CONNECT_REQUEST && event->id->context &&
	       (run->streams || count_established(fabric));
}

int connection_check(struct run *run, struct error *error)
{
	struct fabric *fabric = run->state;
	struct event event;
	int rc = 0;

	while (!rc && next_event(fabric, &event)) {
		struct queue_pair *pair = event.id->context;

		if (!concerns_one_flow(run, &event))
			rc = handle(run, &event, error);
		else if (handle(run, &event, &fabric->setback) < 0)
			pair_reclaim(run, pair);
	}
	return rc;
}

/* Those that are still looking for the receiver's address are left to it. */
static void withdraw_requests(const struct run *run, uint64_t dialled_by)
{
	const struct fabric *fabric = run->state;

	for (struct queue_pair *pair = fabric->pair; pair < fabric->pair + fabric->flows; pair++)
		if (pair->id && pair->qp && pair->dialled <= dialled_by)
			pair_reclaim(run, pair);
}

/* Each in its turn, until @most are under way. */
static int dial_missing(struct run *run, unsigned int most, uint64_t now, struct error *error)
{
	struct fabric *fabric = run->state;
	unsigned int under_way = 0;
	int rc = 0;

	for (unsigned int flow = 0; flow < fabric->flows; flow++)
		under_way += fabric->pair[flow].id != NULL;
	for (unsigned int i = 0; i < fabric->flows && under_way < most && !rc; i++) {
		struct queue_pair *pair = &fabric->pair[fabric->next_dial++ % fabric->flows];

		if (pair->qp || pair->id || now < pair->dialled + FIRST_REDIAL)
			continue;
		pair->dialled = now;
		under_way++;
		rc = dial(run, pair, error);
	}
	return rc;
}

int connection_mend(struct run *run, uint64_t now, struct error *error)
{
	struct fabric *fabric = run->state;

	if (now < fabric->mend_due)
		return 0;
	fabric->mend_due = now + MENDING_INTERVAL;
	pairs_reclaim_dead(run, now);
	withdraw_requests(run, now - MENDING_PATIENCE);
	return dial_missing(run, MENDING_FLOWS, now, error);
}

static int give_up(const struct run *run, struct error *error)
{
	const struct fabric *fabric = run->state;

	return error_set(error, ETIMEDOUT, "the %s does not answer on %s%s%s",
			 run->role == ROLE_TX ? "receiver" : "sender", fabric_device(fabric),
			 *fabric->setback.message ? "; " : "", fabric->setback.message);
}

/* A receiver that mends goes on taking requests after this step. */
static bool is_connected(const struct run *run)
{
	const struct fabric *fabric = run->state;

	return count_established(fabric) >=
	       (fabric->mends && run->role == ROLE_RX ? 1 : fabric->flows);
}

static int await_flows(struct run *run, struct error *error)
{
	struct fabric *fabric = run->state;
	bool sends = run->role == ROLE_TX;
	uint64_t deadline = clock_now() + (sends ? CONNECT_PATIENCE : ACCEPT_PATIENCE),
		 silence = FIRST_REDIAL;
	struct pollfd fds[2] = { { .fd = fabric->events->fd, .events = POLLIN } };
	int rc = 0;

	while (!rc && !is_connected(run)) {
		int waited;

		if (sends && dial_missing(run, FIRST_DIALS, clock_now(), error) < 0)
			return -EIO;
		waited = run_wait(fds, 1, MIN(deadline, clock_now() + silence));
		if (waited == -ECANCELED)
			return give_up(run, error);
		if (clock_now() >= deadline)
			return fabric->mends && count_established(fabric) ? 0 : give_up(run, error);
		if (waited && sends)
			withdraw_requests(run, NEVER);
		else
			rc = connection_check(run, error);
		silence += waited ? FIRST_REDIAL / 2 : 0;
	}
	return rc;
}

int connection_make(struct run *run, const struct endpoint *endpoint, struct error *error)
{
	struct fabric *fabric = run->state;

	if (run->role == ROLE_TX &&
	    endpoint_address(endpoint, &fabric->site, &fabric->far, error) < 0)
		return -EINVAL;
	return await_flows(run, error);
}
