/* What iperf3's text and its JSON share: which figure is the result, and which run it is of. */
#pragma once

#include "import/row.h"

#define IPERF3 "iperf3"

#define IPERF3_CUT_OFF "its output is cut off"
#define IPERF3_NO_UDP_RATE "this server prints no rate for UDP, so import its client's output"

struct iperf3_run {
	struct row row;  /* its settings */
	bool server;     /* it was printed by that end */
	uint64_t cookie; /* a hash; 0 if it is not known */
	uint64_t ports;  /* likewise, of its first connection */
	uint64_t digest; /* of whatever else tells it from another run */
	size_t connections;
};

/* Of one direction. NAN for what the printing end does not know. */
struct iperf3_result {
	const char *direction;
	double sent, received, loss;
	const char *note; /* NULL if there is none */
};

struct iperf3_state {
	struct iperf3_run streamed; /* the run of --json-stream that is open */
	struct iperf3_text *texts;  /* those of the text that are */
	size_t text_count;
	bool quoting; /* a client is printing its server's output */
};

void iperf3_set_cookie(struct iperf3_run *run, const char *cookie);
void iperf3_add_connection(struct iperf3_run *run, const char *local_host, uint64_t local_port,
			   const char *remote_host, uint64_t remote_port);

/* Returns false if it has neither rate. */
bool iperf3_import(const struct iperf3_run *run, const struct iperf3_result *result,
		   struct import *import);
