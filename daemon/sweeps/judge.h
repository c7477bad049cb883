/* Decides from a trial's evidence how far its numbers can be trusted. A pure function. */
#pragma once

#include "daemon/sweeps/evidence.h"
#include "daemon/sweeps/flags.h"

struct judgement {
	unsigned int flags;
	json_object *notes; /* the caller's to free */
};

struct judgement judge(const struct evidence *evidence);

static inline bool judgement_has(const struct judgement *judgement, enum flag flag)
{
	return judgement->flags & 1U << flag;
}

/* For the judge's parts. */
void judgement_note(struct judgement *judgement, const char *format, ...) printf_like(2, 3);

#define judgement_flag(judgement, flag, ...)                                                       \
	((judgement)->flags |= 1U << (flag), judgement_note(judgement, __VA_ARGS__))
