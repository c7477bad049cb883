/* The shapes of the API's answers, as JSON Schema. */
#include "exporters/openapi.h"

#include <ctype.h>
#include <string.h>

#include "common/text.h"

/* Before a schema's name, where a release declared only "object" and that must stay declared. */
#define REFINED "object="

#define IDENTITY                                                                                   \
	"path!:string peer:string transport!:string cell!:string settings!:object with:[string "   \
	"measure:string "

#define PLACE                                                                                      \
	"kind!:string from:string to:string address:string aliases:[string host:string "           \
	"device:string "

/*
 * Members are NAME:TYPE, with a '!' after the name of one that is always there. A type is one of
 * JSON's or a schema's name; '[' before it makes an array of those, and '{' an object of them.
 */
/* clang-format off */
static const struct {
	const char *name, *members;
} shapes[] = {
	{ "Object", "" },
	{ "Error", "error!:Refusal" },
	{ "Refusal", "code!:string message!:string field!:any" },
	{ "Status", "version!:string pid!:integer started!:string reload_error:string "
		"housekeeping_cpus:string sweeps!:object store!:Store schedules!:[Schedule "
		"paths!:[object=Path ports!:[object rdma!:[object sample_errors!:object cpus!:[object "
		"fleet!:Fleet pauses!:[Pause lent!:[object incidents:[Incident" },
	{ "Incidents", "incidents!:[Incident next:string store_error:string" },
	{ "Incident", "id!:string kind!:string path:string peer:string device:string netns:string "
		"began!:string ended!:any detected!:string last_seen!:string outcome:string "
		"episodes!:integer duration_seconds:number value:number lately:number usual:number "
		"samples:number blame!:string "
		"imported:boolean summary!:string cause:string faults:[Fault beside!:[Beside series:Series" },
	{ "Beside", "what!:string device:string host:string cpu:integer rise:number before:string "
		"after:string" },
	{ "Path", "name!:string transport!:string peer:string peer_up:boolean state!:string "
		"error!:any failure:Failure state_seconds!:number warm!:boolean wire!:Wire "
		"wire_reason:string settings!:object tx!:object rx!:object restarts!:integer "
		"sent_messages!:integer received_messages!:integer lost_messages!:integer "
		"throughput_bps:number loss_ratio:number rtt_mean_seconds:number "
		"gpu_calls_per_second:number gpu_busy_ratio:number minute_loss_ratio:number "
		"network_rtt_seconds:number host_delay_seconds:number retransmit_ratio:number "
		"flows:{integer degraded:boolean" },
	{ "Events", "events!:[Event next:string store_error:string" },
	{ "Event", "id!:string kind!:string began!:string ended!:any holder:string keep_warm:boolean "
		"until:string sweep:string name:string by:string peer:string orderly:boolean "
		"summary!:string" },
	{ "Series", "step_seconds!:integer times!:[string measures!:{array worst!:{array "
		"store_error:string" },
	{ "Routes", "path!:string flows!:[Flow" },
	{ "Flow", "peer:string flow!:integer port:integer rx_port:integer state!:string hops!:[string "
		"reached!:boolean first_seen:string confirmed:string changes!:integer seconds!:number "
		"sent!:number lost!:number rtt_seconds:number" },
	{ "Failure", "kind!:string end:string host:string" },
	{ "Fleet", "self!:string hosts:string scheme!:string port!:integer locked_by:string "
		"name_conflict:string certificate_error:string config:string hosts_error:string" },
	{ "FleetReport", "time!:string self!:string hosts!:[FleetHost faults!:[Fault map:object" },
	{ "FleetHost", "host!:string up!:boolean version:string config:string config_differs:boolean "
		"reload_error:string hosts_error:string open_incidents:integer reason:string "
		"error:string store_error:string" },
	{ "Fault", PLACE "symptom!:string value:number began!:string last_seen!:string ended!:any "
		"flows_bad!:integer flows_good!:integer summary!:string alternatives:[Place "
		"paths:[HurtPath" },
	{ "Place", PLACE },
	{ "HurtPath", "host!:string path!:string peer:string" },
	{ "Target", "targets!:[string labels!:{string" },
	{ "Pause", "holder!:string keep_warm!:boolean since!:string until!:string" },
	{ "Pauses", "paused!:boolean pauses!:[Pause store_error:string" },
	{ "PauseRequest", "holder:string keep_warm:boolean for:string" },
	{ "Job", "id!:string exclusive:boolean" },
	{ "Store", "file:string error:string damage:string" },
	{ "Schedule", "name!:string last:string next:string skipped!:integer" },
	{ "Sweeps", "sweeps!:[Sweep next:string store_error:string" },
	{ "Baselines", "baselines!:[Sweep next:string store_error:string" },
	{ "Sweep", "id!:string name:string labels!:{string state!:State error:string "
		"progress!:Progress verdicts!:{integer pinned!:boolean shard:Shard job:Job "
		"waiting_for:string import:Import mesh:Mesh mesh_json:string "
		"estimated_seconds!:number created!:string started:string finished:string "
		"store_error:string request:object duration_seconds:number warmup_seconds:number "
		"repeats:integer host:object skipped:[Skipped cliffs:[Cliff cells:[Cell" },
	{ "Pin", "pinned!:boolean refusal:string" },
	{ "SideBySide", "before!:string after!:string cells!:[CellPair" },
	{ "CellPair", IDENTITY "verdict!:Verdict before:CellSide after:CellSide comparison:Comparison" },
	{ "CellSide", "status!:Validity flags!:[Flag measures!:{Measure" },
	{ "Mesh", "kind!:string outcome!:string host:string" },
	{ "Import", "formats!:[string notes!:[string cut_off:boolean" },
	{ "Progress", "done!:integer total!:integer reruns:integer" },
	{ "Shard", "index!:integer count!:integer cells!:integer plan!:string" },
	{ "Skipped", IDENTITY "reason!:string" },
	{ "Cliff", "path!:string cell:string from_size!:integer to_size!:integer "
		"drop_ratio!:number recovered_size:integer" },
	{ "Identity", IDENTITY },
	{ "Cell", IDENTITY "position:integer status!:Validity error:string flags!:[Flag "
		"notes!:[string causes:{array wire!:Wire limited_by!:string resolved:object cpus:[Thread "
		"measures!:{Measure verdict!:Verdict comparison:Comparison trials!:[Trial "
		"reruns:[Trial" },
	{ "Thread", "cpu:integer role!:string poll!:string busy_ratio:number useful_ratio:number" },
	{ "Measure", "value!:number mean!:number std:number min!:number max!:number n!:integer" },
	{ "Trial", "started!:string seconds:number window_seconds:number status!:Validity "
		"error:string declined:boolean flags!:[Flag notes!:[string causes:{array wire!:Wire "
		"limited_by!:string sent_messages:integer received_messages:integer sent_bytes:integer "
		"received_bytes:integer reordered_messages:integer duplicate_messages:integer "
		"lost_messages:integer corrupt_messages:integer strays:integer "
		"unanswered_echoes:integer gpu_calls:integer retransmits:number drops:{integer "
		"ports:[object resolved:object cpus:[Thread measures:{number search:Search "
		"discarded:Trial sent_packets:integer flows:[object" },
	{ "Search", "lossy_bps:number probes!:[object" },
	{ "Comparison", "summary!:string measures:{Finding basis:string baseline_sweeps:integer "
		"since:string host_changes:[HostChange limits:{Limit" },
	{ "Limit", "state!:string measure!:string value:number limit!:number" },
	{ "Finding", "verdict!:Verdict value!:number baseline:number limit:number "
		"under_minimum:boolean over_maximum:boolean doubt:string "
		"change_ratio:number threshold_ratio:number" },
	{ "HostChange", "what!:string before:string after:string" },
	{ "History", "path:string peer:string transport:string cell:string settings:object "
		"with:[string measure:string points:[Point changes:[Step gaps:[Gap more_points:boolean "
		"measures:[string regression:Regression cells!:[Identity more_cells:boolean "
		"paths:[string" },
	{ "Point", "sweep!:string time!:string value!:number verdict!:Verdict flags:[Flag "
		"host_changes:[HostChange pinned:boolean accepted:boolean measure_verdict!:Verdict "
		"baseline:number limit:number" },
	{ "Gap", "sweep!:string time!:string reason!:string host_changes:[HostChange" },
	{ "Step", "index!:integer before!:number after!:number sweep!:string time!:string "
		"host_changes:[HostChange" },
	{ "Regressions", "regressions!:[Regression store_error:string" },
	{ "Regression", IDENTITY "first_sweep!:string since!:string sweep!:string time!:string "
		"name:string imported:boolean regressed_measure:string verdict!:Verdict "
		"comparison!:Comparison acceptable!:boolean" },
};
/* clang-format on */

