#include "analysis/kernel/lock_types.h"

static const struct lock_type {
	uint64_t flags;
	const char *name, *family;
} known_types[] = {
	{ 0, "semaphore", "semaphore" },
	{ LOCK_FLAG_SPIN, "spinlock", "spinlock" },
	{ LOCK_FLAG_SPIN | LOCK_FLAG_READ, "rwlock:R", "rwlock" },
	{ LOCK_FLAG_SPIN | LOCK_FLAG_WRITE, "rwlock:W", "rwlock" },
	{ LOCK_FLAG_READ, "rwsem:R", "rwsem" },
	{ LOCK_FLAG_WRITE, "rwsem:W", "rwsem" },
	{ LOCK_FLAG_REAL_TIME, "rt-mutex", "rt-mutex" },
	{ LOCK_FLAG_REAL_TIME | LOCK_FLAG_READ, "rwlock-rt:R", "rwlock-rt" },
	{ LOCK_FLAG_REAL_TIME | LOCK_FLAG_WRITE, "rwlock-rt:W", "rwlock-rt" },
	{ LOCK_FLAG_PER_CPU | LOCK_FLAG_READ, "pcpu-sem:R", "percpu-rwsem" },
	{ LOCK_FLAG_PER_CPU | LOCK_FLAG_WRITE, "pcpu-sem:W", "percpu-rwsem" },
	{ LOCK_FLAG_MUTEX, "mutex", "mutex" },
	{ LOCK_FLAG_MUTEX | LOCK_FLAG_SPIN, "mutex", "mutex" },
};

static struct lock_type type_of(uint64_t flags)
{
	for (size_t i = 0; i < COUNT_OF(known_types); i++)
		if (known_types[i].flags == flags)
			return known_types[i];
	return (struct lock_type){ flags, "unknown", "unknown" };
}

const char *lock_type_name(uint64_t flags)
{
	return type_of(flags).name;
}

const char *lock_family_name(uint64_t flags)
{
	return type_of(flags).family;
}

/* perf's manual spells some families in other ways than its tables do. */
static const char *usual_spelling(const char *name)
{
	if (text_equal(name, "pcpu-sem") || text_equal(name, "percpu-rwmem"))
		return "percpu-rwsem";
	if (text_equal(name, "mutex-spin"))
		return "mutex";
	return text_equal(name, "rtmutex") ? "rt-mutex" : name;
}

struct error *lock_types_add(uint64_t *types, const char *name)
{
	uint64_t named = 0;

	for (size_t i = 0; i < COUNT_OF(known_types); i++)
		if (text_equal(known_types[i].name, name) ||
		    text_equal(known_types[i].family, usual_spelling(name)))
			named |= UINT64_C(1) << known_types[i].flags;
	*types |= named;
	return named ? NULL :
		       error_usage("'%s' is none of spinlock, mutex, rt-mutex, semaphore, rwlock, rwlock-rt, "
				   "rwsem and pcpu-sem; the last four may end in :R or :W",
				   name);
}
