/* The kernel's side of locks: finding a futex, waking its waiters, and moving them to another. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analysis/spread.h"
#include "base/interrupt.h"
#include "cmd/bench/bench.h"
#include "cmd/bench/crew.h"

#define SETTINGS struct bench_settings

enum { USUAL_RUNS = 10, MOST_FUTEXES = 1 << 28, LINE_WORDS = 128 / sizeof(uint32_t) };

/* Linux 6.17 gives each process a hash table of its own. */
enum { PRCTL_FUTEX_HASH = 78, SET_BUCKETS = 1, GET_BUCKETS = 2 };

/* What the threads of one benchmark share. */
struct scene {
	SETTINGS *settings;
	struct invocation *invocation;
	const struct futex_bench_settings *options;
	const char *privacy;
	int flag;
	uint32_t first, second; /* futexes */
	_Atomic bool is_over;
};

/* Returns the call's result, or -errno. `limit` is for the operations that requeue. */
static long call_futex(const struct scene *scene, uint32_t *word, int operation, uint64_t value,
		       uint64_t limit)
{
	long result = syscall(SYS_futex, word, operation | scene->flag, (int)MINIMUM(value, INT_MAX),
			      (unsigned long)MINIMUM(limit, INT_MAX), &scene->second, 0);

	return result < 0 ? -errno : result;
}

static struct error *scene_init(struct scene *scene, SETTINGS *settings, struct invocation *invocation)
{
	struct futex_bench_settings *options = &settings->futex;

	options->threads = options->threads ?: crew_cpu_count();
	*scene = (struct scene){ settings, invocation, options, options->is_shared ? "shared" : "private",
				 options->is_shared ? 0 : FUTEX_PRIVATE_FLAG };
	if (options->threads > MOST_MEMBERS)
		return error_usage("there may be at most %d threads", MOST_MEMBERS);
	if (options->locks_memory && mlockall(MCL_CURRENT | MCL_FUTURE))
		return error_append(error_system(errno, "cannot lock the memory"), "; raise `ulimit -l`");
	if (options->buckets != -1 && prctl(PRCTL_FUTEX_HASH, SET_BUCKETS, (long)options->buckets, 0L, 0L))
		return error_append(error_system(errno, "cannot get %d hash buckets", options->buckets),
				    "; that takes Linux 6.17, and 0 or a power of two above 1");
	return NULL;
}

#define SCENE_PRINT(scene, ...) bench_print((scene)->settings, (scene)->invocation, __VA_ARGS__)

static struct error *print_buckets(const struct scene *scene)
{
	int count = prctl(PRCTL_FUTEX_HASH, GET_BUCKETS, 0L, 0L, 0L);

	if (count <= 0)
		return count ? NULL : SCENE_PRINT(scene, "Futex hashing: global hash\n");
	if (scene->options->buckets > 0)
		return SCENE_PRINT(scene, "Futex hashing: %d hash buckets\n", count);
	return SCENE_PRINT(scene, "Futex hashing: auto resized to %d buckets\n", count);
}

/* Benchmarks that count operations for some time */

struct runner {
	struct scene *scene;
	uint32_t *words;
	uint64_t count, operations;
};

/* Waits that fail at once, so that they only look the futex up. */
static int probe_futexes(void *argument)
{
	struct runner *runner = argument;
	uint64_t operations = 0;

	do {
		for (uint64_t i = 0; i < runner->count; i++, operations++) {
			long result = call_futex(runner->scene, &runner->words[i], FUTEX_WAIT, 1, 0);

			if (result != -EAGAIN)
				return result < 0 ? (int)-result : EPROTO;
		}
	} while (!runner->scene->is_over);
	runner->operations += operations;
	return 0;
}

static int lock_and_unlock(void *argument)
{
	struct runner *runner = argument;
	uint64_t operations = 0;

	do {
		long result = call_futex(runner->scene, runner->words, FUTEX_LOCK_PI, 0, 0);

		if (!result) {
			usleep(1);
			result = call_futex(runner->scene, runner->words, FUTEX_UNLOCK_PI, 0, 0);
			operations++;
		}
		if (result && result != -EAGAIN && result != -EINTR)
			return (int)-result;
	} while (!runner->scene->is_over);
	runner->operations += operations;
	return 0;
}

