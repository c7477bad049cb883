/* Decides from a trial's evidence how far its numbers can be trusted. A pure function. */
#pragma once

#include "daemon/sweeps/evidence.h"

/* Gives @trial its flags, notes, wire, rate on the wire and bottleneck. */
void judge(const struct evidence *evidence, struct trial *trial);

/* Whether a census of tasks is worth its cost: whether the judge may want a name. */
bool judge_suspects_contention(const struct evidence *evidence);

/* The slowest of link_speed and the physical ports, or NAN. @trial has been through judge_link().
 */
double judge_line_rate(const struct evidence *evidence, const struct trial *trial);

/* The judge's parts. */
void judge_host(const struct evidence *evidence, struct trial *trial);
void judge_gpu(const struct evidence *evidence, struct trial *trial);
void judge_link(const struct evidence *evidence, struct trial *trial);
