#include "capture/heap/message.h"

#include "capture/python/snapshot.h"

static struct agent_snapshot *copy_snapshot(const void *bytes, size_t size)
{
	if (size < sizeof(struct agent_snapshot))
		return NULL;
	AUTO_FREE struct agent_snapshot *snapshot = copy_bytes(bytes, size);

	if (snapshot->frame_count > PYTHON_MOST_FRAMES ||
	    snapshot->frame_count * sizeof(struct python_frame) + snapshot->stack_size >
		    size - sizeof(*snapshot))
		return NULL;
	return TAKE(snapshot);
}

bool heap_message_read(const void *body, size_t size, struct heap_message *out,
		       struct agent_snapshot **snapshot)
{
	*snapshot = NULL;
	if (size < sizeof(*out))
		return false;
	memcpy(out, body, sizeof(*out));
	if (out->action >= HEAP_ACTIONS || out->size > UINT64_MAX - out->address)
		return false;
	if (!heap_action_has_stack(out->action))
		return true;
	*snapshot = copy_snapshot((const struct heap_message *)body + 1, size - sizeof(*out));
	return *snapshot;
}