/* Adds to the time, and to each runner's operations. */
static struct error *race(struct scene *scene, crew_job *job, struct runner *runners, uint64_t *nanoseconds)
{
	AUTO_CREW crew;

	TRY(crew_init(&crew, scene->options->threads, true));
	scene->is_over = false;
	for (size_t i = 0; i < scene->options->threads; i++)
		TRY(crew_add(&crew, job, &runners[i]));
	TRY(crew_gather(&crew));
	crew_pin(&crew);
	uint64_t start = bench_now();

	crew_release(&crew);
	for (uint64_t second = 0; second < scene->options->seconds && !interrupt_is_requested(); second++)
		sleep(1);
	scene->is_over = true;
	struct error *error = crew_join(&crew);

	*nanoseconds += bench_now() - start;
	return error;
}

static struct error *print_runner(const struct scene *scene, crew_job *job, size_t index,
				  const struct runner *runner, uint64_t rate)
{
	if (runner->count > 1)
		return SCENE_PRINT(scene, "[thread %2zu] futexes: %p ... %p [ %" PRIu64 " ops/sec ]\n", index,
				   (void *)runner->words, (void *)&runner->words[runner->count - 1], rate);
	return SCENE_PRINT(scene, "[thread %*zu] futex: %p [ %" PRIu64 " ops/sec ]\n",
			   job == probe_futexes ? 2 : 3, index, (void *)runner->words, rate);
}

/* Each thread gets `count` futexes, which are its own unless `are_common`. */
static struct error *count_operations(struct scene *scene, crew_job *job, uint64_t count, bool are_common)
{
	uint64_t threads = scene->options->threads, stride = ALIGN_UP(count, LINE_WORDS), nanoseconds = 0,
		 runs = 0;
	AUTO_FREE struct runner *runners = NEW_ARRAY(struct runner, threads);
	AUTO_FREE uint32_t *words = NEW_ARRAY(uint32_t, threads * stride);
	struct spread rates = { 0 };

	for (size_t i = 0; i < threads; i++)
		runners[i] = (struct runner){ scene, are_common ? words : words + i * stride, count };
	interrupt_catch();
	do
		TRY(race(scene, job, runners, &nanoseconds));
	while (++runs < scene->settings->runs && !interrupt_is_requested());
	for (size_t i = 0; i < threads; i++) {
		uint64_t rate = (uint64_t)((double)runners[i].operations * 1e9 / (double)nanoseconds);

		spread_add(&rates, rate);
		if (!scene->options->is_silent)
			TRY(print_runner(scene, job, i, &runners[i], rate));
	}
	TRY(SCENE_PRINT(scene,
			"%sAveraged %" PRIu64 " operations/sec (+- %.2f%%), total secs = %" PRIu64 "\n",
			scene->options->is_silent ? "" : "\n", (uint64_t)rates.mean,
			spread_relative_error(&rates), nanoseconds / NANOSECONDS_PER_SECOND));
	return print_buckets(scene) ?: interrupt_is_requested() ? error_stop() : NULL;
}

static struct error *run_hash(void *settings, struct invocation *invocation)
{
	struct scene scene;

	TRY(scene_init(&scene, settings, invocation));
	if (scene.options->futexes > MOST_FUTEXES / scene.options->threads)
		return error_usage("there may be at most %d futexes in all", MOST_FUTEXES);
	TRY(SCENE_PRINT(&scene,
			"Run summary [PID %d]: %" PRIu64 " threads, each operating on %" PRIu64
			" [%s] futexes for %" PRIu64 " secs.\n\n",
			getpid(), scene.options->threads, scene.options->futexes, scene.privacy,
			scene.options->seconds));
	return count_operations(&scene, probe_futexes, scene.options->futexes, false);
}

static struct error *run_lock_pi(void *settings, struct invocation *invocation)
{
	struct scene scene;

