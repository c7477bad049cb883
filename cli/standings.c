#include "cli/standings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "report/cell_text.h"

#define WIDEST_MATRIX 32
#define MOST_LISTED 20

static json_object *describe_pairing(const struct tournament *tournament, size_t rail,
				     const struct pairing *pairing)
{
	json_object *entry = json_new_object();

	json_put_string(entry, "path", tournament->paths.name[rail]);
	json_put_string(entry, "from", tournament->group.members[pairing->from].name);
	json_put_string(entry, "to", tournament->group.members[pairing->to].name);
	if (!json_get(pairing->about, "error") &&
	    strcmp(json_get_string(pairing->about, "status"), "invalid") != 0)
		json_put_double(entry, "throughput_bps", pairing->rate);
	json_copy_all(entry, pairing->about);
	return entry;
}

static const char *device_of(const struct member *member, enum role role, const char *path)
{
	return or_empty(pairs_get(&member->devices[role], path));
}

/*
 * What its slow pairs have to say for themselves: the cause may be the host's, and not the
 * link's.
 */
static void put_clues(json_object *fault, const struct rail *rail, size_t host)
{
	auto_json json_object *seen = json_new_object();
	json_object *flags = json_put(fault, "flags", json_new_array());

	for (const struct pairing *each = rail->pairings; each < rail->pairings + rail->count;
	     each++) {
		json_object *its = json_get(each->about, "flags");

		if (!each->slow || (each->from != host && each->to != host))
			continue;
		json_copy(fault, each->about, "error");
		for (size_t i = 0; i < json_length(its); i++)
			json_put_bool(seen, json_scalar(json_at(its, i)), true);
	}
	json_for_each(seen, flag, any)
		if (any)
			json_append(flags, json_object_new_string(flag));
}

static json_object *describe_fault(const struct tournament *tournament, size_t rail,
				   const struct culprit *culprit)
{
	const struct member *member = &tournament->group.members[culprit->host];
	const char *path = tournament->paths.name[rail];
	const char *tx = device_of(member, ROLE_TX, path), *rx = device_of(member, ROLE_RX, path);
	json_object *fault = json_new_object();

	json_put_string(fault, "host", member->name);
	json_put_string(fault, "device", (isnan(culprit->sends) && *rx) || !*tx ? rx : tx);
	json_put_string(fault, "path", path);
	json_put_double(fault, "sends_bps", culprit->sends);
	json_put_double(fault, "receives_bps", culprit->receives);
	json_put_double(fault, "reference_bps", tournament->rails[rail].reference);
	put_clues(fault, &tournament->rails[rail], culprit->host);
	return fault;
}

/* A sum that lacks a part would pass for a slow host. */
static void add_rate(json_object *entry, const char *key, const struct pairing *pairing)
{
	if (json_get(pairing->about, "error"))
		json_put_bool(entry, "incomplete", true);
	else
		json_put_double(entry, key, fmax(json_get_double(entry, key), 0) + pairing->rate);
}

static void put_rates(json_object *rates, const struct tournament *tournament, size_t index)
{
	const struct rail *rail = &tournament->rails[index];

	for (size_t host = 0; host < tournament->group.count; host++) {
		json_object *entry;

		if (!member_is_present(&tournament->group.members[host]))
			continue;
		entry = json_append(rates, json_new_object());
		json_put_string(entry, "host", tournament->group.members[host].name);
		json_put_string(entry, "path", tournament->paths.name[index]);
		if (tournament->omission_count)
			json_put_bool(entry, "incomplete", true);
		for (const struct pairing *each = rail->pairings;
		     each < rail->pairings + rail->count; each++)
			if (each->from == host || each->to == host)
				add_rate(entry, each->from == host ? "sends_bps" : "receives_bps",
					 each);
	}
}

static void put_rail(json_object *standings, const struct tournament *tournament, size_t index,
		     bool together)
{
	const struct rail *rail = &tournament->rails[index];

	for (const struct pairing *each = rail->pairings; each < rail->pairings + rail->count;
	     each++) {
		json_object *entry = json_append(json_get(standings, "pairs"),
						 describe_pairing(tournament, index, each));

		if (!together)
			json_put_bool(entry, "slow", each->slow);
		if (together ? each->rate == 0 : each->slow && !each->explained)
			json_append(json_get(standings, "unexplained"), json_object_get(entry));
	}
	for (size_t i = 0; i < rail->culprit_count && !together; i++)
		json_append(json_get(standings, "faults"),
			    describe_fault(tournament, index, &rail->culprits[i]));
	if (together)
		put_rates(json_provide(standings, "rates", json_new_array), tournament, index);
}

