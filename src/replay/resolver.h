/* One worker's cache of frames and stacks. frame.h has the rules for what it returns. */
#pragma once

#include "replay/consumer.h"

/* Resolves any address of a sample, such as its data address, in the given CPU mode's space. */
struct frame *resolver_frame(struct resolver *resolver, const struct thread_view *thread, uint64_t address,
			     uint8_t cpu_mode);

/* The same for an address whose mode is not known, such as a branch's: tries each space. */
struct frame *resolver_frame_in_any_mode(struct resolver *resolver, const struct thread_view *thread,
					 uint64_t address);
