#include "simulated_mesh.h"

#include "report/mesh.h"
#include "results/mesh_retests.h"
#include "unit.h"

#define MESSAGE_BITS 8000
#define SOUND_RTT 100e-6

struct simulated_mesh simulated_mesh(size_t hosts, size_t subject)
{
	return (struct simulated_mesh){ .hosts = hosts,
					.terms = { .tolerance = 0.2, .subject = subject },
					.transport = "udp",
					.flows = 32,
					.rate = 20e6,
					.uplinks = 4 };
}

static void pass_through(struct simulated_cable *route, const struct simulated_cable *cable,
			 const struct simulated_mesh *mesh, unsigned int flow)
{
	if (cable->every &&
	    (flow + mesh->ends / cable->every * 11) % mesh->flows >= mesh->flows / 5)
		return;
	if (mesh->trials < cable->from_trial ||
	    (cable->until_trial && mesh->trials >= cable->until_trial) ||
	    (cable->every && mesh->began / cable->every == mesh->ends / cable->every))
		return;
	route->loss = 1 - (1 - route->loss) * (1 - cable->loss);
	route->delay += cable->delay;
	route->slowdown = fmax(route->slowdown, cable->slowdown);
	route->dead |= cable->dead;
	route->narrow |= cable->narrow;
	route->corrupts |= cable->corrupts;
}

/* A flow keeps its uplink from trial to trial. */
static struct simulated_cable route_of(const struct simulated_mesh *mesh, const size_t *host,
				       unsigned int flow)
{
	size_t leaf_size = mesh->flat ? 1 : 2;
	uint64_t hash = (host[ROLE_RX] * 1000 + flow + 1) * UINT64_C(0x9e3779b97f4a7c15);
	struct simulated_cable route = { 0 };

	for_each_role(role)
		pass_through(&route, &mesh->host[host[role]].cable[role], mesh, flow);
	hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 40;
	if (host[ROLE_TX] < leaf_size && host[ROLE_RX] >= leaf_size && hash % mesh->uplinks == 0)
		pass_through(&route, &mesh->uplink, mesh, flow);
	return route;
}

static uint64_t draw(uint64_t count, double chance)
{
	uint64_t hits = 0;

	for (uint64_t i = 0; i < count && chance > 0; i++)
		hits += (double)unit_random(1000000) < chance * 1e6;
	return hits;
}

static void note_hosts(const struct simulated_mesh *mesh, const size_t *host, struct trial *trial)
{
	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		if ((mesh->host[host[ROLE_TX]].flags | mesh->host[host[ROLE_RX]].flags) >> flag & 1)
			trial_note(trial, flag, "CPU 3 was taken by miner (pid 4711).");
	measured_set(&trial->measures, MEASURE_CPU_WAIT,
		     fmax(mesh->host[host[ROLE_TX]].cpu_wait, mesh->host[host[ROLE_RX]].cpu_wait));
}

static struct trial measure(const struct simulated_mesh *mesh, const size_t *host,
			    struct retest retest)
{
	bool reliable = mesh_is_reliable(mesh->transport);
	unsigned int flows = retest.kind != TRIAL_LOAD && reliable ? 1 : mesh->flows;
	uint64_t each = (uint64_t)(mesh->rate * retest.stretch / MESSAGE_BITS / flows), lost = 0;
	double delay = INFINITY, rate = 0;
	struct trial trial = trial_make(1);

	trial.counts = must_calloc(1, sizeof(*trial.counts));
	for (unsigned int flow = 0; flow < flows; flow++) {
		struct simulated_cable route = route_of(mesh, host, flow);
		bool dead = route.dead || (route.narrow && retest.kind == TRIAL_LIGHT);
		uint64_t on_link = dead ? each : draw(each, route.loss),
			 in_host = draw(each - on_link, mesh->host[host[ROLE_RX]].socket_loss);

		if (dead && reliable) {
			trial_free(&trial);
			return trial_make_failed(1, "process 4711 cannot connect");
		}
		*list_append(&trial.counts->flows) = (struct flow_loss){ each, on_link + in_host };
		trial.flags |= (unsigned int)route.corrupts << FLAG_CORRUPT;
		trial.counts->drops[DROP_SOCKET] += in_host;
		lost += on_link + in_host;
		rate += mesh->rate / flows * (1 - route.slowdown) *
			(reliable ? 1 : 1 - (double)(on_link + in_host) / (double)each);
		delay = fmin(delay, route.delay);
	}
	trial.counts->sent_messages = trial.counts->sent_packets = each * flows;
	trial.counts->lost_messages = reliable ? 0 : lost;
	measured_set(&trial.measures, reliable ? MEASURE_RETRANSMITS : MEASURE_LOSS,
		     (double)lost / (double)(each * flows));
	measured_set(&trial.measures, MEASURE_THROUGHPUT, rate);
	measured_set(&trial.measures, MEASURE_RTT_MIN, SOUND_RTT + delay);
	measured_set(&trial.measures, MEASURE_RTT_P10, SOUND_RTT + delay);
	measured_set(&trial.measures, MEASURE_RTT, 2 * SOUND_RTT + delay);
	note_hosts(mesh, host, &trial);
	return trial;
}

