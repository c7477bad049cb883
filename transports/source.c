#include "transports/source.h"

int source_open(struct source *source, struct lane *lane, struct error *error)
{
	const struct run *run = lane->run;
	size_t size = run->settings.size, count = lane->largest_burst / size;
	size_t each = transports[run->transport].divisible ? message_footprint(size) : size;

	source->size = count * each;
	if (pool_init(&source->host, 1, source->size, POOL_PINNED, error) < 0 ||
	    pool_init(&source->device, 1, source->size, POOL_DEVICE, error) < 0)
		return -ENOMEM;
	lane->staged = source->host.buffers->data;
	for (size_t i = 0; i < count; i++)
		message_fill_whole(lane->staged + i * each, each, run->token);
	return pool_write(&source->device, source->device.buffers->data, lane->staged, source->size,
			  error);
}

void source_close(struct source *source)
{
	pool_free(&source->host);
	pool_free(&source->device);
}

int source_fetch(struct source *source, const struct burst *burst, struct error *error)
{
	size_t start = burst->offset % source->size;

	if (source->ahead)
		return 0;
	source->ahead = MIN(burst->bytes, source->size - start);
	return accelerator.module->copy(source->host.buffers->data + start,
					source->device.buffers->data + start, source->ahead, error);
}
