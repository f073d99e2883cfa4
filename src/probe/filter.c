#include "probe/filter.h"

#include <fnmatch.h>

#include "base/text.h"

enum { MOST_DEPTH = 64 };

struct evaluation {
	const char *next, *name, *alias;
	unsigned depth;
	bool is_malformed;
};

static bool take(struct evaluation *evaluation, char sign)
{
	evaluation->next += strspn(evaluation->next, " \t");
	if (*evaluation->next != sign)
		return false;
	evaluation->next += !!sign;
	return true;
}

static bool evaluate_alternatives(struct evaluation *evaluation);

static bool evaluate_operand(struct evaluation *evaluation)
{
	bool is_negated = false;

	while (take(evaluation, '!'))
		is_negated = !is_negated;
	if (evaluation->depth < MOST_DEPTH && take(evaluation, '(')) {
		evaluation->depth++;
		bool result = evaluate_alternatives(evaluation);

		evaluation->depth--;
		evaluation->is_malformed |= !take(evaluation, ')');
		return result != is_negated;
	}
	AUTO_FREE char *pattern = copy_string_part(evaluation->next, strcspn(evaluation->next, " \t&|()"));

	evaluation->next += strlen(pattern);
	evaluation->is_malformed |= !*pattern;
	return is_negated != (!fnmatch(pattern, evaluation->name, 0) ||
			      (evaluation->alias && !fnmatch(pattern, evaluation->alias, 0)));
}

static bool evaluate_alternatives(struct evaluation *evaluation)
{
	bool any = false;

	do {
		bool all = true;

		do
			all &= evaluate_operand(evaluation);
		while (take(evaluation, '&'));
		any |= all;
	} while (take(evaluation, '|'));
	return any;
}

struct error *name_filter_check(const char *filter)
{
	struct evaluation evaluation = { filter, "" };

	evaluate_alternatives(&evaluation);
	if (!evaluation.is_malformed && take(&evaluation, '\0'))
		return NULL;
	return error_usage("'%s' is no filter: join patterns with !, & and |, and match the parentheses",
			   filter);
}

bool name_filter_accepts(const char *filter, const char *name, const char *alias)
{
	return evaluate_alternatives(&(struct evaluation){ filter, name, alias });
}
