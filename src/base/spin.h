/* Waiting without sleeping, for what ends sooner than a sleeping thread could be woken. */
#pragma once

#include <stdatomic.h>
#include <unistd.h>

#include "base/parallel.h"

enum { SPINS_BEFORE_SLEEP = 2000 };

static inline void spin_once(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

static inline pthread_mutex_t *spin_then_lock(pthread_mutex_t *mutex)
{
	/* Each attempt takes the lock's cache line from its holder, so attempts are spaced out. */
	enum { SPINS_PER_ATTEMPT = 4 };

	for (int i = 0; i < SPINS_BEFORE_SLEEP; i++) {
		if (i % SPINS_PER_ATTEMPT == 0 && !pthread_mutex_trylock(mutex))
			return mutex;
		spin_once();
	}
	pthread_mutex_lock(mutex);
	return mutex;
}

/* HOLD_LOCK for a mutex that all workers take often and briefly. */
#define HOLD_BUSY_LOCK(mutex) \
	CLEANUP(unlock_variable) UNUSED pthread_mutex_t *held_lock = spin_then_lock(mutex)

/* A lock of one byte, for what there are many of. It is held for moments, unless its holder is preempted. */
static inline void spin_lock(atomic_bool *is_locked)
{
	for (unsigned spins = 0; atomic_exchange_explicit(is_locked, true, memory_order_acquire);)
		while (atomic_load_explicit(is_locked, memory_order_relaxed))
			spins++ < SPINS_BEFORE_SLEEP ? spin_once() : (void)usleep(50);
}

static inline void spin_unlock(atomic_bool *is_locked)
{
	atomic_store_explicit(is_locked, false, memory_order_release);
}
