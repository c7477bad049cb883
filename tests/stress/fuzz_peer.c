/* A peer's message, read both as a request and as the answer to one; and a daemon's status. */
#include "cli/health.h"
#include "common/tally.h"
#include "daemon/peer_client/messages.h"
#include "daemon/peer_server/admission.h"
#include "daemon/sweeps/trial_messages.h"
#include "host/ports/report.h"
#include "tests/stress/fuzz.h"

static void read_as_request(json_object *message)
{
	auto_struct(lease_request) request = { 0 };
	struct peer_header header;
	const struct config *config = fuzz_host_config();
	struct caller caller = { .name = header.from,
				 .source.v4.sin_family = AF_INET,
				 .called.v4.sin_family = AF_INET };
	struct path_config offered;
	struct settings settings;
	struct error error;

	from_json(peer_header, message, &header);
	from_json(lease_request, message, &request);
	if (admit_caller(config, caller.name, &error) < 0 ||
	    admit_path(config, &caller, &request, &offered, &error) < 0 ||
	    admit_run(config, &offered, &request, 0, &settings, &error) < 0)
		return;
	assert(settings.rate != RATE_MAX && settings.rate <= config->fleet.max_rate);
	assert(settings.streams >= 1 && settings.streams <= MAX_STREAMS);
	assert(settings.size >= 16 && settings.size <= transports[offered.transport].max_size);
}

static void read_as_answer(json_object *message)
{
	auto_struct(lease_answer) answer = { 0 };
	auto_struct(step_reply) reply = { 0 };
	struct port port;

	from_json(lease_answer, message, &answer);
	if (answer.counts)
		histogram_quantile(&answer.counts->rtt, 0.5);
	json_object_put(to_json(lease_answer, &answer));
	from_json(step_reply, message, &reply);
	json_object_put(to_json(step_reply, &reply));
	list_for_each(thread, &reply.placement)
		assert(thread->cpu >= CPU_UNPINNED && thread->cpu < CPU_SETSIZE);
	port = port_from_peer(reply.reading, "node2", 1);
	assert(!text_make_printable(port.device));
	json_object_put(port_describe(&port, ""));
	if (reply.worker.port)
		port_from_report(&port, reply.worker.port, 1);
}

static void read_as_of_a_trial(json_object *message)
{
	auto_struct(trial_request) request = { 0 };
	auto_struct(trial_answer) answer = { 0 };

	from_json(trial_request, message, &request);
	from_json(trial_answer, message, &answer);
	json_object_put(to_json(trial_answer, &answer));
}

void fuzz_peer(struct text *input)
{
	auto_json json_object *message = NULL;
	struct error error;

	if (json_parse(input->data, input->length, &message, &error) < 0)
		return;
	read_as_request(message);
	read_as_answer(message);
	read_as_of_a_trial(message);
}

/* As "warmwire check" reads it. */
void fuzz_status(struct text *input)
{
	auto_struct(daemon_status) status = { 0 };
	auto_json json_object *message = NULL;
	struct health health = { .now = 1 };
	struct error error;

	json_parse(input->data, input->length, &message, &error);
	from_json(daemon_status, message, &status);
	health_judge(&health, &status, &(struct open_regressions){ 0 });
	assert(health.findings.count || health.level == HEALTH_OK);
	free(health.findings.item);
}
