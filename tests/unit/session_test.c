/* Linked with the engine as a shared object and without cmd/, as a module of another language would be. */
#include "session/reader.h"

#include <sys/mman.h>
#include <unistd.h>

#include "unit.h"

static struct error *read_text(const char *text, struct reader_settings *settings, struct tally *total)
{
	int descriptor = memfd_create("stacks", 0);
	AUTO_FREE char *path = format_string("/proc/self/fd/%d", descriptor);
	const struct ledger_options options = { .grain = GRAIN_NAME };
	struct profile *profile = NULL;
	struct reader reader = { 0 };
	struct notes notes;

	assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
	notes_init(&notes);
	settings->input = path;
	struct error *error = reader_open_any(&reader, settings, &(struct reader_host){ &notes }, &options);

	if (!error) {
		reader_prepare(&reader, &options);
		error = reader_profile(&reader, NULL, &profile);
		*total = profile->events.items[0].total;
	}
	profile_destroy(profile);
	reader_deinit(&reader);
	notes_deinit(&notes);
	close(descriptor);
	return error;
}

TEST(reads_with_plain_settings)
{
	CLEANUP(reader_settings_deinit) struct reader_settings settings = { 0 };
	struct tally total = { 0 };

	reader_settings_init(&settings);
	assert_succeeds(read_text("main;solve 30\nmain;print 12\n", &settings, &total));
	assert_int_equal(total.weight, 42);
}

TEST(returns_what_is_wrong)
{
	CLEANUP(reader_settings_deinit) struct reader_settings settings = { 0 };
	struct tally total;

	reader_settings_init(&settings);
	settings.times = "1,2";
	assert_fails_with(read_text("main;solve 30\n", &settings, &total), "--time");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_with_plain_settings),
		cmocka_unit_test(returns_what_is_wrong),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