	TRY(scene_init(&scene, settings, invocation));
	TRY(SCENE_PRINT(&scene,
			"Run summary [PID %d]: %" PRIu64 " threads doing pi lock/unlock pairing for %" PRIu64
			" secs.\n\n",
			getpid(), scene.options->threads, scene.options->seconds));
	return count_operations(&scene, lock_and_unlock, 1, !scene.options->has_many);
}

/* Benchmarks that time what is done to sleeping threads */

static int sleep_on_futex(void *argument)
{
	struct scene *scene = argument;
	bool gets_lock = scene->options->inherits_priority;
	long result;

	do
		result = call_futex(scene, &scene->first, gets_lock ? FUTEX_WAIT_REQUEUE_PI : FUTEX_WAIT, 0,
				    0);
	while (result == -EINTR || result == -EAGAIN);
	if (gets_lock && !result)
		result = call_futex(scene, &scene->second, FUTEX_UNLOCK_PI, 0, 0);
	if (result)
		scene->is_over = true;
	return (int)-result;
}

/* Returns the calls that it took to reach that many sleepers. It gives up if one of them has failed. */
static uint64_t reach_sleepers(struct scene *scene, uint64_t count, int operation, uint64_t woken,
			       uint64_t moved)
{
	uint64_t calls = 0;

	for (uint64_t reached = 0; reached < count && !scene->is_over;) {
		long result =
			call_futex(scene, &scene->first, operation, MINIMUM(woken, count - reached), moved);

		reached += result > 0 ? (uint64_t)result : 0;
		calls += result > 0;
	}
	return calls;
}

/* It must wake every sleeper, also if it fails. */
typedef struct error *sleeper_run(struct scene *scene, uint64_t run, struct spread *times);

static struct error *time_sleepers(struct scene *scene, sleeper_run *run_once, struct spread *times)
{
	for (uint64_t run = 1; run <= (scene->settings->runs ?: USUAL_RUNS); run++) {
		AUTO_CREW crew;

		TRY(crew_init(&crew, scene->options->threads, true));
		for (size_t i = 0; i < scene->options->threads; i++)
			TRY(crew_add(&crew, sleep_on_futex, scene));
		TRY(crew_gather(&crew));
		crew_pin(&crew);
		crew_release(&crew);
		crew_wait_until_asleep(&crew);
		struct error *error = run_once(scene, run, times);

		TRY(error_first(crew_join(&crew), error));
	}
	return NULL;
}

static struct error *print_mean(const struct scene *scene, const char *verb, const struct spread *times)
{
	TRY(SCENE_PRINT(scene, "%s %" PRIu64 " of %" PRIu64 " threads in %.4f ms (+-%.2f%%)\n", verb,
			scene->options->threads, scene->options->threads, times->mean / 1e6,
			spread_relative_error(times)));
	return print_buckets(scene);
}

static struct error *print_run(const struct scene *scene, uint64_t run, const char *deed,
			       uint64_t nanoseconds)
{
	return scene->options->is_silent ?
		       NULL :
		       SCENE_PRINT(scene, "[Run %" PRIu64 "]: %s of %" PRIu64 " threads in %.4f ms\n", run,
				   deed, scene->options->threads, (double)nanoseconds / 1e6);
}

static struct error *wake_once(struct scene *scene, uint64_t run, struct spread *times)
{
	AUTO_FREE char *deed = format_string("Wokeup %" PRIu64, scene->options->threads);
	uint64_t start = bench_now();

	reach_sleepers(scene, scene->options->threads, FUTEX_WAKE, scene->options->at_once ?: 1, 0);
	uint64_t time = bench_now() - start;

	spread_add(times, time);
	return print_run(scene, run, deed, time);
}

static struct error *run_wake(void *settings, struct invocation *invocation)
{
	struct spread times = { 0 };
	struct scene scene;

	TRY(scene_init(&scene, settings, invocation));
	TRY(SCENE_PRINT(&scene,
			"Run summary [PID %d]: blocking on %" PRIu64
			" threads (at [%s] futex %p), waking up %" PRIu64 " at a time.\n\n",
			getpid(), scene.options->threads, scene.privacy, (void *)&scene.first,
			scene.options->at_once ?: 1));
	return time_sleepers(&scene, wake_once, &times) ?: print_mean(&scene, "Wokeup", &times);
}

