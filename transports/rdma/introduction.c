/*
 * What two ends tell each other through their daemons. By name that connects the queue pairs: the
 * sender offers one for each flow, and the receiver answers with its own. To mend a flow, the
 * sender repeats its offer at each tick until it has the answer. By address, only reads need any of
 * this.
 */
#include <arpa/inet.h>

#include "transports/rdma/rdma.h"

#define PSN_MASK 0xffffff
#define FULL_MEMBER 0x8000

/* An offer, or the answer to the one with that flow and PSN. */
struct greeting {
	unsigned int flow, number, psn;
	unsigned int ece; /* its options */
	uint64_t first;   /* of the messages */
};

struct introduction {
	/* From a sender that is read. */
	uint64_t region;
	unsigned int key;
	uint8_t reads;

	uint16_t lid, pkey;
	char gid[INET6_ADDRSTRLEN];
	unsigned int mtu; /* an enum ibv_mtu */
	bool global;
	unsigned int ece_vendor;
	LIST_OF(struct greeting) pairs;
};

static SHAPE(greeting, FIELD(greeting, flow), FIELD(greeting, number), FIELD(greeting, psn),
	     FIELD(greeting, ece), FIELD(greeting, first));

static SHAPE(introduction, FIELD(introduction, region), FIELD(introduction, key),
	     FIELD(introduction, reads), FIELD(introduction, lid), FIELD(introduction, pkey),
	     FIELD(introduction, gid), FIELD(introduction, mtu), FIELD(introduction, global),
	     FIELD(introduction, ece_vendor), FIELD_LIST(introduction, pairs, greeting));

static void introduction_free(struct introduction *introduction)
{
	struct_free(introduction, introduction);
}

static void describe_port(const struct port_address *port, struct introduction *told)
{
	told->lid = port->lid;
	told->pkey = port->pkey;
	inet_ntop(AF_INET6, port->gid.raw, told->gid, sizeof(told->gid));
	told->mtu = port->mtu;
	told->global = port->global;
}

/* A port drops what it may not take without an answer, so the sender would only run out of retries.
 */
static int check_partitions(uint16_t near, uint16_t far, struct error *error)
{
	bool same = !((near ^ far) & ~FULL_MEMBER);

	if (!near || !far || (same && (near | far) & FULL_MEMBER))
		return 0;
	return error_set(error, EXDEV,
			 "the ports' first P_Keys, 0x%04x and 0x%04x, are %s; another partition "
			 "can be used by its IPoIB addresses",
			 near, far, same ? "both of limited members" : "of different partitions");
}

static int learn_port(struct fabric *fabric, const struct introduction *heard, struct error *error)
{
	struct port_address *far = &fabric->far_port;

	*far = (struct port_address){
		.lid = heard->lid, .pkey = heard->pkey, .mtu = heard->mtu, .global = heard->global
	};
	if (inet_pton(AF_INET6, heard->gid, far->gid.raw) != 1 || heard->mtu < IBV_MTU_256 ||
	    heard->mtu > IBV_MTU_4096 || heard->pairs.count != fabric->flows)
		return error_set(error, EPROTO, "the other end has not introduced its queue pairs");
	if (fabric->roce != !far->lid)
		return error_set(error, EXDEV, "%s is %s, and the other end's device is not",
				 fabric_device(fabric), fabric->roce ? "RoCE" : "InfiniBand");
	if (!fabric->roce &&
	    far->gid.global.subnet_prefix != fabric->near_port.gid.global.subnet_prefix)
		return error_set(
			error, EXDEV,
			"the other end, %s, is in another InfiniBand subnet; a router can be "
			"crossed only with IPoIB addresses",
			heard->gid);
	fabric->far = gid_to_address(&far->gid);
	return check_partitions(fabric->near_port.pkey, far->pkey, error);
}

static int learn_region(struct fabric *fabric, const struct introduction *heard,
			struct error *error)
{
	if (!heard->reads)
		return error_set(error, EPROTO, "the sender has not said what there is to read");
	fabric->far_address = heard->region;
	fabric->far_key = heard->key;
	fabric->reads = MIN(fabric->reads, heard->reads);
	return 0;
}

static void greet(const struct queue_pair *pair, uint64_t first, struct introduction *told)
{
	struct ibv_ece ece = pair_ece(pair);

	told->ece_vendor = ece.vendor_id;
	*list_append(&told->pairs) =
		(struct greeting){ pair->flow, pair->qp->qp_num, pair->psn, ece.options, first };
}

static int make_ready(const struct run *run, struct queue_pair *pair, const struct greeting *far,
		      unsigned int vendor, struct error *error)
{
	pair->far_number = far->number;
	pair->established =
		!pair_make_ready(run, pair, (struct ibv_ece){ vendor, far->ece, 0 }, error);
	return pair->established ? 0 : -EIO;
}

