#include "replay/address_space.h"
#include "unit.h"

enum { ADDRESSES = 200, VERSIONS = 8, UNMAPPED = -1 };

/* An address space beside a plain array of each address's offset. */
struct version {
	struct address_space *space;
	int64_t offsets[ADDRESSES];
};

static void assert_agrees(const struct version *version)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *mapping = address_space_find(version->space, address);
		const struct mapping *next = address_space_next(version->space, address);

		assert_int_equal(mapping ? (int64_t)mapping_offset(mapping, address) : UNMAPPED,
				 version->offsets[address]);
		assert_true(mapping ? next == mapping : !next || next->start > address);
	}
}

static void change(struct version *version, uint64_t *seed, uint64_t *next_id)
{
	uint64_t start = next_random(seed) % (ADDRESSES - 30), end = start + next_random(seed) % 30;
	uint64_t offset = next_random(seed) % 100000;
	bool maps = next_random(seed) % 4;

	version->space =
		maps ? address_space_map(version->space, (struct mapping){ start, end, offset }, next_id) :
		       address_space_unmap(version->space, start, end, next_id);
	for (uint64_t address = start; address < end; address++)
		version->offsets[address] = maps ? (int64_t)(offset + address - start) : UNMAPPED;
}

TEST(a_change_reaches_no_other_version)
{
	struct version versions[VERSIONS] = { 0 };
	uint64_t seed = 3, next_id = 0;

	for (size_t i = 0; i < VERSIONS; i++)
		memset(versions[i].offsets, UNMAPPED, sizeof(versions[i].offsets));
	for (int step = 0; step < 2000; step++) {
		struct version *version = &versions[next_random(&seed) % VERSIONS];
		struct version other = versions[next_random(&seed) % VERSIONS];

		if (step % 10) {
			change(version, &seed, &next_id);
		} else {
			address_space_retain(other.space);
			address_space_release(version->space);
			*version = other;
		}
		for (size_t i = 0; i < VERSIONS; i++)
			assert_agrees(&versions[i]);
	}
	for (size_t i = 0; i < VERSIONS; i++)
		address_space_release(versions[i].space);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_change_reaches_no_other_version) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
