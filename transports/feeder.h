/*
 * Takes what a thread receives to the GPU, for every transport, and never waits for it.
 *
 * A long span is copied from where it lies, and goes back to its transport when the GPU says that
 * the copy is done. A copy costs microseconds, so short spans are gathered in a ring first, and go
 * back at once. So does a long one that the GPU has no room for, if it holds up a short one.
 */
#pragma once

#include "transports/burst.h"

struct feeder;

struct feeder *feeder_create(struct lane *lane, struct error *error);

/* Gives back whatever it holds. Takes NULL. */
void feeder_destroy(struct feeder *feeder);

/* Whether it can take a whole delivery now. */
bool feeder_has_room(const struct feeder *feeder);
void feeder_add(struct feeder *feeder, const struct span *span);

/* Moves things on, and counts the calls. If the lane is @idle, nothing is held back for more. */
int feeder_advance(struct feeder *feeder, bool idle, struct error *error);

/* How soon it should be advanced again; NEVER if nothing is pending. */
uint64_t feeder_patience(const struct feeder *feeder);

const char *feeder_math_mode(const struct feeder *feeder);
