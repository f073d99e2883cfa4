/* The entry points for libFuzzer. $BRISK_FUZZ_TARGET names the target. */
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct fuzz_target target;

	if (!target.name)
		fuzz_target_init(&target, getenv("BRISK_FUZZ_TARGET") ?: "");
	fuzz_target_run(&target, (struct span){ bytes, size });
	return 0;
}
