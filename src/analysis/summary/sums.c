#include "analysis/summary/sums.h"

void sums_add(struct sums *sums, const struct sums *more)
{
	sums->wall += more->wall;
	sums->cpu += more->cpu;
	sums->user += more->user;
	sums->system += more->system;
	sums->is_spread |= more->is_spread;
	sums->sampled_user += more->sampled_user;
	sums->sampled_system += more->sampled_system;
	sums->switched_cpu += more->switched_cpu;
	sums->lost += more->lost;
	for (size_t i = 0; i < more->events.count; i++) {
		struct event_sums *own = sums_event(sums, i), other = more->events.items[i];

		own->samples += other.samples;
		own->sampled += other.sampled;
		own->variance += other.variance;
		own->counted += other.counted;
		own->should_run += other.should_run;
		own->ran += other.ran;
		own->has_count |= other.has_count;
	}
}

void sums_deinit(struct sums *sums)
{
	VECTOR_DEINIT(&sums->events);
}
