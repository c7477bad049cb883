/* What a cell was measured under, as names and values, and what differs between two such sets. */
#pragma once

#include "common/json.h"

/* Of the ports in @host, only those that @cell used. */
json_object *circumstances_of(json_object *cell, json_object *host, json_object *labels);

/* [{"what", "before", "after"}]; a side is absent where that one was unknown. */
json_object *circumstances_changes(json_object *before, json_object *after);

/* "kernel from 6.1 to 6.12; mtu of eth1 from 9000 to 1500" */
struct text;
void circumstances_describe(json_object *changes, struct text *text);
