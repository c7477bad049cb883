#include "client/fleet.h"

const char *const host_reason_names[HOST_REASONS] = {
	[HOST_OLDER] = "older",       [HOST_DEAD] = "dead",
	[HOST_FROZEN] = "frozen",     [HOST_UNREACHABLE] = "unreachable",
	[HOST_REFUSING] = "refusing", [HOST_UNASKED] = "unasked",
};

SHAPE(fleet_host, FIELD(fleet_host, host), FIELD(fleet_host, up, ALWAYS),
      FIELD(fleet_host, version), FIELD(fleet_host, config), FIELD(fleet_host, config_differs),
      FIELD(fleet_host, reload_error), FIELD(fleet_host, hosts_error),
      FIELD(fleet_host, open_incidents), FIELD_ENUM(fleet_host, reason, host_reason_names),
      FIELD(fleet_host, error), FIELD(fleet_host, store_error));

SHAPE(fleet_report, FIELD_TIME(fleet_report, time), FIELD(fleet_report, self),
      FIELD_LIST(fleet_report, hosts, fleet_host, ALWAYS),
      FIELD_LIST(fleet_report, faults, fault, ALWAYS),
      FIELD_POINTER(fleet_report, map, fabric_map));
