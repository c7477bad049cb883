/* TCP's connections: making them, and looking into them. These fit struct burst_ops. */
#pragma once

#include "transports/socket/sockets.h"

int tcp_open(struct run *run, const struct end_request *request, struct end_reply *reply,
	     struct error *error);
int tcp_connect(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		struct error *error);
int tcp_inspect(struct run *run, struct error *error);
void tcp_flush(struct run *run);
void tcp_diagnose(struct run *run, uint64_t since, struct error *finding);

/* So far, by the kernel's count. For any thread. */
uint32_t tcp_retransmits(int fd);
