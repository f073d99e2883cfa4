#include "analysis/summary/thread_times.h"

#include "base/clock.h"

enum { ENOUGH_SAMPLES = 8 };

/* The user part of some time, in any unit. Nothing is known if `whole` is 0. */
struct share {
	uint64_t user, whole;
};

static uint64_t cpu_of_threads(const struct gatherer *gatherer)
{
	uint64_t sum = 0;

	VECTOR_FOR_EACH (thread, &gatherer->threads)
		sum += (*thread)->sums.cpu;
	return sum;
}

/*
 * Polls of an heir show no increase until it passes the time of the thread that it replaced, and they
 * include what it used before the recording. The whole run tells how much is lacking or too much.
 */
static void settle_heirs(struct gatherer *gatherer, uint64_t whole)
{
	uint64_t sum = cpu_of_threads(gatherer);

	VECTOR_FOR_EACH (slot, &gatherer->threads) {
		struct gathered_thread *thread = *slot;

		if (!thread->has_heir)
			continue;
		uint64_t less =
			MINIMUM(excess(sum, whole), excess(thread->sums.cpu, thread->time_before_heir));
		uint64_t sampled =
			gatherer->clock ? thread->sums.sampled_user + thread->sums.sampled_system : 0;
		uint64_t lacking = MAXIMUM(thread->time_before_heir, excess(sampled, thread->sums.cpu));
		uint64_t more = MINIMUM(excess(whole, sum), lacking);

		thread->sums.cpu += more - less;
		thread->is_estimated = more + less > thread->sums.cpu / 100;
		sum += more - less;
	}
}

/* Gives the time that no thread accounts for to those that ended, by what was sampled of their last moments. */
static void estimate_ends(struct gatherer *gatherer, uint64_t whole)
{
	uint64_t missing = excess(whole, cpu_of_threads(gatherer)), sampled = 0;

	if (gatherer->scope != SCOPE_SYSTEM && missing <= whole / 100)
		return;
	VECTOR_FOR_EACH (thread, &gatherer->threads)
		sampled += (*thread)->end_time ? (*thread)->sampled_since_poll : 0;
	VECTOR_FOR_EACH (thread, &gatherer->threads) {
		if (!(*thread)->end_time)
			continue;
		(*thread)->is_estimated = true;
		if (gatherer->scope != SCOPE_SYSTEM)
			(*thread)->sums.cpu += prorated(missing, (*thread)->sampled_since_poll, sampled);
	}
}

static bool sees_both_modes(const struct event *event)
{
	return event && !event->attribute.exclude_user && !event->attribute.exclude_kernel;
}

/*
 * The threads and the whole are measured by different clocks, at different moments. With -C or -G a poll
 * even includes time that the whole leaves out, and then only the samples tell what a thread did within.
 */
static void fit_into_whole(struct gatherer *gatherer, uint64_t whole)
{
	uint64_t sum = cpu_of_threads(gatherer), over = excess(sum, whole);

	if (gatherer->scope == SCOPE_SYSTEM && over > whole / 10 && sees_both_modes(gatherer->clock)) {
		VECTOR_FOR_EACH (thread, &gatherer->threads) {
			struct sums *sums = &(*thread)->sums;

			sums->cpu = sums->sampled_user + sums->sampled_system;
			sums->user = sums->system = 0;
		}
		sum = cpu_of_threads(gatherer);
	}
	VECTOR_FOR_EACH (thread, &gatherer->threads) {
		(*thread)->is_estimated |= over > whole / 100;
		if (sum > whole)
			(*thread)->sums.cpu = prorated((*thread)->sums.cpu, whole, sum);
	}
}

/* A clock that sees user code alone samples a thread once it has run for a period, so each life loses a part. */
static struct share sampled_share(const struct gatherer *gatherer, const struct sums *sums, uint64_t lives)
{
	const struct event *event = gatherer->timing_event;

	if (sees_both_modes(event) && sums_get_event(sums, event->index).samples >= ENOUGH_SAMPLES)
		return (struct share){ sums->sampled_user, sums->sampled_user + sums->sampled_system };
	if (!gatherer->clock || event->attribute.exclude_user || !event->attribute.exclude_kernel)
		return (struct share){ 0 };
	uint64_t rate = event->attribute.sample_period ?: 1;
	uint64_t period = event->attribute.freq ? NANOSECONDS_PER_SECOND / rate : rate;

	return sums->cpu / (period ?: 1) >= MAXIMUM(2 * lives, (uint64_t)ENOUGH_SAMPLES) ?
		       (struct share){ MINIMUM(sums->sampled_user, sums->cpu), sums->cpu } :
		       (struct share){ 0 };
}

/* For the time that neither a thread's polls nor its own samples split. `rest` belongs to no thread. */
static struct share common_share(const struct gatherer *gatherer, uint64_t rest)
{
	struct sums unpolled = { .cpu = rest };
	uint64_t lives = 0, user = gatherer->used_user, system = gatherer->used_system;

	VECTOR_FOR_EACH (thread, &gatherer->threads) {
		const struct sums *sums = &(*thread)->sums;

		user = excess(user, sums->user);
		system = excess(system, sums->system);
		/* A long thread that has its own split would outweigh the short ones that need this. */
		if ((sums->cpu && sums->user + sums->system >= sums->cpu - sums->cpu / 2) ||
		    sampled_share(gatherer, sums, 1).whole)
			continue;
		sums_add(&unpolled, sums);
		lives += sums->cpu || (*thread)->start_time;
	}
	struct share share = user + system ? (struct share){ user, user + system } :
					     sampled_share(gatherer, &unpolled, lives);

	sums_deinit(&unpolled);
	return share;
}

static void split_thread(const struct gatherer *gatherer, struct gathered_thread *thread, struct share common)
{
	const struct sums *sums = &thread->sums;
	uint64_t polled = sums->user + sums->system, unpolled = excess(sums->cpu, polled);
	struct share sampled = sampled_share(gatherer, sums, 1);

	if (sampled.whole && !is_split_by_polls(sums)) {
		uint64_t by_samples = prorated(sums->cpu, sampled.user, sampled.whole);

		thread->user_time = sums->user + MINIMUM(excess(by_samples, sums->user), unpolled);
	} else if (polled >= unpolled) {
		thread->user_time = prorated(sums->cpu, sums->user, polled);
	} else {
		thread->user_time = sums->user + prorated(unpolled, common.user, common.whole);
		thread->unsplit_time = common.whole ? 0 : unpolled;
	}
}

struct run_split thread_times_settle(struct gatherer *gatherer)
{
	uint64_t counted = gatherer->whole.cpu;
	uint64_t whole = gatherer->has_usage ? gatherer->used_user + gatherer->used_system : counted;

	if (whole) {
		settle_heirs(gatherer, MINIMUM(whole, counted));
		estimate_ends(gatherer, MINIMUM(whole, counted));
		fit_into_whole(gatherer, whole);
	}
	uint64_t rest = excess(counted, cpu_of_threads(gatherer));
	struct share common = common_share(gatherer, gatherer->scope == SCOPE_SYSTEM ? 0 : rest);
	struct run_split split = { prorated(rest, common.user, common.whole), common.whole ? 0 : rest,
				   cpu_of_threads(gatherer) >= whole - whole / 100 };

	VECTOR_FOR_EACH (thread, &gatherer->threads) {
		split_thread(gatherer, *thread, common);
		split.user += (*thread)->user_time;
		split.unsplit += (*thread)->unsplit_time;
	}
	return split;
}
