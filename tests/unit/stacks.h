/* Filling a ledger by hand. */
#pragma once

#include "profile/ledger.h"

/* `stack` has spaces between its names, the innermost first. A name may end in "@BINARY"; otherwise it is in "app". */
static inline void add_stack(struct ledger *ledger, const char *comm, int32_t tid, const char *stack,
			     struct tally tally, uint64_t when)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_LEDGER_WRITER writer;

	ledger_writer_init(&writer, ledger);
	string_list_split(&names, stack, " ");
	struct profile_row key = {
		.event = ledger_event(ledger, (struct profile_event){ "cycles", .has_stacks = true }),
		.thread = ledger_thread(
			&writer, (struct profile_thread){ ledger_string(&writer, comm), NULL, tid, tid }),
	};

	for (size_t i = names.count; i--;) {
		const char *name = names.items[i], *binary = strchr(name, '@');
		struct profile_frame frame = { ledger_text(&writer, name, strcspn(name, "@")),
					       .binary_name =
						       ledger_string(&writer, binary ? binary + 1 : "app"),
					       .cpu_mode = PERF_RECORD_MISC_USER };

		key.stack = ledger_stack(&writer, key.stack, ledger_frame(&writer, frame));
	}
	ledger_add(&writer, key, tally, when);
}
