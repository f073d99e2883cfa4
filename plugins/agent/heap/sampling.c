/* Chooses the blocks to follow, and starts the job. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "heap.h"

THREAD_LOCAL struct heap_thread heap_thread;

enum phase { UNDECIDED, DECIDING, RUNNING, IDLE };

static _Atomic enum phase phase;
static struct code_range wrappers[HEAP_MOST_WRAPPERS];
static uint32_t blindness;

/* SplitMix64. */
static uint64_t next_random(void)
{
	uint64_t bits = heap_thread.random += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/*
 * -log2(bits / 2^64), with 32 bits after the point: each squaring gives one more. Floating point would set the
 * program's flags, or trap where it has asked for that.
 */
static uint64_t negative_logarithm(uint64_t bits)
{
	enum { FRACTION_BITS = 32, EXACT_BITS = 26 };
	unsigned zeros = (unsigned)__builtin_clzll(bits | 1);
	uint64_t mantissa = bits << zeros >> 32, fraction = 0; /* from 1 to 2, with 31 bits after the point */

	for (unsigned i = 0; i < EXACT_BITS; i++) {
		uint64_t square = mantissa * mantissa, is_above_two = square >> 63;

		fraction = fraction << 1 | is_above_two;
		mantissa = square >> (31 + is_above_two);
	}
	return ((uint64_t)(zeros + 1) << FRACTION_BITS) - (fraction << (FRACTION_BITS - EXACT_BITS));
}

/* It is exponential, so a block of n bytes is sampled with the chance 1 - exp(-n / interval), whatever came before. */
static size_t draw_distance(void)
{
	const uint64_t log_of_two = UINT64_C(2977044472); /* with 32 bits after the point */
	uint64_t interval = agent_launch.settings.heap_interval;

	if (interval == 1)
		return 1;
	return 1 +
	       (size_t)((unsigned __int128)negative_logarithm(next_random()) * log_of_two * interval >> 64);
}

static void publish_status(void)
{
	struct agent_channel *channel = channel_of(AGENT_JOB_HEAP);

	if (!channel)
		return;
	memcpy(channel->heap.wrappers, wrappers, sizeof(wrappers));
	channel->heap.blindness |= blindness;
}

static void open_channel(void)
{
	if (agent_may_work(AGENT_JOB_HEAP) && !channel_of(AGENT_JOB_HEAP))
		channel_open(AGENT_JOB_HEAP);
	phase = channel_of(AGENT_JOB_HEAP) ? RUNNING : IDLE;
	wrappers[0] = code_range_of_file(wrappers);
	publish_status();
}

/* Returns false if there is nothing to do. Otherwise `leave` must follow. */
static bool enter(int *saved_errno)
{
	if (heap_thread.is_busy || phase == IDLE)
		return false;
	heap_thread.is_busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	*saved_errno = errno;
	/* The constructors of the program's libraries run before ours, and some allocate much. */
	if (UNLIKELY(phase == UNDECIDED) && environ &&
	    atomic_compare_exchange_strong(&phase, &(enum phase){ UNDECIDED }, DECIDING)) {
		agent_start_early();
		open_channel();
	}
	return true;
}

static void leave(int saved_errno)
{
	errno = saved_errno;
	atomic_signal_fence(memory_order_seq_cst);
	heap_thread.is_busy = false;
}

static void keep(void *block, size_t size)
{
	struct agent_channel *channel = channel_of(AGENT_JOB_HEAP);

	if (!channel)
		return;
	/* It is there still if it was freed by a function that we do not stand in for. */
	if (blocks_may_hold(block))
		blocks_remove(block);
	if (agent_launch.settings.version && !blocks_add(block))
		channel->heap.lost_allocations++;
	else if (!heap_send(HEAP_ALLOCATE, (uintptr_t)block, size))
		blocks_remove(block);
}

/* A thread's first allocation comes here before any distance has been drawn. */
static bool is_chosen(size_t size)
{
	if (!heap_thread.random) {
		heap_thread.random = agent_time() * UINT64_C(0xd6e8feb86659fd93) ^ (uintptr_t)&heap_thread;
		heap_thread.bytes_to_sample = draw_distance();
		if (heap_passes_over(size))
			return false;
	}
	heap_thread.bytes_to_sample = draw_distance();
	return true;
}

void *heap_sample(void *block, size_t size, uintptr_t caller)
{
	int saved;

	if (phase == IDLE)
		heap_thread.bytes_to_sample = SIZE_MAX;
	if (!enter(&saved))
		return block;
	if (phase == RUNNING && is_chosen(size) && block && !code_range_holds(allocator_code, caller))
		keep(block, size);
	leave(saved);
	return block;
}

void heap_keep(void *block, size_t size)
{
	int saved;

	if (!enter(&saved))
		return;
	keep(block, size);
	leave(saved);
}

bool heap_release(void *block)
{
	if (!blocks_remove(block))
		return false;
	int saved = errno;

	heap_send(HEAP_FREE, (uintptr_t)block, 0);
	errno = saved;
	return true;
}

void heap_note_range(enum heap_action action, const void *start, size_t size)
{
	int saved;

	if (!enter(&saved))
		return;
	heap_send(action, (uintptr_t)start, ALIGN_UP(size, (size_t)getpagesize()));
	leave(saved);
}

/* The parent's blocks stay the parent's, and the child draws numbers of its own. */
static void continue_in_child(void)
{
	int saved = errno;

	heap_thread = (struct heap_thread){ .is_busy = true };
	if (agent_may_work(AGENT_JOB_HEAP))
		channel_open(AGENT_JOB_HEAP);
	publish_status();
	leave(saved);
}

static uint32_t find_blindness(void)
{
	void *first = dlsym(RTLD_DEFAULT, "malloc");
	const ElfW(Sym) *symbol = NULL;
	Dl_info place;

	/* A program at a fixed address may only have a stub of that name, which leads here. */
	bool has_own = !code_range_holds(wrappers[0], (uintptr_t)first) &&
		       dladdr1(first, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
		       symbol->st_shndx != SHN_UNDEF;

	return (has_own ? HEAP_OWN_MALLOC : 0) | (dlsym(RTLD_DEFAULT, "_cgo_topofstack") ? HEAP_GO : 0);
}

void heap_start(void)
{
	heap_thread.is_busy = true;
	atomic_compare_exchange_strong(&phase, &(enum phase){ UNDECIDED }, DECIDING);
	allocator_find();
	wrappers[0] = code_range_of_file(wrappers);
	operators_prepare(wrappers + 1, COUNT_OF(wrappers) - 1);
	extras_prepare();
	blindness = find_blindness();
	agent_find_clock();
	dlerror();
	open_channel();
	if (phase == RUNNING)
		pthread_atfork(NULL, NULL, continue_in_child);
	heap_thread.is_busy = false;
}
