/* Giving up capabilities. */
#pragma once

#include "common/error.h"

/*
 * Keeps those of the @wanted bits that the process has, also across exec, and makes sure that no
 * exec gains others, not even for root.
 */
int privilege_keep_only(uint64_t wanted, struct error *error);
