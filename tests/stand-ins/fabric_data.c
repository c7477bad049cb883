/* The stand-in's rules for posting and polling, and its disorder. See fabric.h. */
#include <stdio.h>
#include <string.h>

#include "tests/stand-ins/fabric.h"

#define REFUSE_EVERY 7
#define HOLD_EVERY 5
#define CONTEXT_MARK 0xa5
#define TAG_BITS 40

static struct fi_ops_tagged *real_tagged;
static struct fi_ops_rma *real_rma;
static struct fi_ops_cq *real_queue;
static uint64_t fail_after;
static bool by_offset;

static struct domain *enter(const void *object)
{
	struct domain *domain = domain_of(object);

	if (__atomic_exchange_n(&domain->busy, true, __ATOMIC_ACQUIRE))
		misuse("two threads are in one domain");
	return domain;
}

static void leave(struct domain **domain)
{
	__atomic_store_n(&(*domain)->busy, false, __ATOMIC_RELEASE);
}

#define entered __attribute__((cleanup(leave))) struct domain

static bool is_marked(const void *context)
{
	const uint8_t *bytes = context;

	return bytes[0] == CONTEXT_MARK &&
	       !memcmp(bytes, bytes + 1, sizeof(struct fi_context2) - 1);
}

static void take_context(void *context)
{
	if (!context || is_marked(context))
		misuse("a context is missing, or still the provider's");
	memset(context, CONTEXT_MARK, sizeof(struct fi_context2));
}

static struct iovec reach(const struct domain *domain, struct iovec buffer, const void *descriptor,
			  uint64_t access)
{
	size_t offset = (uintptr_t)buffer.iov_base - (uintptr_t)domain->base;

	if (!buffer.iov_len)
		return buffer;
	if (descriptor != domain || !domain->usable || !(domain->access & access) ||
	    offset > domain->length || buffer.iov_len > domain->length - offset)
		misuse("a buffer is not in the region of its descriptor, or that is not for this");
	if (buffer.iov_len > LARGEST_MESSAGE)
		misuse("a message is too long");
	return (struct iovec){ domain->reached + offset, buffer.iov_len };
}

static ssize_t issue(struct domain *domain, struct post *post)
{
	void *descriptor = fi_mr_desc(domain->real_region);
	const struct fi_rma_iov far = { post->offset, post->buffer.iov_len, REAL_KEY };
	const struct fi_msg_rma rma = {
		&post->buffer, &descriptor, 1, post->address, &far, 1, post->context, 0
	};
	const struct fi_msg_tagged tagged = {
		&post->buffer, &descriptor, 1, post->address, post->tag, 0, post->context, 0
	};

	if (post->verb == VERB_INJECT)
		return real_tagged->inject(domain->endpoint, post->copy, post->buffer.iov_len,
					   post->address, post->tag);
	if (post->verb == VERB_SEND)
		return real_tagged->sendmsg(domain->endpoint, &tagged, post->flags);
	return (post->verb == VERB_WRITE ? real_rma->writemsg
					 : real_rma->readmsg)(domain->endpoint, &rma, post->flags);
}

static void let_go(struct domain *domain)
{
	if (domain->held.verb && !issue(domain, &domain->held))
		domain->held.verb = VERB_NONE;
}

static ssize_t submit(struct domain *domain, struct post post)
{
	ssize_t rc = 0;

	if (post.tag >> TAG_BITS || post.flags & (FI_REMOTE_CQ_DATA | FI_FENCE))
		misuse("a tag is too wide, or a flag is not offered");
	domain->unrung = false;
	domain->refusing |= ++domain->posts % REFUSE_EVERY == 0 ||
			    (post.context && domain->transfers == QUEUE_SIZE);
	if (domain->refusing)
		return -FI_EAGAIN;
	if (!domain->held.verb && domain->posts % HOLD_EVERY == 0) {
		domain->held = post;
		domain->polls_while_held = 0;
	} else if ((rc = issue(domain, &post))) {
		return rc;
	} else {
		let_go(domain);
	}
	if (post.verb != VERB_INJECT) {
		take_context(post.context);
		domain->transfers++;
	}
	domain->unrung = post.flags & FI_MORE;
	domain->sent += post.buffer.iov_len;
	return 0;
}

static ssize_t inject(struct fid_ep *endpoint, const void *buffer, size_t length, fi_addr_t address,
		      uint64_t tag)
{
	entered *domain = enter(endpoint);
	struct post post = { VERB_INJECT, { NULL, length }, .address = address, .tag = tag };

	if (length > INJECT_SIZE)
		misuse("%zu bytes are injected", length);
	if (length)
		memcpy(post.copy, buffer, length);
	return submit(domain, post);
}

static ssize_t send_message(struct fid_ep *endpoint, const struct fi_msg_tagged *message,
			    uint64_t flags)
{
	entered *domain = enter(endpoint);

	return submit(domain,
		      (struct post){ VERB_SEND,
				     reach(domain, *message->msg_iov, *message->desc, FI_SEND),
				     .address = message->addr, .tag = message->tag, .flags = flags,
				     .context = message->context });
}

