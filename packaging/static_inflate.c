/* Debian has no static ISA-L, so the static brisk inflates with zlib, in about three times as long. */

#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "base/memory.h"

/* ISA-L has no call to end a stream, so all that zlib needs lives in the state's own buffer. */
static void *take_room(void *context, unsigned count, unsigned size)
{
	struct inflate_state *state = context;
	uintptr_t start = (uintptr_t)state->tmp_out_buffer;
	size_t offset = ALIGN_UP(start + (size_t)state->tmp_out_valid, 16) - start;

	if (offset + (size_t)count * size > sizeof(state->tmp_out_buffer))
		return NULL;
	state->tmp_out_valid = (int32_t)(offset + (size_t)count * size);
	return state->tmp_out_buffer + offset;
}

static void keep_room(UNUSED void *context, UNUSED void *room)
{
}

static z_stream *stream_of(struct inflate_state *state)
{
	return (z_stream *)ALIGN_UP((uintptr_t)state->tmp_in_buffer, 16);
}

void isal_inflate_init(struct inflate_state *state)
{
	*state = (struct inflate_state){ .wrapper_flag = 1 }; /* zlib reads either header itself */
	*stream_of(state) = (z_stream){ .zalloc = take_room, .zfree = keep_room, .opaque = state };
	inflateInit2(stream_of(state), MAX_WBITS + 32);
}

int isal_read_gzip_header(struct inflate_state *state, UNUSED struct isal_gzip_header *gz_hdr)
{
	return isal_inflate(state);
}

int isal_inflate(struct inflate_state *state)
{
	z_stream *stream = stream_of(state);

	stream->next_in = state->next_in;
	stream->avail_in = state->avail_in;
	stream->next_out = state->next_out;
	stream->avail_out = state->avail_out;
	int status = inflate(stream, Z_NO_FLUSH);

	state->next_in = stream->next_in;
	state->avail_in = stream->avail_in;
	state->next_out = stream->next_out;
	state->avail_out = stream->avail_out;
	if (status == Z_STREAM_END)
		state->block_state = ISAL_BLOCK_FINISH;
	return status == Z_OK || status == Z_STREAM_END ? ISAL_DECOMP_OK : ISAL_INVALID_BLOCK;
}
