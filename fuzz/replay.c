/* fuzz-replay TARGET FILE...: gives each file to a target, without libFuzzer, and prints its name first. */
#include <err.h>
#include <stdio.h>

#include "base/file.h"
#include "target.h"

enum { MOST_INPUT_BYTES = 64 << 20 };

int main(int argc, char **argv)
{
	struct fuzz_target target;

	if (argc < 2)
		errx(2, "usage: fuzz-replay TARGET FILE...");
	fuzz_target_init(&target, argv[1]);
	for (int i = 2; i < argc; i++) {
		AUTO_BUFFER file = { 0 };

		if (error_discard(file_read(argv[i], MOST_INPUT_BYTES, &file)))
			errx(2, "cannot read %s", argv[i]);
		/* Of the exact size, so that a sanitizer sees a read beyond it. */
		AUTO_FREE uint8_t *input = copy_bytes(file.data, file.size);

		fprintf(stderr, "input %s\n", argv[i]);
		fuzz_target_run(&target, (struct span){ input, file.size });
	}
	fuzz_target_deinit(&target);
	return 0;
}