/* Of a host that is absent, that alone is said. */
static void put_omissions(json_object *list, const struct tournament *tournament)
{
	const struct member *members = tournament->group.members;

	for (size_t i = 0; i < tournament->omission_count; i++) {
		const struct omission *omission = &tournament->omissions[i];
		const struct member *to = omission->to == SIZE_MAX ? NULL : &members[omission->to];
		json_object *entry;

		if (!member_is_present(&members[omission->from]) || (to && !member_is_present(to)))
			continue;
		entry = json_append(list, json_new_object());
		json_put_string(entry, "from", members[omission->from].name);
		json_put_string(entry, "to", to ? to->name : NULL);
		json_put_string(entry, "error", omission->reason.message);
	}
}

json_object *standings_of(const struct tournament *tournament, bool together)
{
	static const char *const lists[] = { "hosts",  "absent",      "omitted",
					     "faults", "unexplained", "pairs" };
	json_object *standings = json_new_object();

	json_put_u64(standings, "rounds", tournament->rounds);
	json_put_u64(standings, "retest_rounds", tournament->retest_rounds);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		json_put(standings, lists[i], json_new_array());
	for_each_member(member, &tournament->group) {
		json_object *absentee;

		json_append(json_get(standings, "hosts"), json_object_new_string(member->name));
		if (member_is_present(member))
			continue;
		absentee = json_append(json_get(standings, "absent"), json_new_object());
		json_put_string(absentee, "host", member->name);
		json_put_string(absentee, "error", member->excluded.message);
	}
	put_omissions(json_get(standings, "omitted"), tournament);
	for (size_t i = 0; i < tournament->paths.count; i++)
		put_rail(standings, tournament, i, together);
	return standings;
}

bool standings_are_clean(json_object *standings)
{
	return !json_length(json_get(standings, "absent")) &&
	       !json_length(json_get(standings, "omitted")) &&
	       !json_length(json_get(standings, "faults")) &&
	       !json_length(json_get(standings, "unexplained"));
}

static void add_entry(struct table *table, const struct pairing *pairing, double unit,
		      bool together)
{
	const char *status = pairing ? json_get_string(pairing->about, "status") : "";

	if (!pairing || !strcmp(status, "failed") || !strcmp(status, "invalid"))
		table_cell(table, "%s", status);
	else
		table_cell(table, "%s%s%.1f", pairing->slow && !together ? "*" : "",
			   !strcmp(status, "valid") ? "" : "?", pairing->rate / unit);
}

static void print_matrix(const struct tournament *tournament, size_t index, bool together)
{
	const struct rail *rail = &tournament->rails[index];
	const struct host_group *group = &tournament->group;
	bool giga = rail->reference >= 10e9;
	struct table table = { 0 };

	print_line("%s, in %s, from each row's host to each column's:",
		   tournament->paths.name[index], giga ? "Gbit/s" : "Mbit/s");
	table_column(&table, "FROM");
	for_each_member(member, group) {
		auto_text struct text heading = { 0 };

		text_addf(&heading, ">%s", member->name);
		table_column(&table, heading.data);
	}
	for (size_t from = 0; from < group->count; from++) {
		table_cell(&table, "%s", group->members[from].name);
		for (size_t to = 0; to < group->count; to++)
			add_entry(&table, rail_find(rail, from, to), giga ? 1e9 : 1e6, together);
	}
	table_print(&table);
	putchar('\n');
}

static void print_rates(json_object *rates)
{
	struct table table = { 0 };

	table_columns(&table, (const char *const[]){ "HOST", "PATH", ">SENDS", ">RECEIVES", "PAIRS",
						     NULL });
	for (size_t i = 0; i < json_length(rates); i++) {
		json_object *entry = json_at(rates, i);

		table_cell(&table, "%s", json_get_string(entry, "host"));
		table_cell(&table, "%s", json_get_string(entry, "path"));
		table_quantity(&table, json_get_double(entry, "sends_bps"), "bit/s");
		table_quantity(&table, json_get_double(entry, "receives_bps"), "bit/s");
		table_cell(&table, json_get_bool(entry, "incomplete") ? "some failed" : "all");
	}
	table_print(&table);
}

