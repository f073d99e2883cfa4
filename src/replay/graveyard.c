#include "replay/graveyard.h"

void graveyard_release_before(struct graveyard *graveyard, uint64_t batch)
{
	struct grave *graves = graveyard->graves.items;
	size_t count = 0;

	for (; count < graveyard->graves.count && graves[count].batch < batch; count++)
		graves[count].release(graves[count].object);
	if (!count)
		return;
	graveyard->graves.count -= count;
	memmove(graves, graves + count, graveyard->graves.count * sizeof(*graves));
}

void graveyard_deinit(struct graveyard *graveyard)
{
	graveyard_release_before(graveyard, UINT64_MAX);
	VECTOR_DEINIT(&graveyard->graves);
}
