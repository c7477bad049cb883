#include "daemon/peer_client/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "common/peer_protocol.h"

#define MAX_CALLERS 1024

struct known_caller {
	char name[HOST_SIZE], instance[INSTANCE_SIZE];
	struct address_text address;
	uint64_t first_heard, last_heard;
};

bool caller_is_local(const struct caller *caller)
{
	return address_is_loopback(&caller->source) ||
	       address_equal(&caller->source, &caller->called);
}

void peer_names_init(struct peer_names *names, bool anonymous)
{
	*names = (struct peer_names){ 0 };
	if (!anonymous)
		snprintf(names->instance, sizeof(names->instance), "%016" PRIx64, random_u64());
}

void peer_names_free(struct peer_names *names)
{
	free(names->callers.item);
}

const char *peer_names_conflict(const struct peer_names *names)
{
	return clock_now() - names->conflict_seen < LEASE ? names->conflict.message : "";
}

/* Of several, one is shown for as long as it lasts, so that they do not take turns in the log. */
void peer_names_report(struct peer_names *names, const char *conflict)
{
	if (!*peer_names_conflict(names)) {
		error_format(&names->conflict, "%s", conflict);
		log_daemon(LOG_WARNING, "%s", names->conflict.message);
	} else if (strcmp(conflict, names->conflict.message) != 0) {
		return;
	}
	names->conflict_seen = clock_now();
}

static void forget_silent(struct peer_names *names, uint64_t now)
{
	for (size_t i = names->callers.count; i--;)
		if (now - names->callers.item[i].last_heard > LEASE)
			names->callers.item[i] = names->callers.item[--names->callers.count];
}

/* NULL if there are too many. */
static struct known_caller *remember(struct peer_names *names, const struct caller *caller)
{
	struct known_caller heard = { .address = address_format_unmapped(&caller->source) };

	heard.first_heard = heard.last_heard = clock_now();
	text_copy(heard.name, sizeof(heard.name), caller->name);
	text_copy(heard.instance, sizeof(heard.instance), caller->instance);
	forget_silent(names, heard.last_heard);
	list_for_each(known, &names->callers) {
		if (!strcmp(known->instance, heard.instance) && !strcmp(known->name, heard.name)) {
			known->last_heard = heard.last_heard;
			return known;
		}
	}
	if (names->callers.count == MAX_CALLERS)
		return NULL;
	return memcpy(list_append(&names->callers), &heard, sizeof(heard));
}

/* A daemon that has restarted is two instances too, but one after the other. */
static bool ran_together(const struct known_caller *a, const struct known_caller *b)
{
	return MIN(a->last_heard, b->last_heard) > MAX(a->first_heard, b->first_heard) + RENEWAL;
}

static bool describe_pair(const char *name, const char *one, const char *other,
			  struct error *conflict)
{
	bool in_order = strverscmp(one, other) < 0;

	error_format(
		conflict,
		"two daemons call themselves %s, at %s and %s: give each its own self in [fleet]",
		name, in_order ? one : other, in_order ? other : one);
	return true;
}

static bool find_duplicate_name(struct peer_names *names, const struct caller *caller,
				struct error *conflict)
{
	const struct known_caller *own = remember(names, caller);

	list_for_each(other, &names->callers)
		if (own && other != own && !strcasecmp(other->name, own->name) &&
		    ran_together(own, other))
			return describe_pair(own->name, own->address.text, other->address.text,
					     conflict);
	return false;
}

/* Several daemons on one host all have its name, unless they are told otherwise. */
static bool is_named_after_this_host(const struct caller *caller)
{
	char host[HOST_SIZE] = "";

	gethostname(host, sizeof(host) - 1);
	return caller_is_local(caller) && !strcmp(host, caller->name);
}

static bool is_among_hosts(const struct fleet_config *fleet, const char *name)
{
	return names_find(&fleet->hosts, name) < fleet->hosts.count ||
	       names_find(&fleet->guests, name) < fleet->guests.count;
}

/* A name that is not among the hosts may be an alias, or that of a host which only receives. */
static bool is_taken_for_another(const struct fleet_config *fleet, const struct caller *caller)
{
	return *caller->callee && strcasecmp(caller->callee, fleet->self) != 0 &&
	       is_among_hosts(fleet, caller->callee) && is_among_hosts(fleet, fleet->self);
}

static bool find_conflict(struct peer_names *names, const struct fleet_config *fleet,
			  const struct caller *caller, struct error *conflict)
{
	if (is_taken_for_another(fleet, caller)) {
		error_format(conflict,
			     "the daemon of %s, at %s, calls itself %s, which is another of the "
			     "hosts: correct its self in [fleet], or the address of %s",
			     caller->callee, address_format_unmapped(&caller->called).text,
			     fleet->self, caller->callee);
		return true;
	}
	if (!*caller->instance || !strcmp(caller->instance, names->instance) ||
	    is_named_after_this_host(caller))
		return false;
	if (!strcasecmp(caller->name, fleet->self))
		return describe_pair(fleet->self, address_format_unmapped(&caller->source).text,
				     address_format_unmapped(&caller->called).text, conflict);
	return find_duplicate_name(names, caller, conflict);
}

void peer_names_check(struct peer_names *names, const struct fleet_config *fleet,
		      struct caller *caller)
{
	if (find_conflict(names, fleet, caller, &caller->name_conflict))
		peer_names_report(names, caller->name_conflict.message);
}