static void run_trial(struct simulated_mesh *mesh, struct mesh_result *result, const size_t *host,
		      struct retest retest)
{
	auto_struct(cell) cell = cell_make(identity_make("rail0", mesh->transport, ""));
	auto_text struct text name = { 0 };

	text_addf(&name, "size=%s peer=n%zu", mesh->host[host[ROLE_TX]].size ?: "1000",
		  host[ROLE_RX]);
	string_set(&cell.identity.key.name, name.data);
	identity_set(&cell.identity, "size", mesh->host[host[ROLE_TX]].size ?: "1000", false);
	identity_set(&cell.identity, "flows", units_format(UNIT_COUNT, mesh->flows).text, false);
	if (mesh->unpaced)
		identity_set(&cell.identity, "rate", "max", true);
	else
		identity_set(&cell.identity, "rate",
			     check_figure(CHECK_LINK_ERRORS, mesh->rate).text, false);
	mesh->began = mesh->ends;
	mesh->ends += retest.stretch;
	*list_append(&cell.trials) = measure(mesh, host, retest);
	mesh->trials++;
	mesh_add(result, 0, host, retest.kind, "a-sweep", &cell);
}

static bool retest_once(struct simulated_mesh *mesh, struct mesh_result *result)
{
	retest_list retests = { 0 };
	struct judged_rail rail;
	bool needed = false;

	mesh_gather(result);
	rail = rail_judge(result, &mesh->terms, 0);
	rail_plan_retests(&rail, &retests);
	judged_rail_free(&rail);
	list_for_each(retest, &retests)
		needed |= retest->urgency > URGENCY_ASIDE;
	for (size_t i = 0; needed && i < retests.count; i++) {
		struct mesh_pair *pair = &result->pairs.item[retests.item[i].pair];
		const size_t host[] = { pair->host[ROLE_TX], pair->host[ROLE_RX] };

		pair->retests[retests.item[i].kind]++;
		mesh->retests++;
		run_trial(mesh, result, host, retests.item[i]);
	}
	free(retests.item);
	return needed;
}

static struct mesh_result make_result(const struct simulated_mesh *mesh)
{
	auto_names struct names names = { 0 };
	struct mesh_result result;

	for (size_t host = 0; host < mesh->hosts; host++)
		names_addf(&names, "n%zu", host);
	result = mesh_make(mesh->terms.subject == NO_HOST ? MESH_PAIRS : MESH_ACCEPT, &names);
	string_set(&result.heading.host, mesh->terms.subject == NO_HOST ? NULL : "n0");
	mesh_provide_rail(&result, "rail0", mesh->transport, NULL);
	for (size_t host = 0; host < mesh->hosts; host++) {
		const struct simulated_host *made = &mesh->host[host];
		struct mesh_port *port = mesh_port_of(&result, 0, host);

		port->device = must_strdup("eth0");
		port->mtu = made->mtu ? made->mtu : 1500;
		port->speed_bps = made->speed ? made->speed : 25000000;
		port->physical = true;
		port->link_errors = (double)made->link_errors;
	}
	return result;
}

struct mesh_result simulated_mesh_run(struct simulated_mesh *mesh)
{
	struct mesh_result result = make_result(mesh);

	mesh->trials = mesh->retests = 0;
	for (size_t from = 0; from < mesh->hosts; from++)
		for (size_t to = 0; to < mesh->hosts; to++)
			if (from != to && !mesh->host[from].declines && !mesh->host[to].declines)
				run_trial(mesh, &result, (size_t[]){ from, to },
					  (struct retest){ .stretch = 1 });
	for (size_t host = 0; host < mesh->hosts; host++) {
		if (!mesh->host[host].dies)
			continue;
		mesh_drop_host(&result, host);
		*list_append(&result.absent) =
			(struct absent_host){ must_strdup(result.hosts.name[host]),
					      must_strdup("it is gone") };
	}
	while (retest_once(mesh, &result))
		continue;
	if (result.heading.kind == MESH_ACCEPT)
		mesh_make_plain(&result);
	mesh_conclude(&result, &mesh->terms);
	mesh_describe(&result);
	return result;
}
