#include "import/variants.h"

#include <string.h>

#include "import/row.h"

#define MOST_VARIANTS 256

/* One for each cell. The variants of a cell are a list, which begins with it. */
struct variant {
	size_t next; /* 0 for the last */
	bool is_first;
	struct tool_options options; /* all that its runs have shown */
};

/* What only one of them shows is no difference: a server prints less than its client. */
static uint64_t differences(const struct tool_options *a, const struct tool_options *b)
{
	uint64_t bits = 0;

	for (enum tool_option option = 0; option < OPTION_COUNT; option++)
		if (option_is_in(a->observed & b->observed & ~(a->usual & b->usual), option) &&
		    strcmp(a->value[option], b->value[option]) != 0)
			bits |= UINT64_C(1) << option;
	return bits;
}

static void learn(struct tool_options *known, const struct tool_options *options)
{
	for (enum tool_option option = 0; option < OPTION_COUNT; option++)
		if (option_is_in(options->observed, option))
			memcpy(known->value[option], options->value[option], OPTION_SIZE);
	known->observed |= options->observed;
	known->usual |= options->usual;
}

static struct variant *variant_of(struct import *import, size_t cell)
{
	for (; import->variant_count <= cell; import->variant_count++) {
		import->variants =
			array_grow(import->variants, import->variant_count, sizeof(struct variant));
		import->variants[import->variant_count] = (struct variant){ 0 };
	}
	return &import->variants[cell];
}

static size_t add_variant(struct import *import, size_t first, size_t number)
{
	auto_text struct text name = { 0 };
	struct identity identity;

	if (number > MOST_VARIANTS) {
		error_format(&import->excess, "more than the limit of %d kinds of run for one cell",
			     MOST_VARIANTS);
		return SIZE_MAX;
	}
	struct_copy(identity, &identity, &import_cell(import, first)->identity);
	text_addf(&name, "%s variant=%zu", identity.key.name, number);
	string_set(&identity.key.name, name.data);
	return import_provide_cell(import, identity);
}

size_t variants_provide(struct import *import, size_t first, const struct tool_options *options)
{
	size_t cell = first;

	if (first == SIZE_MAX || !options->observed)
		return first;
	variant_of(import, first)->is_first = true;
	for (size_t number = 2; differences(&variant_of(import, cell)->options, options);
	     number++) {
		size_t next = import->variants[cell].next ?: add_variant(import, first, number);

		if (next == SIZE_MAX)
			return next;
		cell = import->variants[cell].next = next;
	}
	learn(&import->variants[cell].options, options);
	return cell;
}

static void name_variant(struct import *import, size_t first, size_t cell, uint64_t telling)
{
	const struct tool_options *options = &import->variants[cell].options;
	const char *arguments = pairs_get(&import->arguments, options->value[OPTION_ARGUMENTS]);
	struct identity *stored = &import_cell(import, cell)->identity;
	auto_struct(identity) named = { 0 };
	size_t holder;

	struct_copy(identity, &named, stored);
	telling &= options->observed & ~options->usual;
	options_put(options, telling, &named);
	if (option_is_in(telling, OPTION_ARGUMENTS) && arguments)
		identity_set(&named, option_name(OPTION_ARGUMENTS), arguments, true);
	imported_cell_rename(&named);
	/* An export that is part of this import may have the name already. */
	holder = import_find_cell(import, &named.key);
	if (holder != SIZE_MAX && holder != first)
		return;
	identity_free(stored);
	struct_copy(identity, stored, &named);
}

static void name_variants(struct import *import, size_t first)
{
	const struct variant *all = import->variants;
	uint64_t telling = 0;

	for (size_t a = first; all[a].next; a = all[a].next)
		for (size_t b = all[a].next; b; b = all[b].next)
			telling |= differences(&all[a].options, &all[b].options);
	name_variant(import, first, first, telling);
	for (size_t cell = all[first].next; cell; cell = all[cell].next)
		name_variant(import, first, cell, telling);
}

void variants_name(struct import *import)
{
	for (size_t cell = 0; cell < import->variant_count; cell++)
		if (import->variants[cell].is_first && import->variants[cell].next)
			name_variants(import, cell);
}
