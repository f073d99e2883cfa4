#include <zlib.h>

#include "base/decompress.h"
#include "unit.h"

enum { PLAIN_SIZE = 100000, ZLIB_WINDOW = 15, GZIP_WINDOW = 31 };

static void pack(const uint8_t *plain, int window, int level, struct buffer *out)
{
	gz_header header = { .extra = (Bytef *)"extra",
			     .extra_len = 5,
			     .name = (Bytef *)"name",
			     .comment = (Bytef *)"comment",
			     .hcrc = 1 };
	z_stream stream = { .next_in = (Bytef *)plain, .avail_in = PLAIN_SIZE, .avail_out = 2 * PLAIN_SIZE };

	stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
	assert_int_equal(deflateInit2(&stream, level, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY), Z_OK);
	deflateSetHeader(&stream, &header);
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	out->size += stream.total_out;
	deflateEnd(&stream);
}

/* Returns how many bytes were taken. */
static size_t unpack_in_pieces(const struct buffer *packed, size_t longest, uint64_t *seed,
			       struct buffer *out)
{
	CLEANUP(unpacker_deinit) struct unpacker unpacker;
	size_t taken = 0;

	unpacker_init(&unpacker, PACKING_ZLIB);
	while (!unpacker.is_at_end) {
		size_t wanted = 1 + next_random(seed) % longest, size = MINIMUM(wanted, packed->size - taken);
		struct span piece = { (const uint8_t *)packed->data + taken, size };

		assert_succeeds(unpacker_step(&unpacker, &piece, 1 + next_random(seed) % (8 * longest), out));
		taken += size - piece.size;
	}
	return taken;
}

static uint8_t *make_plain(uint64_t *seed)
{
	uint8_t *plain = allocate(PLAIN_SIZE);

	for (size_t i = 0; i < PLAIN_SIZE; i++)
		plain[i] = i > 3000 && i % 100 < 60 ? plain[i - 3000] : next_random(seed) % 16;
	return plain;
}

TEST(pieces_of_any_size_give_the_same_and_leave_the_next_stream)
{
	uint64_t seed = 1;
	AUTO_FREE uint8_t *plain = make_plain(&seed);

	for (int round = 0; round < 24; round++) {
		AUTO_BUFFER packed = { 0 };
		AUTO_BUFFER out = { 0 };
		bool is_gzip = round % 2;

		pack(plain, is_gzip ? GZIP_WINDOW : ZLIB_WINDOW, round % 3 * 4, &packed);
		size_t size = packed.size;

		if (is_gzip)
			pack(plain, GZIP_WINDOW, 1, &packed);
		assert_int_equal(unpack_in_pieces(&packed, (size_t)1 << (round / 6 * 5), &seed, &out), size);
		assert_int_equal(out.size, PLAIN_SIZE);
		assert_memory_equal(out.data, plain, PLAIN_SIZE);
	}
}

TEST(a_cut_or_changed_stream_fails)
{
	uint64_t seed = 2;
	AUTO_FREE uint8_t *plain = make_plain(&seed);

	for (int round = 0; round < 200; round++) {
		AUTO_BUFFER packed = { 0 };
		AUTO_BUFFER out = { 0 };

		pack(plain, round % 2 ? GZIP_WINDOW : ZLIB_WINDOW, 1, &packed);
		size_t place =
			round < 40 ? packed.size - 1 - (size_t)round / 4 : next_random(&seed) % packed.size;

		if (round % 4 < 2)
			packed.size = place;
		else
			packed.data[place] = (char)~packed.data[place];
		assert_fails_with(decompress(PACKING_ZLIB,
					     (struct span){ (uint8_t *)packed.data, packed.size }, SIZE_MAX,
					     &out),
				  "damaged");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_of_any_size_give_the_same_and_leave_the_next_stream),
		cmocka_unit_test(a_cut_or_changed_stream_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
