#include "import/iperf3.h"

#include <math.h>
#include <string.h>

/* A shorter one was put there by whoever published the file. */
#define SHORTEST_COOKIE 20

void iperf3_set_cookie(struct iperf3_run *run, const char *cookie)
{
	run->cookie = strlen(cookie) >= SHORTEST_COOKIE ? copies_identify(1, "%s", cookie) : 0;
}

/* The hash is the same at both ends. */
void iperf3_add_connection(struct iperf3_run *run, const char *local_host, uint64_t local_port,
			   const char *remote_host, uint64_t remote_port)
{
	if (!run->connections++)
		run->ports = copies_identify(local_port, "%s", local_host) +
			     copies_identify(remote_port, "%s", remote_host);
}

/* Where the output does not say which rate UDP was asked for, the sender's shows it. */
static void observe_rate(struct row *row, double sent)
{
	double unit;

	if (*row->trait[TRAIT_RATE] || strcmp(row->trait[TRAIT_PROTOCOL], "UDP") != 0 ||
	    !(sent >= 100 && sent < 1e14))
		return;
	unit = pow(10, floor(log10(sent)) - 1);
	option_observe_count(&row->options, OPTION_SENT_RATE,
			     (uint64_t)llround(round(sent / unit) * unit), 1000000);
}

/* The receiver finds losses by the datagrams that follow them, so it finds none if all are lost. */
static double loss_of(const struct row *row, const struct iperf3_result *result)
{
	bool udp = !strcmp(row->trait[TRAIT_PROTOCOL], "UDP");

	return udp && result->sent > 0 && result->received == 0 ? 1 : result->loss;
}

static void mark(const struct iperf3_run *run, struct row *row, struct import *import)
{
	uint64_t end = run->server ? SOURCE_SERVER : SOURCE_CLIENT;
	const char *direction = row->trait[TRAIT_DIRECTION];

	row->from_server = run->server;
	row->marks[0] = (struct mark){ copies_identify(run->cookie, "%s", direction), end };
	row->marks[1] = (struct mark){ copies_identify(run->ports, "%s", direction), end };
	row->marks[2] =
		(struct mark){ copies_identify(run->cookie ?: run->ports, "%jx %jx",
					       (uintmax_t)row_digest(row), (uintmax_t)run->digest),
			       copies_new_source(import) };
}

bool iperf3_import(const struct iperf3_run *run, const struct iperf3_result *result,
		   struct import *import)
{
	struct row row = run->row;

	if (isnan(result->received) && isnan(result->sent))
		return false;
	row_set(&row, TRAIT_DIRECTION, result->direction);
	observe_rate(&row, result->sent);
	if (isnan(result->received)) {
		option_set(&row.options, OPTION_COUNTED_BY, "sender", "");
		row_measure(&row, MEASURE_THROUGHPUT, result->sent);
		row.note = "Cells with counted_by=sender have the sender's count: an iperf3 server "
			   "that sends does not know what was received. The client's output does.";
	} else {
		row_measure(&row, MEASURE_THROUGHPUT, result->received);
		row_measure(&row, MEASURE_LOSS, loss_of(&row, result));
		row.note = result->note;
	}
	mark(run, &row, import);
	row_import(&row, import);
	return true;
}
