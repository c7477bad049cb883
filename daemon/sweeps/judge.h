/* Decides from a trial's evidence how far its numbers can be trusted. A pure function. */
#pragma once

#include "daemon/sweeps/evidence.h"
#include "results/causes.h"

struct judgement {
	unsigned int flags;
	json_object *words; /* {"notes", "causes"}; the caller's to free */
	enum wire wire;
	double wire_bps; /* with headers, preamble and gap; NAN if unknown */
	const char *limited_by;
};

struct judgement judge(const struct evidence *evidence);

/* Whether a census of tasks is worth its cost: whether the judge may want a name. */
bool judge_suspects_contention(const struct evidence *evidence);

static inline bool judgement_has(const struct judgement *judgement, enum flag flag)
{
	return judgement->flags & 1U << flag;
}

/* The judge's parts. */
void judge_host(const struct evidence *evidence, struct judgement *judgement);
void judge_link(const struct evidence *evidence, struct judgement *judgement);

/* A @cause that is a flag raises it. */
void judgement_note(struct judgement *judgement, unsigned int cause, const char *format, ...)
	printf_like(3, 4);