static ssize_t transfer(struct fid_ep *endpoint, enum verb verb, const struct fi_msg_rma *message,
			uint64_t flags)
{
	entered *domain = enter(endpoint);
	const struct fi_rma_iov *far = message->rma_iov;
	struct iovec buffer = reach(domain, *message->msg_iov, *message->desc,
				    verb == VERB_WRITE ? FI_WRITE : FI_READ);

	if (!(far->key & KEY_MARK) || far->key == FI_KEY_NOTAVAIL)
		misuse("a key is cut short, or was read before its region was enabled");
	return submit(domain,
		      (struct post){ verb, buffer, .address = message->addr,
				     .offset = far->addr - (by_offset ? 0 : far->key & ~KEY_MARK),
				     .flags = flags, .context = message->context });
}

static ssize_t write_message(struct fid_ep *endpoint, const struct fi_msg_rma *message,
			     uint64_t flags)
{
	if (!(flags & FI_DELIVERY_COMPLETE))
		misuse("nothing tells when a write has arrived");
	return transfer(endpoint, VERB_WRITE, message, flags);
}

static ssize_t read_message(struct fid_ep *endpoint, const struct fi_msg_rma *message,
			    uint64_t flags)
{
	return transfer(endpoint, VERB_READ, message, flags);
}

static ssize_t receive(struct fid_ep *endpoint, void *data, size_t length, void *descriptor,
		       fi_addr_t source, uint64_t tag, uint64_t ignore, void *context)
{
	entered *domain = enter(endpoint);
	struct iovec buffer = reach(domain, (struct iovec){ data, length }, descriptor, FI_RECV);
	ssize_t rc;

	if (domain->receives == QUEUE_SIZE)
		misuse("more receives are posted than the queue holds");
	domain->refusing |= ++domain->posts % REFUSE_EVERY == 0;
	if (domain->refusing)
		return -FI_EAGAIN;
	take_context(context);
	rc = real_tagged->recv(endpoint, buffer.iov_base, length,
			       length ? fi_mr_desc(domain->real_region) : NULL, source, tag, ignore,
			       context);
	if (rc)
		misuse("tcp refuses a receive");
	domain->receives++;
	return 0;
}

static void complete(struct domain *domain, const struct fi_cq_tagged_entry *entry)
{
	if (!is_marked(entry->op_context))
		misuse("a context was changed while it was the provider's");
	memset(entry->op_context, 0, sizeof(struct fi_context2));
	if (entry->flags & FI_RECV) {
		domain->receives--;
		domain->received += entry->len;
	} else {
		domain->transfers--;
	}
	domain->completions++;
}

static ssize_t poll_queue(struct fid_cq *queue, void *buffer, size_t room)
{
	entered *domain = enter(queue);
	struct fi_cq_tagged_entry *entries = buffer;
	ssize_t count;

	if (domain->unrung)
		misuse("a burst ends with FI_MORE");
	if (fail_after && domain->completions >= fail_after)
		return -FI_EAVAIL;
	domain->refusing = false;
	if (domain->polls_while_held++)
		let_go(domain);
	count = real_queue->read(queue, buffer, room);
	for (ssize_t i = 0; i < count; i++)
		complete(domain, &entries[i]);
	for (ssize_t i = 0; i < count / 2; i++) {
		struct fi_cq_tagged_entry first = entries[i];

		entries[i] = entries[count - 1 - i];
		entries[count - 1 - i] = first;
	}
	return count;
}

static ssize_t read_error(struct fid_cq *queue, struct fi_cq_err_entry *entry, uint64_t flags)
{
	if (!fail_after || domain_of(queue)->completions < fail_after)
		return real_queue->readerr(queue, entry, flags);
	entry->err = FI_EHOSTUNREACH;
	entry->prov_errno = 15;
	return 1;
}

static const char *explain(struct fid_cq *queue, int code, const void *data, char *text,
			   size_t size)
{
	snprintf(text, size, "the stand-in's error %d", code);
	return text;
}

/* Any other call finds a NULL. */
void wrap_endpoint(struct fid_ep *endpoint)
{
	static struct fi_ops_tagged tagged = {
		.size = sizeof(tagged), .recv = receive, .sendmsg = send_message, .inject = inject
	};
	static struct fi_ops_rma rma = { .size = sizeof(rma),
					 .readmsg = read_message,
					 .writemsg = write_message };

	by_offset = is_cxi();
	real_tagged = endpoint->tagged;
	real_rma = endpoint->rma;
	endpoint->tagged = &tagged;
	endpoint->rma = &rma;
}

void wrap_queue(struct fid_cq *queue)
{
	static struct fi_ops_cq ops;

	fail_after = strtoull(option("fail_after") ?: "0", NULL, 10);
	real_queue = queue->ops;
	ops = *real_queue;
	ops.read = poll_queue;
	ops.readerr = read_error;
	ops.strerror = explain;
	queue->ops = &ops;
}
