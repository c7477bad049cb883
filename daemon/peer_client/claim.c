#include "daemon/peer_client/claim.h"

#include <string.h>

#define SHORTEST_RETRY (50 * MILLISECOND)
#define RETRY_JITTER (350 * MILLISECOND)
#define QUIET_LOOK (25 * MILLISECOND)

/* A peer ends all warm traffic within a lease. */
#define QUIET_PATIENCE (10 * LEASE)

/* Otherwise each trial would wait anew for a peer that is frozen. */
#define OBSTACLE_LIFE (10 * SECOND)

#define OWN_ID "own"

enum standing { WANTED, RESERVED, FIRM, QUIET, UNOBTAINABLE };

/* One host's part. */
struct stake {
	struct claim *claim;
	char host[HOST_SIZE];
	bool own;
	enum standing standing;
	uint64_t since;
	int code;
	struct error obstacle;

	struct lease lease;
	struct errand errand;
	struct timer renewal;
};

#define for_each_stake(stake, claim)                                                               \
	for (struct stake * (stake) = (claim)->stakes; (stake) < (claim)->stakes + (claim)->count; \
	     (stake)++)

static void advance(struct timer *timer);

static void set_standing(struct stake *stake, enum standing standing)
{
	stake->standing = standing;
	stake->since = clock_now();
	if (!stake->claim->settled)
		timer_set(&stake->claim->timer, 0, advance);
}

static void give_up(struct stake *stake, int code, const char *cause)
{
	stake->claim->broken |= stake->claim->settled;
	stake->code = code;
	error_format(&stake->obstacle, "%s: %s", stake->host, cause);
	set_standing(stake, UNOBTAINABLE);
}

static void let_go(struct stake *stake)
{
	bool may_have = (stake->standing != WANTED && stake->standing != UNOBTAINABLE) ||
			stake->errand.done;

	timer_cancel(&stake->renewal);
	errand_free(&stake->errand);
	if (stake->own)
		lock_release(stake->claim->lock, OWN_ID);
	else if (may_have)
		lease_return(&stake->lease);
	stake->standing = WANTED;
}

static void retreat(struct stake *busy)
{
	struct claim *claim = busy->claim;

	for_each_stake(stake, claim)
		if (stake->standing != UNOBTAINABLE)
			let_go(stake);
	timer_set(&claim->timer, SHORTEST_RETRY + random_u64() % RETRY_JITTER, advance);
	claim->refused(claim, busy->host);
}

static void ask_peer(struct timer *timer);

static void take_answer(struct stake *stake, int rc, bool quiet, const char *cause)
{
	if (rc == -EBUSY && !stake->claim->settled)
		retreat(stake);
	else if (rc < 0)
		give_up(stake, rc, cause);
	else if (stake->standing == WANTED)
		set_standing(stake, RESERVED);
	else if (stake->standing == FIRM && quiet)
		set_standing(stake, QUIET);
	else if (stake->standing == FIRM && clock_now() - stake->since > QUIET_PATIENCE)
		give_up(stake, -ETIMEDOUT, "its warm traffic does not come to rest");
	if (!rc && !stake->own && stake->standing != UNOBTAINABLE)
		timer_set(&stake->renewal, stake->standing == FIRM ? QUIET_LOOK : RENEWAL,
			  ask_peer);
}

static void on_answer(struct errand *errand, int rc, json_object *answer, struct error *error)
{
	struct stake *stake = container_of(errand, struct stake, errand);

	if (rc < 0)
		take_answer(stake, -EIO, false, error->message);
	else if (json_get(answer, "refusal"))
		take_answer(stake, json_get_bool(answer, "paused") ? -EPERM : -EBUSY, false,
			    json_get_string(answer, "refusal"));
	else
		take_answer(stake, 0, json_get_bool(answer, "quiet"), NULL);
}

static void ask_peer(struct timer *timer)
{
	struct stake *stake = container_of(timer, struct stake, renewal);
	json_object *request;

	timer_cancel(timer);
	if (stake->errand.done)
		return;
	request = json_new_object();
	json_put_string(request, "party", stake->claim->party);
	json_put_string(request, "holder", stake->claim->holder);
	json_put_bool(request, "firm", stake->standing >= FIRM);
	errand_run(&stake->errand, &stake->lease, request, on_answer);
}

/* The caller sees to the quiet of this host. */
static void ask(struct stake *stake)
{
	const struct claim *claim = stake->claim;
	struct lock_request request = {
		OWN_ID, claim->self, claim->party, claim->holder, stake->standing == FIRM, false
	};
	struct error error = { 0 };

	if (stake->own)
		take_answer(stake, lock_take(claim->lock, &request, &error), true, error.message);
	else if (stake->standing == WANTED &&
		 lease_init(&stake->lease, stake->host, LOCKS_ROUTE, &error) < 0)
		give_up(stake, -ENOENT, error.message);
	else
		ask_peer(&stake->renewal);
}

static struct stake *first_with(const struct claim *claim, enum standing standing)
{
	for_each_stake(stake, claim)
		if (stake->standing == standing)
			return stake;
	return NULL;
}

/* One host that cannot be had fails the trial, so the others are left in peace. */
static void advance(struct timer *timer)
{
	struct claim *claim = container_of(timer, struct claim, timer);
	struct stake *next = first_with(claim, WANTED);

	if (first_with(claim, UNOBTAINABLE)) {
		for_each_stake(stake, claim)
			if (stake->standing != UNOBTAINABLE)
				let_go(stake);
	} else if (next) {
		ask(next);
		return;
	}
	while (!first_with(claim, WANTED) && (next = first_with(claim, RESERVED))) {
		set_standing(next, FIRM);
		ask(next);
	}
	if (timer->source || first_with(claim, FIRM))
		return;
	claim->settled = true;
	claim->ready(claim);
}

bool claim_covers(const struct claim *claim, const struct names *peers)
{
	if (!claim->settled || claim->broken || claim->count != peers->count + 1)
		return false;
	for_each_stake(stake, claim)
		if ((!stake->own && names_find(peers, stake->host) == peers->count) ||
		    (stake->standing == UNOBTAINABLE && clock_now() - stake->since > OBSTACLE_LIFE))
			return false;
	return true;
}

static int by_host(const void *a, const void *b)
{
	return strcmp(((const struct stake *)a)->host, ((const struct stake *)b)->host);
}

void claim_hosts(struct claim *claim, const struct names *peers)
{
	claim_release(claim);
	claim->count = peers->count + 1;
	claim->stakes = must_calloc(claim->count, sizeof(*claim->stakes));
	for (size_t i = 0; i < claim->count; i++) {
		struct stake *stake = &claim->stakes[i];

		stake->claim = claim;
		stake->own = i == peers->count;
		text_copy(stake->host, sizeof(stake->host),
			  stake->own ? claim->self : peers->name[i]);
	}
	qsort(claim->stakes, claim->count, sizeof(*claim->stakes), by_host);
	timer_set(&claim->timer, 0, advance);
}

int claim_obstacle(const struct claim *claim, struct error *error)
{
	const struct stake *stake = first_with(claim, UNOBTAINABLE);

	if (!stake)
		return 0;
	*error = stake->obstacle;
	return stake->code;
}

void claim_release(struct claim *claim)
{
	timer_cancel(&claim->timer);
	for_each_stake(stake, claim)
		let_go(stake);
	free(claim->stakes);
	claim->stakes = NULL;
	claim->count = 0;
	claim->settled = claim->broken = false;
}
