/* Debian has no static ISA-L, so the static brisk does its work with zlib, which takes several times as long. */

#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "base/memory.h"

/* ISA-L has no call to end a stream, so all that zlib needs lives in a buffer that the caller owns. */
struct stand_in {
	z_stream stream;
	uintptr_t room, end;
};

static void *take_room(void *context, unsigned count, unsigned size)
{
	struct stand_in *stand_in = context;
	uintptr_t start = ALIGN_UP(stand_in->room, 16);

	if (start + (size_t)count * size > stand_in->end)
		return NULL;
	stand_in->room = start + (size_t)count * size;
	return (void *)start;
}

static void keep_room(UNUSED void *context, UNUSED void *room)
{
}

static z_stream *stream_in(uint8_t *buffer)
{
	return (z_stream *)ALIGN_UP((uintptr_t)buffer, 16);
}

static z_stream *start_stream_in(uint8_t *buffer, size_t size)
{
	struct stand_in *stand_in = (struct stand_in *)stream_in(buffer);

	*stand_in = (struct stand_in){ { .zalloc = take_room, .zfree = keep_room, .opaque = stand_in },
				       (uintptr_t)(stand_in + 1),
				       (uintptr_t)buffer + size };
	return &stand_in->stream;
}

void isal_inflate_init(struct inflate_state *state)
{
	*state = (struct inflate_state){ .wrapper_flag = 1 }; /* zlib reads either header itself */
	inflateInit2(start_stream_in(state->tmp_out_buffer, sizeof(state->tmp_out_buffer)), MAX_WBITS + 32);
}

int isal_read_gzip_header(struct inflate_state *state, UNUSED struct isal_gzip_header *gz_hdr)
{
	return isal_inflate(state);
}

int isal_inflate(struct inflate_state *state)
{
	z_stream *stream = stream_in(state->tmp_out_buffer);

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

void isal_deflate_init(struct isal_zstream *stream)
{
	*stream = (struct isal_zstream){ 0 };
}

/* Writes no header, and needs the default buffer of level 2, which the caller sets after the call above. */
int isal_deflate(struct isal_zstream *stream)
{
	enum { MEMORY_LEVEL = 7 }; /* zlib then takes about 200 KB */
	z_stream *own = stream_in(stream->level_buf);

	if (!stream->total_out &&
	    deflateInit2(start_stream_in(stream->level_buf, stream->level_buf_size), (int)stream->level,
			 Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return ISAL_INVALID_LEVEL_BUF;
	own->next_in = stream->next_in;
	own->avail_in = stream->avail_in;
	own->next_out = stream->next_out;
	own->avail_out = stream->avail_out;
	deflate(own, stream->end_of_stream ? Z_FINISH : Z_SYNC_FLUSH);
	stream->next_in = own->next_in;
	stream->avail_in = own->avail_in;
	stream->next_out = own->next_out;
	stream->avail_out = own->avail_out;
	stream->total_out = (uint32_t)own->total_out;
	return COMP_OK;
}
