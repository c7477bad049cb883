#include "daemon/sweeps/far_trial.h"

#include "config/fleet.h"

/* Each step at the peer has a deadline. This is for a peer that does not keep to them. */
#define LONGEST_OVERRUN (10 * MINUTE)

/* A peer with too many requests waiting answers at once, and must not be asked again at once. */
#define POLL_INTERVAL (10 * MILLISECOND)

static void on_answer(struct peer_call *call, int rc, json_object *body, struct error *error);

static void ask_again(struct timer *timer)
{
	struct far_trial *far = container_of(timer, struct far_trial, timer);

	timer_cancel(timer);
	peer_call_start(&far->call, &far->lease,
			to_json(trial_request, &(struct trial_request){ .go = far->released }),
			on_answer);
}

static void fail(struct far_trial *far, const char *cause, bool declined)
{
	size_t count = far->count;
	struct error error;

	error_format(&error, "from %s: %s", far->lease.peer, cause);
	far_trial_abandon(far);
	far->done(far,
		  trials_make_failed(count, clock_read(CLOCK_REALTIME), error.message, declined));
}

/* The peer's own ports have no host in its facts, and ours have one. */
static void take_port(struct host_facts *host, json_object *described, const char *peer)
{
	auto_struct(port_facts) port = { 0 };

	if (!json_object_is_type(described, json_type_object))
		return;
	if (*json_get_string(described, "host"))
		json_object_object_del(described, "host");
	else
		json_put_string(described, "host", peer);
	from_json(port_facts, described, &port);
	list_for_each(known, &host->ports)
		if (port_name_equal(&known->name, &port.name))
			return;
	struct_copy(port_facts, list_append(&host->ports), &port);
}

static bool has_gpu(const struct host_facts *host, const char *pci)
{
	list_for_each(gpu, &host->gpus)
		if (string_equal(gpu->pci, pci))
			return true;
	return false;
}

static void take_equipment(struct host_facts *host, const struct host_facts *seen)
{
	host_facts_add_software(host, seen);
	list_for_each(gpu, &seen->gpus) {
		struct host_gpu *copy;

		if (has_gpu(host, gpu->pci))
			continue;
		copy = list_append(&host->gpus);
		string_set(&copy->pci, gpu->pci);
		list_for_each(fact, &gpu->facts)
			pairs_set(&copy->facts, fact->name, fact->value);
	}
}

static struct host_facts *provide_peer(struct host_facts *host, const char *name,
				       const struct host_facts *given)
{
	struct host_facts *peer;

	list_for_each(known, &host->peers)
		if (string_equal(known->peer, name))
			return known;
	peer = list_append(&host->peers);
	struct_copy(host_facts, peer,
		    (&(struct host_facts){ .peer = (char *)name, .facts = given->facts }));
	return peer;
}

static void take_host_facts(struct far_trial *far, json_object *facts)
{
	json_object *ports = json_get(facts, "ports");
	auto_struct(host_facts) given = { 0 };

	from_json(host_facts, facts, &given);
	take_equipment(provide_peer(far->host, far->lease.peer, &given), &given);
	list_for_each(this_host, &given.peers)
		take_equipment(far->host, this_host);
	for (size_t i = 0; i < MIN(json_length(ports), ROLE_COUNT * far->count); i++)
		take_port(far->host, json_at(ports, i), far->lease.peer);
}

static bool is_whole(const struct far_trial *far, const struct trials *trials)
{
	list_for_each(trial, trials)
		if (!trial->counts || trial->error || trial->search || trial->discarded)
			return false;
	return trials->count == far->count;
}

static void take_result(struct far_trial *far, struct trial_answer *answer)
{
	struct trials trials = answer->trials;

	if (trials.item->error) {
		fail(far, trials.item->error, trials.item->declined);
	} else if (!is_whole(far, &trials)) {
		fail(far, "its answer is not the trial that was asked for", false);
	} else {
		answer->trials = (struct trials){ 0 };
		take_host_facts(far, answer->host);
		far_trial_abandon(far);
		far->done(far, trials);
	}
}

static void await_news(struct far_trial *far, bool ready)
{
	timer_set(&far->timer, ready && !far->released ? RENEWAL : POLL_INTERVAL, ask_again);
	if (!ready || far->is_ready)
		return;
	far->is_ready = true;
	far->ready(far);
}

static void on_answer(struct peer_call *call, int rc, json_object *body, struct error *error)
{
	struct far_trial *far = container_of(call, struct far_trial, call);
	auto_struct(trial_answer) answer = { 0 };

	from_json(trial_answer, body, &answer);
	if (rc < 0 && call->call.status == HTTP_NOT_FOUND)
		fail(far, "its Warmwire is too old to send on request; upgrade it, or sweep there",
		     true);
	else if (rc < 0)
		fail(far, error->message, true);
	else if (answer.refusal)
		fail(far, answer.refusal, true);
	else if (answer.trials.count)
		take_result(far, &answer);
	else if (clock_now() > far->deadline)
		fail(far, "it does not finish the trial", false);
	else
		await_news(far, answer.ready);
}

int far_trial_start(struct far_trial *far, const char *peer, struct trial_order order,
		    struct error *error)
{
	auto_struct(trial_request) request = { .order = must_calloc(1, sizeof(order)) };

	*request.order = order;
	if (remote_lease_init(&far->lease, peer, TRIALS_ROUTE, error) < 0)
		return -ENOENT;
	far->count = order.paths.count;
	far->length = order.warmup_ns + order.duration_ns;
	/* Being ready, it may also wait for a start_in. */
	far->deadline = clock_now() + 2 * LONGEST_OVERRUN;
	far->is_ready = far->released = false;
	peer_call_start(&far->call, &far->lease, to_json(trial_request, &request), on_answer);
	return 0;
}

void far_trial_go(struct far_trial *far)
{
	far->released = true;
	far->deadline = clock_now() + far->length + LONGEST_OVERRUN;
	if (!far->call.done)
		ask_again(&far->timer);
}

void far_trial_abandon(struct far_trial *far)
{
	if (!far->count)
		return;
	far->count = 0;
	timer_cancel(&far->timer);
	peer_call_free(&far->call);
	remote_lease_release(&far->lease);
}

/* A peer that is known by its URL may have any name. */
bool far_trial_is(const struct far_trial *far, const char *id, const char *caller)
{
	return far->count && !strcmp(far->lease.id, id) &&
	       (peer_is_url(far->lease.peer) || !strcasecmp(far->lease.peer, caller));
}
