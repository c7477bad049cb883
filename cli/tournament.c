#include "cli/tournament.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "common/clock.h"
#include "report/cell_text.h"

/* With these, a suspect has the two witnesses that blame needs, and a sound host is cleared. */
#define SOUND_PARTNERS 2

struct match {
	size_t host[2];
};

/* Starts zeroed. */
struct fixtures {
	size_t count;
	struct match *match;
};

static void fixtures_add(struct fixtures *fixtures, size_t a, size_t b)
{
	fixtures->match = array_grow(fixtures->match, fixtures->count, sizeof(struct match));
	fixtures->match[fixtures->count++] = (struct match){ { MIN(a, b), MAX(a, b) } };
}

static struct rail *rail_named(struct tournament *tournament, const char *path)
{
	size_t index = names_find(&tournament->paths, path);

	if (index == tournament->paths.count) {
		tournament->rails = array_grow(tournament->rails, index, sizeof(struct rail));
		tournament->rails[index] = (struct rail){ 0 };
		names_addf(&tournament->paths, "%s", path);
	}
	return &tournament->rails[index];
}

static void note_devices(struct member *from, struct member *to, json_object *cell)
{
	json_object *ports = json_get(json_at(json_get(cell, "trials"), 0), "ports");

	for (size_t i = 0; i < json_length(ports); i++) {
		bool tx = !strcmp(json_get_string(json_at(ports, i), "role"), "tx");

		member_set_device(tx ? from : to, tx ? ROLE_TX : ROLE_RX,
				  json_get_string(cell, "path"),
				  json_get_string(json_at(ports, i), "device"));
	}
}

static void omit(struct tournament *tournament, size_t from, size_t to, const char *reason)
{
	struct omission *omission = tournament->omissions;

	for (size_t i = 0; i < tournament->omission_count; i++)
		if (omission[i].from == from && omission[i].to == to)
			return;
	tournament->omissions = array_grow(omission, tournament->omission_count, sizeof(*omission));
	omission = &tournament->omissions[tournament->omission_count++];
	*omission = (struct omission){ .from = from, .to = to };
	error_format(&omission->reason, "%s", reason);
}

static void take_cell(struct tournament *tournament, size_t from, size_t to, json_object *cell)
{
	static const char *const evidence[] = { "status", "flags", "wire", "error" };
	struct member *members = tournament->group.members;
	struct pairing pairing = {
		from,  to,   cell_measure(cell, "throughput_bps", "value"), json_new_object(),
		false, false
	};

	if (isnan(pairing.rate) || !strcmp(json_get_string(cell, "status"), "invalid"))
		pairing.rate = 0;
	json_put_string(pairing.about, "sweep", json_get_string(members[from].answer, "id"));
	for (size_t i = 0; i < ARRAY_SIZE(evidence); i++)
		json_copy(pairing.about, cell, evidence[i]);
	note_devices(&members[from], &members[to], cell);
	rail_add(rail_named(tournament, json_get_string(cell, "path")), pairing);
}

/* @to is the receiver of all its cells, or SIZE_MAX if each cell must say. */
static void take_sweep(struct tournament *tournament, size_t from, size_t to)
{
	struct host_group *group = &tournament->group;
	struct member *sender = &group->members[from];
	json_object *cells = json_get(sender->answer, "cells");

	if (sender->answer && strcmp(json_get_string(sender->answer, "state"), "done") != 0 &&
	    strcmp(json_get_string(sender->answer, "state"), "failed") != 0) {
		error_format(&sender->excluded, "its sweep was %s%s%s",
			     json_get_string(sender->answer, "state"),
			     json_get(sender->answer, "error") ? ": " : "",
			     json_get_string(sender->answer, "error"));
		return;
	}
	if (*sender->refusal.message)
		omit(tournament, from, to, sender->refusal.message);
	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *trial = json_at(json_get(json_at(cells, i), "trials"), 0);
		size_t peer = to == SIZE_MAX ? 0 : to;

		while (to == SIZE_MAX && peer < group->count &&
		       strcasecmp(group->members[peer].name,
				  json_get_string(json_at(cells, i), "peer")) != 0)
			peer++;
		if (json_get_bool(trial, "declined"))
			omit(tournament, from, to, json_get_string(trial, "error"));
		else if (peer < group->count)
			take_cell(tournament, from, peer, json_at(cells, i));
	}
}

