#include "watch/recording.h"

#include <math.h>

#define MAX_BLOCKS (MAX_UNSAVED / MINUTE + 1)

static void remove_block(struct recording *recording, size_t index)
{
	struct recorded_block *gone = &recording->blocks.item[index];

	block_free(&gone->block);
	memmove(gone, gone + 1, (--recording->blocks.count - index) * sizeof(*gone));
}

static struct recorded_block *provide_block(struct recording *recording, uint64_t start)
{
	struct recorded_block *new;

	for (size_t i = recording->blocks.count; i--;)
		if (recording->blocks.item[i].block.start == start)
			return &recording->blocks.item[i];
	if (recording->blocks.count == MAX_BLOCKS)
		remove_block(recording, 0);
	new = list_append(&recording->blocks);
	new->block = (struct block){
		recording->kind, TIER_SECONDS, start, (uint32_t)random_u64(), { 0 }
	};
	return new;
}

static void add_to_seconds(struct recording *recording, uint64_t first, uint64_t end,
			   size_t measure, struct observation share)
{
	share.weight /= (double)(end - first);
	share.worst = isfinite(share.worst) ? share.worst : share.mean;
	for (uint64_t second = first; second < end; second++) {
		struct recorded_block *recorded =
			provide_block(recording, second / BLOCK_STEPS * tier_span(TIER_SECONDS));

		block_add(&recorded->block, measure, second % BLOCK_STEPS, &share);
		recorded->changed = true;
	}
}

void recording_add(struct recording *recording, uint64_t from, uint64_t to,
		   const struct observation *observations)
{
	uint64_t first = (MAX(from, to - MIN(to, MAX_UNSAVED)) + SECOND / 2) / SECOND;
	uint64_t end = (to + SECOND / 2) / SECOND;

	if (first >= end) {
		first = (from / 2 + to / 2) / SECOND;
		end = first + 1;
	}
	for (size_t i = 0; i < MAX_MEASURES && timeseries_measures[recording->kind][i].name; i++)
		if (observations[i].weight > 0 && isfinite(observations[i].mean))
			add_to_seconds(recording, first, end, i, observations[i]);
}

void recording_take_changes(struct recording *recording, struct blocks *copies)
{
	list_for_each(recorded, &recording->blocks) {
		if (recorded->changed)
			*list_append(copies) = block_copy(&recorded->block);
		recorded->saving = recorded->changed;
		recorded->changed = false;
	}
}

void recording_conclude_save(struct recording *recording, bool saved)
{
	list_for_each(recorded, &recording->blocks) {
		recorded->changed |= recorded->saving && !saved;
		recorded->saving = false;
	}
}

static bool overlaps(const struct block *block, struct time_window window)
{
	return block->start < window.until && block->start + tier_span(block->tier) > window.since;
}

void recording_copy(const struct recording *recording, struct time_window window,
		    struct blocks *copies)
{
	list_for_each(recorded, &recording->blocks)
		if (overlaps(&recorded->block, window))
			*list_append(copies) = block_copy(&recorded->block);
}

void recording_trim(struct recording *recording, uint64_t now)
{
	struct time_window recent = { now - MIN(now, RECENT), now + SECOND };

	for (size_t i = recording->blocks.count; i--;) {
		const struct recorded_block *recorded = &recording->blocks.item[i];

		if (!recorded->changed && !recorded->saving && !overlaps(&recorded->block, recent))
			remove_block(recording, i);
	}
}

void recording_free(struct recording *recording)
{
	list_for_each(recorded, &recording->blocks)
		block_free(&recorded->block);
	free(recording->blocks.item);
}
