/* Draws the fabric from its routes. */
#pragma once

#include "fabric/localise.h"
#include "fabric/survey.h"

void fabric_map_draw(const struct survey *survey, struct fabric_map *map);

/* Appends the addresses of the switch @node, in order. */
void survey_addresses_of(const struct survey *survey, unsigned int node, struct names *addresses);

/* Numbers in order, so that every host names a switch by the same address. */
void addresses_sort(struct names *addresses);