static struct error *requeue_once(struct scene *scene, uint64_t run, struct spread *times)
{
	uint64_t threads = scene->options->threads, start = bench_now();
	bool hands_lock = scene->options->inherits_priority;
	uint64_t calls = reach_sleepers(scene, threads, hands_lock ? FUTEX_CMP_REQUEUE_PI : FUTEX_CMP_REQUEUE,
					hands_lock, scene->options->at_once);
	uint64_t time = bench_now() - start;
	AUTO_FREE char *deed = hands_lock ? format_string("Awoke and Requeued (%" PRIu64 "+%" PRIu64 ")",
							  calls, threads - calls) :
					    format_string("Requeued %" PRIu64, threads);

	if (!hands_lock)
		call_futex(scene, &scene->second, FUTEX_WAKE, threads, 0);
	spread_add(times, time);
	return print_run(scene, run, deed, time);
}

static struct error *run_requeue(void *settings, struct invocation *invocation)
{
	struct futex_bench_settings *options = &((SETTINGS *)settings)->futex;
	struct spread times = { 0 };
	struct scene scene;

	TRY(scene_init(&scene, settings, invocation));
	options->at_once = options->broadcasts ? options->threads :
						 MINIMUM(MAXIMUM(options->at_once, 1), options->threads);
	TRY(SCENE_PRINT(&scene,
			"Run summary [PID %d]: Requeuing %" PRIu64 " threads (from [%s] %p to %s%p), %" PRIu64
			" at a time.\n\n",
			getpid(), options->threads, scene.privacy, (void *)&scene.first,
			options->inherits_priority ? "PI " : "", (void *)&scene.second, options->at_once));
	return time_sleepers(&scene, requeue_once, &times) ?: print_mean(&scene, "Requeued", &times);
}

struct waker {
	struct scene *scene;
	uint64_t nanoseconds;
};

/* Here `at_once` is the number of wakers. */
static uint64_t sleepers_of_waker(const struct scene *scene)
{
	return scene->options->threads / scene->options->at_once;
}

static int wake_share(void *argument)
{
	struct waker *waker = argument;
	uint64_t share = sleepers_of_waker(waker->scene), start = bench_now();

	reach_sleepers(waker->scene, share, FUTEX_WAKE, share, 0);
	waker->nanoseconds = bench_now() - start;
	return 0;
}

static struct error *run_wakers(struct scene *scene, struct waker *wakers)
{
	AUTO_CREW crew;

	TRY(crew_init(&crew, scene->options->at_once, true));
	for (size_t i = 0; i < scene->options->at_once; i++) {
		wakers[i].scene = scene;
		TRY(crew_add(&crew, wake_share, &wakers[i]));
	}
	TRY(crew_gather(&crew));
	crew_release(&crew);
	return crew_join(&crew);
}

static struct error *print_latency(const struct scene *scene, const char *prefix, const struct spread *times)
{
	return SCENE_PRINT(scene,
			   "%sAvg per-thread latency (waking %" PRIu64 "/%" PRIu64
			   " threads) in %.4f ms (+-%.2f%%)\n",
			   prefix, sleepers_of_waker(scene), scene->options->threads, times->mean / 1e6,
			   spread_relative_error(times));
}

static struct error *wake_in_parallel(struct scene *scene, uint64_t run, struct spread *times)
{
	AUTO_FREE struct waker *wakers = NEW_ARRAY(struct waker, scene->options->at_once);
	AUTO_FREE char *prefix = format_string("[Run %" PRIu64 "]: ", run);
	struct error *error = run_wakers(scene, wakers);
	struct spread own = { 0 };

	if (error) {
		reach_sleepers(scene, scene->options->threads, FUTEX_WAKE, INT_MAX, 0);
		return error;
	}
	for (size_t i = 0; i < scene->options->at_once; i++) {
		spread_add(&own, wakers[i].nanoseconds);
		spread_add(times, wakers[i].nanoseconds);
	}
	return scene->options->is_silent ? NULL : print_latency(scene, prefix, &own);
}

