#include "perfdata/rank.h"

enum { RANK_VERSION = 1 };

void rank_put(struct buffer *section, struct rank rank)
{
	const uint32_t words[] = { RANK_VERSION, rank.number, rank.job_size };

	buffer_add(section, words, sizeof(words));
}

struct error *rank_read(const struct features *features, struct rank *out)
{
	struct cursor cursor = features_cursor(features, FEATURE_RANK);
	uint32_t version;

	*out = (struct rank){ NO_RANK };
	if (!features->present[FEATURE_RANK])
		return NULL;
	TRY(cursor_u32(&cursor, &version));
	if (version != RANK_VERSION)
		return error_create("its rank is stored in version %u; read it with a newer brisk", version);
	TRY(cursor_u32(&cursor, &out->number));
	TRY(cursor_u32(&cursor, &out->job_size));
	if (!rank_is_valid(out->number, out->job_size))
		return error_create("its rank, %u of %u, is damaged", out->number, out->job_size);
	return NULL;
}
