#include "analysis/cluster/imbalance.h"

#include <math.h>

static struct rank_spread spread_of(const struct reduction *reduction, const struct moments *moments,
				    size_t source_count)
{
	long double ranks = reduction->sources.count, mean = moments->sum / ranks;
	long double variance = (long double)moments->squares / ranks - mean * mean;
	uint64_t least = source_count < reduction->sources.count ? 0 : moments->least;

	return (struct rank_spread){
		.mean = (double)mean,
		.deviation = variance > 0 && least < moments->most ? (double)sqrtl(variance) : 0,
		.least = least,
		.most = moments->most,
		.slowest = &reduction->sources.items[moments->slowest],
	};
}

static struct rank_spread spread_of_all(const struct reduction *reduction, size_t event)
{
	struct moments moments = { .least = UINT64_MAX };

	for (uint32_t i = 0; i < reduction->sources.count; i++) {
		uint64_t weight = reduction->sources.items[i].events[event].sampled.weight;

		if (weight > moments.most)
			moments.slowest = i;
		moments.sum += weight;
		moments.squares += (unsigned __int128)weight * weight;
		moments.least = MINIMUM(moments.least, weight);
		moments.most = MAXIMUM(moments.most, weight);
	}
	return spread_of(reduction, &moments, reduction->sources.count);
}

static int compare_spreads(const void *left, const void *right)
{
	const struct rank_spread *a = left, *b = right;
	int order = COMPARE(rank_spread_excess(b), rank_spread_excess(a)) ?: COMPARE(b->mean, a->mean);

	return order ?: strcmp(a->name, b->name) ?: strcmp(a->binary, b->binary);
}

void imbalance_init(struct imbalance *imbalance, const struct reduction *reduction, size_t event,
		    bool with_callees)
{
	*imbalance = (struct imbalance){ reduction, event, with_callees, spread_of_all(reduction, event) };
	VECTOR_FOR_EACH (each, &reduction->functions) {
		const struct reduced_function *function = *each;
		const struct moments *moments = with_callees ? &function->with_callees : &function->self;

		if (function->event != event || !moments->sum)
			continue;
		struct rank_spread spread = spread_of(reduction, moments, function->source_count);

		spread.name = function->name ?: "[unknown]";
		spread.binary = function->binary ?: "[unknown]";
		VECTOR_PUSH(&imbalance->functions, spread);
	}
	VECTOR_SORT(&imbalance->functions, compare_spreads);
}

void imbalance_deinit(struct imbalance *imbalance)
{
	VECTOR_DEINIT(&imbalance->functions);
}
