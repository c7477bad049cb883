/* Incidents and their times in words. Times are of the wall clock. */
#pragma once

#include "common/units.h"
#include "watch/incident.h"

/* "23 s", "14 min", "5 h 12 min" or "3 d 4 h". Nothing is shorter than "0 s". */
struct quantity span_text(uint64_t from, uint64_t to);

/* "2026-03-01 02:41:07 UTC (14 min ago)"; "" for 0. */
struct time_text moment_text(uint64_t time, uint64_t now);

/* A newer daemon may know more kinds. */
const char *incident_kind_text(const struct incident *incident);

/* All but its subject: "loss since TIME: SUMMARY; blame: link". */
void incident_describe(const struct incident *incident, uint64_t now, struct text *text);
