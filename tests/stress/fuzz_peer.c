/* A peer's message, read both as a request and as the answer to one. */
#include "common/tally.h"
#include "daemon/peer_client/codec.h"
#include "daemon/peer_server/admission.h"
#include "host/ports/report.h"
#include "tests/stress/fuzz.h"

static void read_as_request(json_object *request)
{
	const struct config *config = fuzz_host_config();
	struct caller caller = { .name = json_get_string(request, "from"),
				 .source.v4.sin_family = AF_INET,
				 .called.v4.sin_family = AF_INET };
	struct path_config offered;
	struct settings settings;
	struct error error;

	if (admit_caller(config, caller.name, &error) < 0 ||
	    admit_path(config, &caller, request, &offered, &error) < 0 ||
	    admit_run(config, &offered, request, 0, &settings, &error) < 0)
		return;
	assert(settings.rate != RATE_MAX && settings.rate <= config->fleet.max_rate);
	assert(settings.streams >= 1 && settings.streams <= MAX_STREAMS);
	assert(settings.size >= 16 && settings.size <= transports[offered.transport].max_size);
}

static void read_as_answer(json_object *answer)
{
	static struct mark mark;
	struct core_evidence core;
	struct placement placement;
	struct rdma_port rdma;
	struct port port;

	mark_from_json(&mark, json_get(answer, "counts"));
	histogram_quantile(&mark.rtt, 0.5);
	json_object_put(mark_to_json(&mark));
	decode_port(json_get(answer, "reading"), "node2", 1, &port);
	assert(!text_make_printable(port.device));
	json_object_put(port_describe(&port, ""));
	decode_rdma(json_get(answer, "rdma_reading"), &rdma);
	json_object_put(encode_rdma(&rdma));
	decode_core(json_at(json_get(answer, "cores"), 0), &core);
	decode_placement(json_get(answer, "seats"), &placement, ROLE_RX);
	json_object_put(encode_placement(&placement, ROLE_RX));
	port_from_report(&port, json_get(answer, "port"), 1);
}

void fuzz_peer(struct text *input)
{
	auto_json json_object *message = NULL;
	struct error error;

	if (json_parse(input->data, input->length, &message, &error) < 0)
		return;
	read_as_request(message);
	read_as_answer(message);
}
