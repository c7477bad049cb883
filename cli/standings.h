/* What a tournament has found, as JSON and in words. */
#pragma once

#include "cli/tournament.h"

/* Pairs that ran @together share their links, so no single one of them is called slow. */
json_object *standings_of(const struct tournament *tournament, bool together);
void standings_print(const struct tournament *tournament, json_object *standings);
bool standings_are_clean(json_object *standings);