static struct error *run_wake_parallel(void *settings, struct invocation *invocation)
{
	struct futex_bench_settings *options = &((SETTINGS *)settings)->futex;
	struct spread times = { 0 };
	struct scene scene;

	TRY(scene_init(&scene, settings, invocation));
	if (!options->at_once || options->at_once > options->threads)
		options->at_once = options->threads;
	if (options->threads % options->at_once)
		return error_usage("%" PRIu64 " wakers cannot divide %" PRIu64 " threads evenly",
				   options->at_once, options->threads);
	TRY(SCENE_PRINT(&scene,
			"Run summary [PID %d]: blocking on %" PRIu64 " threads (at [%s] futex %p), %" PRIu64
			" threads waking up %" PRIu64 " at a time.\n\n",
			getpid(), options->threads, scene.privacy, (void *)&scene.first, options->at_once,
			sleepers_of_waker(&scene)));
	TRY(time_sleepers(&scene, wake_in_parallel, &times));
	return print_latency(&scene, "", &times) ?: print_buckets(&scene);
}

#define COMMON_OPTIONS                                                                                \
	OPTION_UNSIGNED('t', "threads", SETTINGS, futex.threads, "N",                                 \
			"threads (default: one for each CPU)"),                                       \
		OPTION_FLAG('S', "shared", SETTINGS, futex.is_shared,                                 \
			    "use futexes that processes could share"),                                \
		OPTION_FLAG('s', "silent", SETTINGS, futex.is_silent, "print only the mean"),         \
		OPTION_FLAG('m', "mlockall", SETTINGS, futex.locks_memory, "keep all memory in RAM"), \
		OPTION_INTEGER('b', "buckets", SETTINGS, futex.buckets, "N",                          \
			       "of the process's own hash table; 0 for the kernel's global one")
#define RUNTIME_OPTION OPTION_POSITIVE('r', "runtime", futex.seconds, "seconds (default: 10)")

static const struct option hash_options[] = {
	RUNTIME_OPTION,
	OPTION_POSITIVE('f', "futexes", futex.futexes, "futexes of each thread (default: 1024)"),
	COMMON_OPTIONS,
	OPTION_END,
};

static const struct option wake_options[] = {
	OPTION_POSITIVE('w', "nwakes", futex.at_once, "threads to wake with each call (default: 1)"),
	COMMON_OPTIONS,
	OPTION_END,
};

static const struct option wake_parallel_options[] = {
	OPTION_UNSIGNED('w', "nwakers", SETTINGS, futex.at_once, "N",
			"waking threads (default: one for each sleeper)"),
	COMMON_OPTIONS,
	OPTION_END,
};

static const struct option requeue_options[] = {
	OPTION_POSITIVE('q', "nrequeue", futex.at_once, "threads to move with each call (default: 1)"),
	OPTION_FLAG('B', "broadcast", SETTINGS, futex.broadcasts, "move all with one call"),
	OPTION_FLAG('p', "pi", SETTINGS, futex.inherits_priority,
		    "move them to a lock with priority inheritance"),
	COMMON_OPTIONS,
	OPTION_END,
};

static const struct option lock_options[] = {
	RUNTIME_OPTION,
	OPTION_FLAG('M', "multi", SETTINGS, futex.has_many, "give each thread its own lock"),
	COMMON_OPTIONS,
	OPTION_END,
};

const struct subcommand futex_benchmarks[] = {
	BENCHMARK("hash", "look futexes up in the kernel's hash table", hash_options, run_hash),
	BENCHMARK("wake", "one thread wakes many", wake_options, run_wake),
	BENCHMARK("wake-parallel", "several threads wake many", wake_parallel_options, run_wake_parallel),
	BENCHMARK("requeue", "move sleeping threads from one futex to another", requeue_options, run_requeue),
	BENCHMARK("lock-pi", "take and release a lock with priority inheritance", lock_options, run_lock_pi),
	{ NULL },
};
