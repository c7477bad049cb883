#include "config/host_list.h"

#include <ctype.h>
#include <netdb.h>

#include "common/clock.h"
#include "common/encoding.h"
#include "common/list.h"

#define LARGEST_FILE (8 * MIB)

/* A list counts once it has stayed the same: longer if it is shorter, as a half-written one is. */
#define SETTLED (500 * MILLISECOND)
#define SETTLED_IF_SHORTER (4 * SECOND)

const char *host_origin_key(const struct host_origin *origin)
{
	return *origin->file ? "hosts_file" : "hosts_dns";
}

static bool is_address(const char *host)
{
	union address address;
	struct error ignored;

	return !address_parse(host, &address, NULL, &ignored);
}

/* MPI's host files have "slots=8" after a host. */
static void cut_options(char *line)
{
	char *option = strchr(line, '=');

	while (option && option > line && !strchr(" \t", *option))
		option--;
	if (option && option > line)
		*option = '\0';
}

/* Batch systems list a host once for each of its tasks. @seen has the names in lower case. */
static void add_once(struct names *hosts, const char *host, json_object *seen)
{
	auto_free char *key = must_strdup(host);

	for (char *letter = key; *letter; letter++)
		*letter = (char)tolower((uint8_t)*letter);
	if (!json_get(seen, key))
		names_add(hosts, host);
	json_put_bool(seen, key, true);
}

static int read_line(char *line, struct names *hosts, json_object *seen, struct error *error)
{
	auto_names struct names named = { 0 };

	line = text_trim(strsep(&line, "#"));
	cut_options(line);
	if (!line[strspn(line, ", \t")])
		return 0;
	if (hostlist_expand(line, &named, error) < 0)
		return -EINVAL;
	if (named.count > 1 && is_address(named.name[0]) && !is_address(named.name[1]) &&
	    !strchr(line, ','))
		return error_set(error, EINVAL,
				 "%s is followed by a name: give only one of the two",
				 named.name[0]);
	for (size_t i = 0; i < named.count; i++)
		add_once(hosts, named.name[i], seen);
	if (hosts->count > MAX_HOSTS)
		return error_set(error, E2BIG, "more than the limit of %d hosts", MAX_HOSTS);
	return 0;
}

static int read_file(const char *file, struct host_list *list, struct error *error)
{
	auto_json json_object *seen = json_new_object();
	auto_text struct text content = { 0 };
	unsigned int number = 1;

	if (file_read(file, LARGEST_FILE, &content, error) < 0)
		return -EIO;
	if (encoding_normalise(&content, error) < 0) {
		error_prefix(error, "%.200s: ", file);
		return -EINVAL;
	}
	for (char *rest = content.data; rest; number++) {
		size_t before = list->hosts.count;

		if (read_line(strsep(&rest, "\n"), &list->hosts, seen, error) < 0) {
			error_prefix(error, "%.200s:%u: ", file, number);
			return -EINVAL;
		}
		list->open_ended = list->hosts.count > before;
	}
	return list->hosts.count ? 0 : error_set(error, ENOENT, "%.200s lists no host", file);
}

static int compare_addresses(const void *first, const void *second)
{
	const union address *a = first, *b = second;

	if (a->any.sa_family != b->any.sa_family)
		return a->any.sa_family == AF_INET ? -1 : 1;
	return a->any.sa_family == AF_INET
		       ? memcmp(&a->v4.sin_addr, &b->v4.sin_addr, sizeof(a->v4.sin_addr))
		       : memcmp(&a->v6.sin6_addr, &b->v6.sin6_addr, sizeof(a->v6.sin6_addr));
}

/* A host with both kinds of address would count twice, so IPv6 is taken only if there is no IPv4.
 */
static int look_up(const char *name, struct names *hosts, struct error *error)
{
	LIST_OF(union address) all = { 0 };
	struct addrinfo *found;
	int code =
		getaddrinfo(name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

	if (code)
		return error_set(error, ENOENT, "cannot look up %s: %s", name, gai_strerror(code));
	for (const struct addrinfo *each = found; each; each = each->ai_next)
		memcpy(list_append(&all), each->ai_addr, MIN(each->ai_addrlen, sizeof(*all.item)));
	freeaddrinfo(found);
	if (!all.count)
		return error_set(error, ENOENT, "%s has no address", name);
	qsort(all.item, all.count, sizeof(*all.item), compare_addresses);
	list_for_each(address, &all)
		if (address->any.sa_family == all.item->any.sa_family &&
		    (address == all.item || compare_addresses(address - 1, address)))
			names_add(hosts, address_format(address).text);
	free(all.item);
	return 0;
}

int host_list_read(const struct host_origin *origin, struct host_list *list, struct error *error)
{
	return *origin->file ? read_file(origin->file, list, error)
			     : look_up(origin->name, &list->hosts, error);
}

static bool same_hosts(const struct names *a, const struct names *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (strcmp(a->name[i], b->name[i]) != 0)
			return false;
	return a->count == b->count;
}

/* Whether it is the start of @whole, and stops in a line that @whole would have ended. */
static bool is_cut_short(const struct host_list *list, const struct host_list *whole)
{
	size_t last = list->hosts.count - 1;

	if (!list->open_ended || whole->open_ended || last >= whole->hosts.count)
		return false;
	for (size_t i = 0; i < last; i++)
		if (strcmp(list->hosts.name[i], whole->hosts.name[i]) != 0)
			return false;
	return !strncmp(list->hosts.name[last], whole->hosts.name[last],
			strlen(list->hosts.name[last]));
}

static void replace(struct host_list *list, struct host_list *by)
{
	names_swap(&list->hosts, &by->hosts);
	names_free(&by->hosts);
	list->open_ended = by->open_ended;
}

bool host_lists_offer(struct host_lists *lists, struct host_list *list, uint64_t now,
		      struct error *error)
{
	const struct names *taken = &lists->taken.hosts;
	uint64_t wait = list->hosts.count < taken->count ? SETTLED_IF_SHORTER : SETTLED;

	if (same_hosts(&list->hosts, taken)) {
		names_free(&lists->offered.hosts);
		return false;
	}
	if (is_cut_short(list, &lists->taken)) {
		names_free(&lists->offered.hosts);
		error_format(error, "the file seems half written: no line break follows '%s'",
			     list->hosts.name[list->hosts.count - 1]);
		return false;
	}
	if (!same_hosts(&list->hosts, &lists->offered.hosts))
		lists->offered_since = now;
	replace(&lists->offered, list);
	if (taken->count && now < lists->offered_since + wait)
		return false;
	replace(&lists->taken, &lists->offered);
	return true;
}

void host_lists_note_failure(struct host_lists *lists)
{
	names_free(&lists->offered.hosts);
}

void host_lists_free(struct host_lists *lists)
{
	names_free(&lists->taken.hosts);
	names_free(&lists->offered.hosts);
}
