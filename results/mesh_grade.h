/* One pair's trials against the limits of its rail. */
#pragma once

#include "results/mesh.h"

/* Fewer flows than this say nothing of where they are lost. */
#define FEWEST_FLOWS 8

#define NO_LOSSES ((struct losses){ NAN, NAN })

static inline double losses_ratio(struct losses losses)
{
	return losses.packets > 0 ? losses.lost / losses.packets : NAN;
}

static inline void losses_add(struct losses *total, struct losses part)
{
	total->packets += part.packets;
	total->lost += part.lost;
}

/* Good with 95% confidence, or bad with 99.9%. */
enum grade losses_grade(struct losses losses, double limit);

/* The fewest packets that can show loss to be within @limit. */
double packets_to_show(double limit);

static inline bool grade_is_sound(enum grade grade)
{
	return grade == GRADE_GOOD || grade == GRADE_THIN;
}

static inline bool grade_is_beyond(enum grade grade)
{
	return grade == GRADE_DOUBTFUL || grade == GRADE_BAD;
}

static inline bool grade_has_recovered(const struct pair_grade *grade)
{
	return grade->worst.seen && grade_is_sound(grade->grade);
}

/* Whether it is more than a doubt. A trial that fails is not always repeated. */
static inline bool finding_stands(const struct pair_grade *grade)
{
	return grade->grade == GRADE_BAD && (grade->repeated || grade->check == CHECK_DELIVERY);
}

/* The rate that was asked for; 0 for the most. */
static inline double pair_asked_rate(const struct mesh_pair *pair)
{
	return (double)identity_number(&pair->cell.identity, "rate");
}

/* Fills in its grades. Where a limit is NAN, a grade has its value and no more. */
void pair_grade_all(struct mesh_pair *pair, const struct bound bound[PAIR_CHECKS]);