static json_object *request_to(const struct tournament *tournament, json_object *peer)
{
	json_object *request = json_new_object();

	json_copy_all(request, tournament->request);
	json_put(request, "peer", peer);
	return request;
}

/* One way, and then the other: a fault may be in only one direction. */
static void play_round(struct tournament *tournament, const struct fixtures *round)
{
	struct member *members = tournament->group.members;

	for (int turn = 0; turn < 2; turn++) {
		for (const struct match *match = round->match; match < round->match + round->count;
		     match++) {
			const struct member *receiver = &members[match->host[!turn]];

			if (member_is_present(receiver))
				members[match->host[turn]].request = request_to(
					tournament, json_object_new_string(receiver->name));
		}
		host_group_sweep(&tournament->group);
		for (const struct match *match = round->match; match < round->match + round->count;
		     match++)
			take_sweep(tournament, match->host[turn], match->host[!turn]);
	}
}

static void show_progress(const char *what, size_t done, size_t total)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, done < total ? "\r\033[K%s %zu of %zu" : "\r\033[K", what, done + 1,
			total);
}

/* A host that died on the way must not make its partners look bad. */
static void judge(struct tournament *tournament)
{
	struct host_group *group = &tournament->group;

	host_group_read_status(group, json_get_string(tournament->request, "holder"));
	for (size_t i = 0; i < tournament->paths.count; i++) {
		for (size_t host = 0; host < group->count; host++)
			if (!member_is_present(&group->members[host]))
				rail_drop_host(&tournament->rails[i], host);
		rail_judge(&tournament->rails[i], group->count, tournament->tolerance);
	}
}

/* Marks the hosts of slow pairings, and adds the matches that no host's fault explains. */
static void find_suspects(const struct tournament *tournament, bool *suspect,
			  struct fixtures *retests)
{
	for (const struct rail *rail = tournament->rails;
	     rail < tournament->rails + tournament->paths.count; rail++) {
		for (const struct pairing *each = rail->pairings;
		     each < rail->pairings + rail->count; each++) {
			suspect[each->from] |= each->slow;
			suspect[each->to] |= each->slow;
			if (each->slow && !each->explained && !isnan(rail->reference))
				fixtures_add(retests, each->from, each->to);
		}
	}
}

static bool have_met(const struct tournament *tournament, size_t a, size_t b)
{
	return tournament->rails && rail_find(tournament->rails, a, b);
}

/* The partners go round, so that the retests need few rounds. Sound ones are tried first. */
static void add_partners(const struct tournament *tournament, const bool *suspect,
			 struct fixtures *retests)
{
	const struct host_group *group = &tournament->group;
	size_t next = 0;

	for (size_t host = 0; host < group->count; host++) {
		size_t wanted = suspect[host] ? SOUND_PARTNERS : 0;

		for (size_t tried = 0; wanted && tried < 2 * group->count; tried++) {
			size_t partner = next++ % group->count;

			if (partner == host || !member_is_present(&group->members[partner]) ||
			    suspect[partner] != (tried >= group->count) ||
			    have_met(tournament, host, partner))
				continue;
			fixtures_add(retests, host, partner);
			wanted--;
		}
	}
}

/*
 * Moves to @round as many matches as have no host in common. Those that come twice are played
 * once.
 */
static void draw_round(struct fixtures *waiting, struct fixtures *round, size_t hosts)
{
	auto_free size_t *meets = must_calloc(hosts, sizeof(size_t));
	size_t kept = 0;

	for (const struct match *match = waiting->match; match < waiting->match + waiting->count;
	     match++) {
		size_t a = match->host[0], b = match->host[1];

		if (!meets[a] && !meets[b]) {
			meets[a] = b + 1;
			meets[b] = a + 1;
			fixtures_add(round, a, b);
		} else if (meets[a] != b + 1) {
			waiting->match[kept++] = *match;
		}
	}
	waiting->count = kept;
}

