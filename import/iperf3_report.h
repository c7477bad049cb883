/* A line of figures in iperf3's text: an interval, or a part of the summary. */
#pragma once

#include <stdbool.h>

#define STREAM_SUM (-1)

enum end { END_SENDER, END_RECEIVER, END_UNNAMED, END_COUNT };

/* "[  5][TX-C]  0.00-10.00  sec  1.25 MBytes  1.05 Mbits/sec  0.012 ms  2/906 (0.22%)  receiver" */
struct report {
	long stream;
	bool bidirectional, reverse_half, from_server, omitted, udp;
	double start, stop, rate, loss;
	enum end end;
};

/* Returns where it begins in @line, or NULL. */
const char *report_find(const char *line, struct report *report);