/* Those that are still unanswered, and then each missing one in its turn until there are @most. */
static int offer(struct run *run, unsigned int most, struct introduction *told, struct error *error)
{
	struct fabric *fabric = run->state;

	for (unsigned int flow = 0; flow < fabric->flows; flow++)
		if (fabric->pair[flow].offered)
			greet(&fabric->pair[flow], fabric->pair[flow].progress.next, told);
	for (unsigned int i = 0; i < fabric->flows && told->pairs.count < most; i++) {
		struct queue_pair *pair = &fabric->pair[fabric->next_dial++ % fabric->flows];

		if (pair->qp)
			continue;
		if (pair_create(run, pair, pair->progress.next, error) < 0)
			return -EIO;
		/* Never the last one's, whose late packets would be taken for this one's. */
		pair->psn = (pair->psn + 1 + (uint32_t)(random_u64() % PSN_MASK)) & PSN_MASK;
		pair->offered = true;
		greet(pair, pair->progress.next, told);
	}
	return 0;
}

/* An offer stays unanswered while a thread still has the flow's last queue pair. */
static int answer(const struct run *run, struct queue_pair *pair, const struct greeting *offered,
		  unsigned int vendor, struct introduction *told, struct error *error)
{
	if (!pair->established || pair->psn != offered->psn) {
		if (!pair_reclaim(run, pair))
			return 0;
		pair->psn = offered->psn;
		if (pair_create(run, pair, offered->first, error) < 0 ||
		    make_ready(run, pair, offered, vendor, error) < 0)
			return -EIO;
		pair_set_live(pair, true);
	}
	greet(pair, 0, told);
	return 0;
}

static int take_answer(const struct run *run, struct queue_pair *pair, const struct greeting *far,
		       unsigned int vendor, struct error *error)
{
	if (!pair->offered || pair->psn != far->psn)
		return 0;
	pair->offered = false;
	if (make_ready(run, pair, far, vendor, error) < 0)
		return -EIO;
	pair_hand_over(run, pair);
	return 0;
}

/* Stops at the first failure, which may have taken a second: a tick has no time for more. */
static int take_greetings(const struct run *run, const struct introduction *heard,
			  struct introduction *told, struct error *error)
{
	const struct fabric *fabric = run->state;

	list_for_each(far, &heard->pairs) {
		struct queue_pair *pair = &fabric->pair[far->flow % fabric->flows];
		int rc = run->role == ROLE_RX
				 ? answer(run, pair, far, heard->ece_vendor, told, error)
				 : take_answer(run, pair, far, heard->ece_vendor, error);

		if (rc < 0)
			return rc;
	}
	return 0;
}

int introduction_begin(struct run *run, struct end_reply *reply, struct error *error)
{
	const struct fabric *fabric = run->state;
	auto_struct(introduction) told = { .reads = fabric->reads };

	if (fabric->reads) {
		told.region = (uintptr_t)fabric->base;
		told.key = fabric->region->rkey;
	}
	if (fabric->by_name) {
		describe_port(&fabric->near_port, &told);
		if (offer(run, fabric->flows, &told, error) < 0)
			return -EIO;
	}
	if (fabric->reads || fabric->by_name)
		reply->introduction = to_json(introduction, &told);
	return 0;
}

static int connect_all(struct run *run, const struct introduction *heard, struct introduction *told,
		       struct error *error)
{
	struct fabric *fabric = run->state;

	if (run->role == ROLE_RX && fabric->reads && learn_region(fabric, heard, error) < 0)
		return -EPROTO;
	if (!fabric->by_name)
		return 0;
	if (learn_port(fabric, heard, error) < 0)
		return -EPROTO;
	describe_port(&fabric->near_port, told);
	return take_greetings(run, heard, told, error);
}

/* What fails is one flow's trouble, and is tried again. */
static void mend(struct run *run, const struct introduction *heard, struct introduction *told)
{
	struct fabric *fabric = run->state;

	take_greetings(run, heard, told, &fabric->setback);
	if (run->role == ROLE_RX)
		return;
	pairs_reclaim_dead(run, clock_now());
	offer(run, MENDING_FLOWS, told, &fabric->setback);
}

int introduction_continue(struct run *run, json_object *message, struct end_reply *reply,
			  struct error *error)
{
	const struct fabric *fabric = run->state;
	auto_struct(introduction) heard = { 0 }, told = { 0 };
	int rc = 0;

	from_json(introduction, message, &heard);
	if (!run->streams)
		rc = connect_all(run, &heard, &told, error);
	else if (fabric->by_name && fabric->mends)
		mend(run, &heard, &told);
	if (told.pairs.count)
		reply->introduction = to_json(introduction, &told);
	return rc;
}