static struct quantity rate_in(json_object *object, const char *key)
{
	return units_approximate(json_get_double(object, key), "bit/s");
}

static void add_clues(struct text *line, json_object *owner)
{
	if (json_length(json_get(owner, "flags"))) {
		text_add(line, " Flags: ");
		join_strings(json_get(owner, "flags"), ", ", line);
		text_add(line, ".");
	}
	if (json_get(owner, "error"))
		text_addf(line, " A trial failed: %s", json_get_string(owner, "error"));
}

static void print_fault(json_object *fault)
{
	auto_text struct text line = { 0 };

	text_addf(&line, "At fault: %s%s%s. On %s it", json_get_string(fault, "host"),
		  json_get(fault, "device") ? ", device " : "", json_get_string(fault, "device"),
		  json_get_string(fault, "path"));
	if (json_get(fault, "sends_bps"))
		text_addf(&line, " sends %s%s", rate_in(fault, "sends_bps").text,
			  json_get(fault, "receives_bps") ? " and" : "");
	if (json_get(fault, "receives_bps"))
		text_addf(&line, " receives %s", rate_in(fault, "receives_bps").text);
	text_addf(&line, ", where others reach %s.", rate_in(fault, "reference_bps").text);
	add_clues(&line, fault);
	print_line("%s", line.data);
}

static void print_unexplained(json_object *pairs)
{
	for (size_t i = 0; i < MIN(json_length(pairs), MOST_LISTED); i++) {
		json_object *pair = json_at(pairs, i);
		auto_text struct text line = { 0 };

		text_addf(&line, "No one host explains %s from %s to %s: %s.",
			  json_get_string(pair, "path"), json_get_string(pair, "from"),
			  json_get_string(pair, "to"),
			  json_get(pair, "throughput_bps") ? rate_in(pair, "throughput_bps").text
							   : json_get_string(pair, "status"));
		add_clues(&line, pair);
		print_line("%s", line.data);
	}
	if (json_length(pairs) > MOST_LISTED)
		print_line("--json lists %zu more.", json_length(pairs) - MOST_LISTED);
}

static void print_omitted(json_object *pairs)
{
	for (size_t i = 0; i < MIN(json_length(pairs), MOST_LISTED); i++) {
		json_object *pair = json_at(pairs, i);

		print_line("Not measured: from %s%s%s: %s", json_get_string(pair, "from"),
			   json_get(pair, "to") ? " to " : "", json_get_string(pair, "to"),
			   json_get_string(pair, "error"));
	}
	if (json_length(pairs) > MOST_LISTED)
		print_line("--json lists %zu more.", json_length(pairs) - MOST_LISTED);
}

void standings_print(const struct tournament *tournament, json_object *standings)
{
	json_object *absent = json_get(standings, "absent"),
		    *faults = json_get(standings, "faults");
	json_object *rates = json_get(standings, "rates");

	for (size_t i = 0; i < tournament->paths.count && tournament->group.count <= WIDEST_MATRIX;
	     i++)
		print_matrix(tournament, i, rates);
	if (tournament->group.count > WIDEST_MATRIX)
		print_line("The matrix is too wide to print; --json lists every pair.");
	else
		print_line("%s? marks a result with flags, which --json lists.",
			   rates ? "" : "* marks a slow pair, and ");
	if (rates)
		print_rates(rates);
	else
		print_line("Hosts: %zu. Rounds: %zu, and %zu of retests.",
			   tournament_count_present(tournament), tournament->rounds,
			   tournament->retest_rounds);
	for (size_t i = 0; i < json_length(absent); i++)
		print_line("Not measured: %s: %s", json_get_string(json_at(absent, i), "host"),
			   json_get_string(json_at(absent, i), "error"));
	print_omitted(json_get(standings, "omitted"));
	for (size_t i = 0; i < json_length(faults); i++)
		print_fault(json_at(faults, i));
	print_unexplained(json_get(standings, "unexplained"));
	if (rates && json_length(json_get(standings, "unexplained")))
		print_line(
			"One pair that fails ends the trial of its sender. Without --all-at-once, "
			"pairs names the host at fault.");
	else if (!rates && tournament->paths.count && !json_length(faults) &&
		 !json_length(json_get(standings, "unexplained")))
		print_line("No pair is slow.");
}