static json_object *single_type(const char *type)
{
	json_object *schema = json_new_object();
	auto_text struct text reference = { 0 };

	if (!strncmp(type, REFINED, strlen(REFINED))) {
		json_put_string(schema, "type", "object");
		type += strlen(REFINED);
	}
	text_addf(&reference, SCHEMAS "%s", type);
	if (isupper((uint8_t)*type))
		json_put_string(schema, "$ref", reference.data);
	else if (strcmp(type, "any") != 0)
		json_put_string(schema, "type", type);
	return schema;
}

static json_object *schema_of(const char *type)
{
	json_object *schema;

	if (*type != '[' && *type != '{')
		return single_type(type);
	schema = single_type(*type == '[' ? "array" : "object");
	json_put(schema, *type == '[' ? "items" : "additionalProperties", single_type(type + 1));
	return schema;
}

static json_object *describe_shape(const char *members)
{
	json_object *shape = single_type("object");
	auto_free char *copy = must_strdup(members);

	for (char *rest = copy; rest && *rest;) {
		char *name = strsep(&rest, ":"), *type = strsep(&rest, " "),
		     *mark = strchr(name, '!');

		if (mark) {
			*mark = '\0';
			json_append(json_provide(shape, "required", json_new_array),
				    json_object_new_string(name));
		}
		json_put(json_provide(shape, "properties", json_new_object), name,
			 schema_of(type ? type : "any"));
	}
	return shape;
}

json_object *openapi_schemas(void)
{
	json_object *schemas = json_new_object();

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		json_put(schemas, shapes[i].name, describe_shape(shapes[i].members));
	json_put(schemas, "Targets", schema_of("[Target"));
	return schemas;
}
