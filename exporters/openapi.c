#include "exporters/openapi.h"

#include <ctype.h>
#include <string.h>

#include "daemon/sweeps/live_sweep.h"
#include "exporters/api.h"
#include "host/ports/wire.h"
#include "plan/request.h"
#include "results/flags.h"

static const struct {
	const char *name, *help;
} parameters[] = {
	{ "limit", "the most entries to give" },
	{ "before", "the id of an entry; only older ones are given" },
	{ "name", "the name of the sweeps to list, or of the import" },
	{ "label", "NAME=VALUE; may be given several times" },
	{ "tolerance", "how much worse is a regression, even in a single sample" },
	{ "baseline", "the id of the sweep to compare with" },
	{ "wait",
	  "a time, such as 30s; the answer comes as soon as the sweep ends, or after that" },
	{ "format", "json, csv, markdown or junit" },
	{ "cells", "no: only what a list shows" },
	{ "request", "yes: with cells=no, also the sweep's request" },
	{ "path", "the name of a path" },
	{ "peer", "the host of its receiving end" },
	{ "device", "the name of a port" },
	{ "netns", "the network namespace of that port" },
	{ "cpu", "the number of a pinned core" },
	{ "since", "a time in ISO 8601, or an age such as 2h" },
	{ "until", "a time in ISO 8601, or an age such as 2h" },
	{ "map", "yes: with the fabric as the routes show it" },
	{ "host", "one of the hosts; by default this one" },
	{ "points", "the most steps to give" },
	{ "cell", "a cell's name, such as size=64K streams=2" },
	{ "measure",
	  "throughput_bps, lossfree_bps, latency_seconds, loss_ratio or rtt_p50_seconds" },
};

static json_object *add_object(json_object *parent, const char *key)
{
	return json_provide(parent, key, json_new_object);
}

static void add_parameter(json_object *list, const char *name, const char *help, bool in_path)
{
	json_object *parameter = json_append(list, json_new_object());

	json_put_string(parameter, "name", name);
	json_put_string(parameter, "in", in_path ? "path" : "query");
	json_put_bool(parameter, "required", in_path);
	json_put_string(parameter, "description", help);
	json_put_string(add_object(parameter, "schema"), "type", "string");
}

static json_object *parameters_of(const struct route *route)
{
	auto_free char *names = must_strdup(route->parameters ? route->parameters : "");
	json_object *list = json_new_array();

	if (strchr(route->pattern, '*'))
		add_parameter(list, "id",
			      route->schema ? "the id of a sweep, or of a lease" : "its name",
			      true);
	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, " ");

		for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
			if (!strcmp(name, parameters[i].name))
				add_parameter(list, name, parameters[i].help, false);
		for (size_t i = 0; i < SETTING_COUNT && !strcmp(name, ANY_SETTING); i++)
			add_parameter(list, setting_table[i].name, setting_table[i].help, false);
	}
	return list;
}

/* A NULL @schema is text. */
static void add_content(json_object *owner, const char *type, const char *schema)
{
	auto_text struct text reference = { 0 };

	text_addf(&reference, SCHEMAS "%s", schema ? schema : "");
	json_put_string(add_object(add_object(add_object(owner, "content"), type), "schema"),
			schema ? "$ref" : "type", schema ? reference.data : "string");
}

static json_object *add_response(json_object *operation, const char *status, const char *help,
				 const char *schema)
{
	json_object *response = add_object(add_object(operation, "responses"), status);

	json_put_string(response, "description", help);
	add_content(response, schema ? "application/json" : "text/*", schema);
	return response;
}

static void describe_post(json_object *operation, const struct route *route)
{
	bool sweeps = !strcmp(route->schema, "Sweep"), pauses = !strcmp(route->schema, "Pauses");

	if (!strcmp(route->pattern, IMPORTS_ROUTE)) {
		add_content(add_object(operation, "requestBody"), "*/*", NULL);
		json_object_object_del(json_get(operation, "responses"), "200");
		add_response(operation, "201", "Stored; Location names it", route->schema);
		return;
	}
	add_content(add_object(operation, "requestBody"), "application/json",
		    sweeps ? "Request" : (pauses ? "PauseRequest" : "Object"));
	if (sweeps)
		add_response(operation, "202", "Not over yet; Location names it", route->schema);
}

