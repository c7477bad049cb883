#include "daemon/peer_server/lender.h"

#include <string.h>

#include "common/dpdk.h"
#include "common/log.h"

/* A sender that has exceeded its rate by this much is not paced at all. */
#define EXCESS 1.5
#define EXCESS_BYTES (1 * MIB)

static struct contract *find(const struct lender *lender, const char *id)
{
	struct contract *contract;

	TAILQ_FOREACH(contract, &lender->contracts, link)
		if (!strcmp(contract->id, id))
			break;
	return contract;
}

static void on_answered(struct loan *loan)
{
	struct lender *lender = container_of(loan, struct contract, loan)->lender;

	if (lender->answered)
		lender->answered(lender->context, loan);
	if (!loan->running)
		lender->changed(lender);
}

static void evict(struct contract *contract, const char *cause)
{
	contract->rest = MAX(contract->rest, contract->lender->rest);
	loan_end(&contract->loan, cause);
	on_answered(&contract->loan);
}

static void dissolve(struct contract *contract)
{
	evict(contract, "given back");
	contract->lender->count--;
	TAILQ_REMOVE(&contract->lender->contracts, contract, link);
	timer_cancel(&contract->lease);
	free(contract);
}

static void on_expiry(struct timer *timer)
{
	struct contract *contract = container_of(timer, struct contract, lease);

	if (!*contract->loan.fault.message)
		log_path(LOG_NOTICE, contract->section.name, NULL,
			 "%s has fallen silent, so its end here is closed", contract->borrower);
	dissolve(contract);
}

static bool has_worker(const struct contract *contract)
{
	return !*contract->loan.fault.message;
}

static const char *reason_to_rest(const struct lender *lender)
{
	return lender->rest == REST_PAUSE ? "the host is paused" : "a sweep has the host";
}

/* One that is idle has no need of it: its sender rests, and will ask again. */
static int take_device(struct lender *lender, const struct path_config *lent, struct error *error)
{
	const char *device = lent->end[ROLE_RX].device;
	struct contract *other;

	if (lent->transport != TRANSPORT_DPDK || !dpdk_is_pci(device))
		return 0;
	if (!*lent->peer && lent->warm)
		return error_set(error, EBUSY, "%s serves its own [path %s]", device, lent->name);
	TAILQ_FOREACH(other, &lender->contracts, link) {
		if (!has_worker(other) || strcmp(other->section.name, lent->name) != 0)
			continue;
		if (other->loan.running)
			return error_set(error, EBUSY,
					 "%s serves %s, and a PCI device serves one end", device,
					 other->borrower);
		evict(other, "another sender needs the device");
	}
	return 0;
}

static bool port_is_lent(const struct lender *lender, const struct path_config *lent)
{
	const struct contract *other;

	TAILQ_FOREACH(other, &lender->contracts, link)
		if (has_worker(other) && other->loan.config.rx_port == lent->rx_port &&
		    !strcmp(other->section.name, lent->name))
			return true;
	return false;
}

static struct contract *draw_up(struct lender *lender, const char *id, const struct caller *caller,
				json_object *request, struct error *error)
{
	const struct config *config = lender->cores->config;
	struct contract *contract;
	struct path_config lent;

	lender_give_back(lender, json_get_string(request, "replaces"));
	if (lender->count == MAX_LOANS) {
		error_format(error, "the limit of %d lent ends is reached", MAX_LOANS);
		return NULL;
	}
	if (consent_to_path(config, caller, request, &lent, error) < 0 ||
	    take_device(lender, &lent, error) < 0)
		return NULL;
	while (lent.rx_port && lent.rx_port < UINT16_MAX && port_is_lent(lender, &lent))
		lent.rx_port++;
	contract = must_calloc(1, sizeof(*contract));
	contract->lender = lender;
	text_copy(contract->id, sizeof(contract->id), id);
	text_copy_printable(contract->borrower, sizeof(contract->borrower), caller->name);
	contract->section = *config_find_path(config, lent.name);
	contract->loan = (struct loan){ .monitor = lender->monitor,
					.answered = on_answered,
					.config = lent };
	loan_init(&contract->loan, lender->cores);
	TAILQ_INSERT_TAIL(&lender->contracts, contract, link);
	lender->count++;
	return contract;
}

/* A run at full rate counts as more than any limit. */
static uint64_t rate_lent(const struct lender *lender, const struct contract *except)
{
	const struct contract *contract;
	uint64_t total = 0;

	TAILQ_FOREACH(contract, &lender->contracts, link) {
		uint64_t rate = contract->loan.runner.settings.rate;

		if (contract != except && contract->loan.running)
			total += rate == RATE_MAX ? setting_find("rate")->max : rate;
	}
	return total;
}

static int begin_run(struct contract *contract, json_object *request, struct error *error)
{
	struct lender *lender = contract->lender;
	struct settings settings;

	if (contract->loan.running)
		return error_set(error, EPROTO, "'locate' came out of turn");
	if (consent_to_run(lender->cores->config, &contract->loan.config, request,
			   rate_lent(lender, contract), &settings, error) < 0)
		return -EACCES;
	text_copy(contract->party, sizeof(contract->party), json_get_string(request, "party"));
	loan_begin(&contract->loan, &settings, request);
	return 0;
}

