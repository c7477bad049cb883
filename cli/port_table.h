/* Ports, as the API and "warmwire ports" give them, for people to read. */
#pragma once

#include "common/json.h"

/* @listing has "ports", and may have "rdma". */
void ports_print_overview(json_object *listing);
void ports_print_details(json_object *listing);