/* Frees @waiting. */
static void play_out(struct tournament *tournament, struct fixtures *waiting)
{
	size_t total = waiting->count;

	for (; waiting->count && !interrupted(); tournament->retest_rounds++) {
		struct fixtures round = { 0 };

		show_progress("Retest", total - waiting->count, total);
		draw_round(waiting, &round, tournament->group.count);
		play_round(tournament, &round);
		free(round.match);
	}
	free(waiting->match);
	if (total)
		judge(tournament);
}

/* A host may have sat out the only round, or have lost its only partner. */
static void catch_up(struct tournament *tournament)
{
	auto_free bool *unmeasured = must_calloc(tournament->group.count, sizeof(bool));
	const struct rail *rail = tournament->rails;
	struct fixtures waiting = { 0 };

	for (size_t host = 0; rail && host < tournament->group.count; host++)
		unmeasured[host] = member_is_present(&tournament->group.members[host]);
	for (size_t i = 0; rail && i < rail->count; i++)
		unmeasured[rail->pairings[i].from] = unmeasured[rail->pairings[i].to] = false;
	add_partners(tournament, unmeasured, &waiting);
	play_out(tournament, &waiting);
}

static void retest(struct tournament *tournament)
{
	auto_free bool *suspect = must_calloc(tournament->group.count, sizeof(bool));
	struct fixtures waiting = { 0 };

	find_suspects(tournament, suspect, &waiting);
	add_partners(tournament, suspect, &waiting);
	play_out(tournament, &waiting);
}

void tournament_play(struct tournament *tournament, size_t rounds)
{
	auto_free size_t *present = must_calloc(tournament->group.count, sizeof(size_t));
	size_t count = 0;

	for (size_t host = 0; host < tournament->group.count; host++)
		if (member_is_present(&tournament->group.members[host]))
			present[count++] = host;
	rounds = MIN(rounds, rounds_for(count));
	for (; tournament->rounds < rounds && tournament_count_present(tournament) > 1 &&
	       !interrupted();
	     tournament->rounds++) {
		struct fixtures round = { 0 };

		show_progress("Round", tournament->rounds, rounds);
		for (size_t i = 0; i < count; i++)
			if (round_partner(count, tournament->rounds, i) > i)
				fixtures_add(&round, present[i],
					     present[round_partner(count, tournament->rounds, i)]);
		play_round(tournament, &round);
		free(round.match);
	}
	judge(tournament);
	catch_up(tournament);
	retest(tournament);
	show_progress("", 0, 0);
}

void tournament_melee(struct tournament *tournament, uint64_t start_in)
{
	auto_json json_object *peers = json_new_array();
	struct host_group *group = &tournament->group;
	char party[32];

	snprintf(party, sizeof(party), "pairs-%016" PRIx64, random_u64());
	json_put_string(tournament->request, "party", party);
	json_put_string(tournament->request, "start_in", units_format(UNIT_TIME, start_in).text);
	json_put_bool(tournament->request, "together", true);
	for_each_member(member, group)
		if (member_is_present(member))
			json_append(peers, json_object_new_string(member->name));
	for_each_member(member, group)
		member->request = request_to(tournament, json_object_get(peers));
	host_group_sweep(group);
	for (size_t host = 0; host < group->count; host++)
		take_sweep(tournament, host, SIZE_MAX);
	tournament->rounds = 1;
	judge(tournament);
}

size_t tournament_count_present(const struct tournament *tournament)
{
	size_t count = 0;

	for_each_member(member, &tournament->group)
		count += member_is_present(member);
	return count;
}

void tournament_free(struct tournament *tournament)
{
	for (size_t i = 0; i < tournament->paths.count; i++)
		rail_free(&tournament->rails[i]);
	free(tournament->rails);
	free(tournament->omissions);
	names_free(&tournament->paths);
	json_unref(&tournament->request);
	host_group_free(&tournament->group);
}
