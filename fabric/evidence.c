#include "fabric/evidence.h"

static const char *const culprit_names[] = { [CULPRIT_SENDER] = "tx", [CULPRIT_RECEIVER] = "rx" };

static SHAPE(flow_evidence, FIELD(flow_evidence, hops), FIELD(flow_evidence, reached),
	     FIELD(flow_evidence, flows), FIELD(flow_evidence, seconds), FIELD(flow_evidence, sent),
	     FIELD(flow_evidence, lost), FIELD(flow_evidence, dead),
	     FIELD(flow_evidence, lossy_seconds), FIELD(flow_evidence, loss_began_ago),
	     FIELD(flow_evidence, loss_seen_ago), FIELD(flow_evidence, echoes),
	     FIELD(flow_evidence, slow), FIELD(flow_evidence, delay_seconds),
	     FIELD(flow_evidence, delay_began_ago), FIELD(flow_evidence, delay_seen_ago));

static SHAPE(path_evidence, FIELD(path_evidence, path), FIELD(path_evidence, peer),
	     FIELD(path_evidence, device), FIELD(path_evidence, address),
	     FIELD(path_evidence, peer_device), FIELD(path_evidence, peer_address),
	     FIELD_ENUM(path_evidence, loses, culprit_names),
	     FIELD_ENUM(path_evidence, delays, culprit_names), FIELD(path_evidence, culprit_value),
	     FIELD(path_evidence, culprit_began_ago), FIELD(path_evidence, peer_absent_ago),
	     FIELD(path_evidence, acknowledged), FIELD(path_evidence, link_down),
	     FIELD(path_evidence, outage_ago), FIELD_LIST(path_evidence, flows, flow_evidence));

SHAPE(host_evidence, FIELD(host_evidence, host), FIELD(host_evidence, up),
      FIELD_LIST(host_evidence, paths, path_evidence));
