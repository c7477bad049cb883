/* Which hosts to measure against each other. */
#pragma once

#include "common/file.h"

/* After so many rounds every host has met every other. */
size_t rounds_for(size_t hosts);

/* Whom @host meets in that round; itself if it sits the round out. */
size_t round_partner(size_t hosts, size_t round, size_t host);

/*
 * Up to @most of the @fleet to hold @host against, the best first: near and far ones by turns. A
 * neighbour by name most likely shares its switch, and so shows its cable without the fabric.
 */
struct names peers_for(const char *host, const struct names *fleet, size_t most);