static bool exceeds_its_rate(const struct loan *loan)
{
	const struct settings *settings = &loan->runner.settings;
	double allowed =
		EXCESS * (double)settings->rate / 8 * clock_seconds(clock_now() - loan->began) +
		(double)(EXCESS_BYTES + 2 * settings->size * settings->streams);
	struct tally received = { 0 };

	end_add_tally(runner_end(&loan->runner, ROLE_RX), &received);
	return loan->running && (double)received.count[COUNT_BYTES] > allowed;
}

static bool is_welcome(const struct lender *lender, json_object *request)
{
	return json_get(request, "party")
		       ? lock_admits(lender->lock, json_get_string(request, "party"))
		       : !lender->rest;
}

static int proceed(struct contract *contract, json_object *request, struct error *error)
{
	enum op op = protocol_op(request);

	if (contract->lender->cores->config->fleet.max_rate && exceeds_its_rate(&contract->loan))
		return error_set(error, ERANGE,
				 "the sender does not keep to the rate that it asked for");
	if (!json_get(request, "op") || !has_worker(contract))
		return 0;
	if (op == OP_LOCATE && begin_run(contract, request, error) < 0)
		return -EACCES;
	return loan_step(&contract->loan, op, request, error);
}

int lender_take(struct lender *lender, const char *id, const struct caller *caller,
		json_object *request, const void **awaited, struct error *error)
{
	struct contract *contract = find(lender, id);
	bool begins = protocol_op(request) == OP_LOCATE;

	*awaited = NULL;
	if (begins && !is_welcome(lender, request)) {
		lender_give_back(lender, id);
		return 0;
	}
	if (!contract && !begins)
		return 0;
	contract = contract ? contract : draw_up(lender, id, caller, request, error);
	if (!contract)
		return -EPERM;
	timer_set(&contract->lease, LEASE, on_expiry);
	contract->name_conflict = caller->name_conflict;
	if (proceed(contract, request, error) < 0) {
		dissolve(contract);
		return -EPERM;
	}
	*awaited = contract->loan.step != OP_COUNT ? &contract->loan : NULL;
	return 0;
}

json_object *lender_news(struct lender *lender, const char *id)
{
	struct contract *contract = find(lender, id);
	json_object *news = json_new_object();

	/* A pause may be over by the time that the borrower hears what it ended. */
	json_put_string(news, "rest",
			rest_name(MAX(lender->rest, contract ? contract->rest : REST_NONE)));
	json_put_string(news, "name_conflict", contract ? contract->name_conflict.message : NULL);
	if (contract)
		loan_report(&contract->loan, news);
	else
		json_put_string(news, "fault",
				lender->rest ? reason_to_rest(lender)
					     : "its daemon has restarted, or heard nothing from "
					       "here for too long");
	return news;
}

void lender_give_back(struct lender *lender, const char *id)
{
	struct contract *contract = find(lender, id);

	if (contract)
		dissolve(contract);
}

static const char *objection_to(const struct contract *contract)
{
	const struct lender *lender = contract->lender;
	const struct config *config = lender->cores->config;
	const struct path_config *section = config_find_path(config, contract->section.name);
	const struct loan *loan = &contract->loan;
	struct error ignored;

	if (!section || !consent_is_unchanged(&contract->section, section) ||
	    consent_to_caller(config, contract->borrower, &ignored) < 0 ||
	    (loan->running && config->fleet.max_rate &&
	     rate_lent(lender, NULL) > config->fleet.max_rate))
		return "a reload changed what it lends";
	if (*contract->party && lock_admits(lender->lock, contract->party))
		return NULL;
	if (lender->rest == REST_PAUSE && (*contract->party || !loan->running))
		return reason_to_rest(lender);
	return *contract->party && loan->running ? "the sweep has lost its lock on the host" : NULL;
}

void lender_review(struct lender *lender)
{
	struct contract *contract;

	TAILQ_FOREACH(contract, &lender->contracts, link) {
		const char *objection = has_worker(contract) ? objection_to(contract) : NULL;

		if (objection)
			evict(contract, objection);
	}
}

void lender_cut_off(struct lender *lender)
{
	struct contract *contract;

	TAILQ_FOREACH(contract, &lender->contracts, link)
		if (!*contract->party)
			evict(contract, reason_to_rest(lender));
}

/* Under a pause even a worker that is idle must go, since it may hold a GPU. */
bool lender_is_quiet(const struct lender *lender)
{
	const struct contract *contract;

	TAILQ_FOREACH(contract, &lender->contracts, link)
		if (!*contract->party &&
		    (lender->rest == REST_PAUSE ? has_worker(contract) : contract->loan.running))
			return false;
	return true;
}

void lender_free(struct lender *lender)
{
	struct contract *next;

	for (struct contract *contract = TAILQ_FIRST(&lender->contracts); contract;
	     contract = next) {
		next = TAILQ_NEXT(contract, link);
		dissolve(contract);
	}
}
