/* The receiving ends that run here for peers: who gets one, and for how long. */
#pragma once

#include "daemon/locks/lock.h"
#include "daemon/peer_server/consent.h"
#include "daemon/peer_server/loan.h"

#define MAX_LOANS 256

struct contract {
	struct lender *lender;
	char id[NAME_SIZE], borrower[HOST_SIZE];
	char party[NAME_SIZE];      /* of its trial; empty for a warm run */
	struct path_config section; /* as it was when the loan was made */
	enum rest rest;             /* the host's when the end was taken away */
	struct error name_conflict; /* as of its last request */
	struct loan loan;
	struct timer lease;
	TAILQ_ENTRY(contract) link;
};

struct lender {
	/* Set by the owner. */
	struct cores *cores;
	struct monitor *monitor;
	const struct lock *lock;
	void (*changed)(struct lender *lender);            /* it may have fallen quiet */
	void (*answered)(void *context, const void *loan); /* optional: a step is over */
	void *context;

	enum rest rest;
	size_t count;
	TAILQ_HEAD(, contract) contracts;
};

/*
 * Renews the lease, and begins the step that @request may name; the first makes the contract.
 * *@awaited becomes the loan if a step is in progress, and else NULL.
 */
int lender_take(struct lender *lender, const char *id, const struct caller *caller,
		json_object *request, const void **awaited, struct error *error);

/* What there is to tell the borrower now. */
json_object *lender_news(struct lender *lender, const char *id);
void lender_give_back(struct lender *lender, const char *id);

/* Whenever @rest, the lock or the configuration has changed: ends what may not go on. */
void lender_review(struct lender *lender);

/* Ends all warm runs, without waiting for their senders. */
void lender_cut_off(struct lender *lender);
bool lender_is_quiet(const struct lender *lender);
void lender_free(struct lender *lender);