static void describe_route(json_object *paths, const struct route *route)
{
	const char *id = strchr(route->pattern, '*');
	auto_text struct text path = { 0 }, method = { 0 };
	json_object *operation, *success;

	text_add_bytes(&path, route->pattern, strcspn(route->pattern, "*"));
	if (id)
		text_addf(&path, "{id}%s", id + 1);
	for (const char *letter = route->method; *letter; letter++)
		text_addf(&method, "%c", tolower(*letter));
	operation = add_object(add_object(paths, path.data), text_string(&method));
	json_put_string(operation, "summary", route->summary);
	json_put(operation, "parameters", parameters_of(route));
	success = add_response(operation, "200", "Done", route->schema);
	if (route->parameters && strstr(route->parameters, "format ")) {
		add_content(success, "text/csv", NULL);
		add_content(success, "text/markdown", NULL);
		add_content(success, "application/xml", NULL);
	}
	if (!strcmp(route->method, "POST"))
		describe_post(operation, route);
	if (strcmp(route->method, "GET") != 0)
		json_put(operation, "security", json_from_own("[{\"token\": []}]"));
	add_response(operation, "default", "Refused", route->schema ? "Error" : NULL);
}

static void add_field(json_object *properties, const char *name, unsigned int types,
		      const char *help)
{
	static const char *const names[] = { "string", "number", "boolean", "array", "object" };
	json_object *field = add_object(properties, name),
		    *list = json_put(field, "type", json_new_array());

	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (types & 1U << bit)
			json_append(list, json_object_new_string(names[bit]));
	json_put_string(field, "description", help);
}

static void describe_request(json_object *schemas)
{
	json_object *request = add_object(schemas, "Request"), *properties;

	json_put_string(request, "type", "object");
	properties = add_object(request, "properties");
	for (const struct request_field *field = request_fields; field->name; field++)
		add_field(properties, field->name, field->types, field->help);
	for (size_t i = 0; i < SETTING_COUNT; i++)
		add_field(properties, setting_table[i].name,
			  TAKES_STRING | TAKES_NUMBER | TAKES_BOOLEAN | TAKES_ARRAY,
			  setting_table[i].help);
}

static json_object *add_choice(json_object *schemas, const char *name, const char *const *words,
			       size_t count)
{
	json_object *list = json_put(add_object(schemas, name), "enum", json_new_array());

	for (size_t i = 0; i < count; i++)
		json_append(list, json_object_new_string(words[i]));
	return list;
}

json_object *openapi_describe(const struct route *routes, size_t count)
{
	json_object *document = json_new_object(), *schemas, *flags;

	json_put_string(document, "openapi", "3.1.0");
	json_put_string(add_object(document, "info"), "title", "Warmwire");
	json_put_string(add_object(document, "info"), "version", VERSION);
	for (size_t i = 0; i < count; i++)
		describe_route(add_object(document, "paths"), &routes[i]);
	schemas = json_put(add_object(document, "components"), "schemas", openapi_schemas());
	json_put(add_object(document, "components"), "securitySchemes",
		 json_from_own("{\"token\": {\"type\": \"http\", \"scheme\": \"bearer\"}}"));
	describe_request(schemas);
	add_choice(schemas, "State", sweep_state_names, SWEEP_STATE_COUNT);
	add_choice(schemas, "Validity", status_names, STATUS_COUNT);
	add_choice(schemas, "Verdict", verdict_names, VERDICT_COUNT);
	add_choice(schemas, "Wire", wire_names, WIRE_COUNT);
	flags = add_choice(schemas, "Flag", NULL, 0);
	for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
		json_append(flags, json_object_new_string(flag_table[flag].name));
		json_put_string(add_object(json_get(schemas, "Flag"), "x-meanings"),
				flag_table[flag].name, flag_table[flag].meaning);
	}
	return document;
}
