#include "events/metrics/expression.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

enum { MOST_DEPTH = 200, MOST_STEPS = 100000, MOST_OPERANDS = 3 };

/* A binary operator's code is its character. */
enum { STEP_NUMBER = 256, STEP_EVENT, STEP_MINIMUM, STEP_MAXIMUM, STEP_RATIO, STEP_CHOICE };

/* Operands are earlier steps, so one pass evaluates all, and a metric used twice costs once. */
struct expression_step {
	int operation;
	unsigned operand_count, operands[MOST_OPERANDS];
	double number;
	size_t event;
};

static double apply(int operation, double a, double b, double c)
{
	if (operation == STEP_CHOICE)
		return isnan(a) ? NAN : a ? b : c;
	if (isnan(a) || isnan(b))
		return NAN;
	switch (operation) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return b ? a / b : NAN;
	case '%':
		return fmod(trunc(a), trunc(b));
	case '<':
		return a < b;
	case '>':
		return a > b;
	case '&':
		return a && b;
	case '|':
		return a || b;
	case '^':
		return !a != !b;
	case STEP_MINIMUM:
		return fmin(a, b);
	case STEP_MAXIMUM:
		return fmax(a, b);
	default:
		return b ? a / b : 0;
	}
}

double expression_value_for(const struct expression *expression, const double *event_values)
{
	AUTO_FREE double *results = NEW_ARRAY(double, expression->steps.count);

	for (size_t i = 0; i < expression->steps.count; i++) {
		const struct expression_step *step = &expression->steps.items[i];
		const unsigned *operands = step->operands;

		if (step->operation == STEP_NUMBER)
			results[i] = step->number;
		else if (step->operation == STEP_EVENT)
			results[i] = event_values[step->event];
		else
			results[i] = apply(step->operation, results[operands[0]], results[operands[1]],
					   results[operands[2]]);
	}
	return results[expression->steps.count - 1];
}

struct inlined_metric {
	const char *formula;
	unsigned step;
	bool is_complete;
};

struct compiler {
	struct expression *expression;
	const struct expression_scope *scope;
	const char *next;
	unsigned depth;
	VECTOR(struct inlined_metric) metrics;
};

static unsigned add_step(struct compiler *compiler, struct expression_step step)
{
	VECTOR_PUSH(&compiler->expression->steps, step);
	return (unsigned)compiler->expression->steps.count - 1;
}

static unsigned add_number(struct compiler *compiler, double number)
{
	return add_step(compiler, (struct expression_step){ STEP_NUMBER, .number = number });
}

static unsigned add_binary(struct compiler *compiler, int operation, unsigned left, unsigned right)
{
	const struct expression_step *steps = compiler->expression->steps.items;

	if (steps[left].operation == STEP_NUMBER && steps[right].operation == STEP_NUMBER)
		return add_number(compiler, apply(operation, steps[left].number, steps[right].number, 0));
	return add_step(compiler, (struct expression_step){ operation, 2, { left, right } });
}

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || (character && strchr("_.:@?\\", character));
}

/* Skips spaces, and then the text if it comes next. */
static bool take(struct compiler *compiler, const char *text)
{
	size_t length = strlen(text);

	compiler->next += strspn(compiler->next, " \t\r\n");
	if (!text_starts_with(compiler->next, text) ||
	    (isalpha((unsigned char)*text) && is_name_character(compiler->next[length])))
		return false;
	compiler->next += length;
	return true;
}

static struct error *expected(const struct compiler *compiler, const char *what)
{
	if (!*compiler->next)
		return error_create("%s is missing at the formula's end", what);
	return error_create("%s is missing before '%.20s'", what, compiler->next);
}

static struct error *expect(struct compiler *compiler, const char *text)
{
	AUTO_FREE char *quoted = format_string("'%s'", text);

	return take(compiler, text) ? NULL : expected(compiler, quoted);
}

/* A backslash keeps the next character in the name, and "@" stands for a slash. */
static struct error *read_name(struct compiler *compiler, struct buffer *name)
{
	take(compiler, "");
	for (; is_name_character(*compiler->next); compiler->next++) {
		bool is_escaped = compiler->next[0] == '\\' && compiler->next[1];

		compiler->next += is_escaped;
		buffer_add_char(name, *compiler->next == '@' && !is_escaped ? '/' : *compiler->next);
	}
	return name->size ? NULL : expected(compiler, "a value");
}

static struct error *parse_choice(struct compiler *compiler, unsigned *out);

static struct error *parse_formula(struct compiler *compiler, const char *formula, unsigned *out)
{
	const char *resume = compiler->next;

	compiler->next = formula;
	TRY(parse_choice(compiler, out));
	if (*compiler->next)
		return expected(compiler, "an operator");
	compiler->next = resume;
	return NULL;
}

static struct error *inline_metric(struct compiler *compiler, const char *name, const char *formula,
				   unsigned *out)
{
	size_t index = compiler->metrics.count;

	VECTOR_FOR_EACH (metric, &compiler->metrics) {
		*out = metric->step;
		if (metric->formula == formula)
			return metric->is_complete ? NULL :
						     error_create("%s is defined through itself", name);
	}
	VECTOR_PUSH(&compiler->metrics, (struct inlined_metric){ formula });
	TRY(parse_formula(compiler, formula, out));
	compiler->metrics.items[index] = (struct inlined_metric){ formula, *out, true };
	return NULL;
}

static struct error *add_fact(struct compiler *compiler, const char *name, const char *argument,
			      unsigned *out)
{
	double value;

	TRY(compiler->scope->fact(compiler->scope->context, name, argument, &value));
	*out = add_number(compiler, value);
	return NULL;
}

static struct error *parse_call(struct compiler *compiler, const char *function, unsigned *out)
{
	int operation = text_equal(function, "min")	? STEP_MINIMUM :
			text_equal(function, "max")	? STEP_MAXIMUM :
			text_equal(function, "d_ratio") ? STEP_RATIO :
							  0;
	AUTO_BUFFER argument = { 0 };
	unsigned left, right;

	if (operation) {
		TRY(parse_choice(compiler, &left) ?: expect(compiler, ",") ?: parse_choice(compiler, &right));
		*out = add_binary(compiler, operation, left, right);
	} else {
		TRY(read_name(compiler, &argument) ?:
			    add_fact(compiler, function, buffer_string(&argument), out));
	}
	return expect(compiler, ")");
}

static struct error *parse_name(struct compiler *compiler, unsigned *out)
{
	struct string_list *events = &compiler->expression->events;
	bool is_fact = take(compiler, "#");
	AUTO_BUFFER text = { 0 };

	TRY(read_name(compiler, &text));
	const char *name = buffer_string(&text);

	if (is_fact)
		return add_fact(compiler, name, NULL, out);
	if (take(compiler, "("))
		return parse_call(compiler, name, out);
	const char *formula = compiler->scope->formula_of(compiler->scope->context, name);

	if (formula)
		return inline_metric(compiler, name, formula, out);
	*out = add_step(compiler, (struct expression_step){ STEP_EVENT, .event = events->count });
	string_list_add(events, name);
	return NULL;
}

static struct error *parse_operand(struct compiler *compiler, unsigned *out)
{
	bool is_negative = false;
	char *end;

	while (take(compiler, "-"))
		is_negative = !is_negative;
	double number = strtod(compiler->next, &end);

	if (compiler->expression->steps.count > MOST_STEPS)
		return error_create("the formula has more than %d parts", MOST_STEPS);
	if (take(compiler, "(")) {
		TRY(parse_choice(compiler, out) ?: expect(compiler, ")"));
	} else if (end > compiler->next && !isalpha((unsigned char)*compiler->next) &&
		   !is_name_character(*end)) {
		compiler->next = end;
		*out = add_number(compiler, number);
	} else {
		TRY(parse_name(compiler, out));
	}
	if (is_negative)
		*out = add_binary(compiler, '-', add_number(compiler, 0), *out);
	return NULL;
}

static struct error *parse_binary(struct compiler *compiler, size_t level, unsigned *out)
{
	static const char *const loosest_first[] = { "|", "^", "&", "<>", "+-", "*/%" };

	if (level == COUNT_OF(loosest_first))
		return parse_operand(compiler, out);
	TRY(parse_binary(compiler, level + 1, out));
	while (take(compiler, "") && *compiler->next && strchr(loosest_first[level], *compiler->next)) {
		int operation = (unsigned char)*compiler->next++;
		unsigned right;

		TRY(parse_binary(compiler, level + 1, &right));
		*out = add_binary(compiler, operation, *out, right);
	}
	return NULL;
}

static struct error *parse_choice(struct compiler *compiler, unsigned *out)
{
	unsigned condition, otherwise;

	if (++compiler->depth > MOST_DEPTH)
		return error_create("the formula is nested more than %d deep", MOST_DEPTH);
	TRY(parse_binary(compiler, 0, out));
	if (take(compiler, "if")) {
		TRY(parse_binary(compiler, 0, &condition) ?: expect(compiler, "else"));
		TRY(parse_choice(compiler, &otherwise));
		struct expression_step known = compiler->expression->steps.items[condition];

		if (known.operation == STEP_NUMBER && !isnan(known.number))
			*out = known.number ? *out : otherwise;
		else
			*out = add_step(compiler, (struct expression_step){
							  STEP_CHOICE, 3, { condition, *out, otherwise } });
	}
	compiler->depth--;
	return NULL;
}

static size_t number_of_event(struct string_list *events, const char *name)
{
	for (size_t i = 0; i < events->count; i++)
		if (strcasecmp(events->items[i], name) == 0)
			return i;
	string_list_add(events, name);
	return events->count - 1;
}

/* Ends the steps at the result, and keeps once each event that the result depends on. */
static void prune(struct expression *expression, unsigned result)
{
	AUTO_FREE bool *is_needed = NEW_ARRAY(bool, result + 1);
	AUTO_STRING_LIST named = expression->events;

	expression->events = (struct string_list){ 0 };
	expression->steps.count = result + 1;
	is_needed[result] = true;
	for (size_t i = result + 1; i-- > 0;)
		for (unsigned j = 0; is_needed[i] && j < expression->steps.items[i].operand_count; j++)
			is_needed[expression->steps.items[i].operands[j]] = true;
	for (size_t i = 0; i <= result; i++) {
		struct expression_step *step = &expression->steps.items[i];

		if (!is_needed[i])
			*step = (struct expression_step){ STEP_NUMBER };
		else if (step->operation == STEP_EVENT)
			step->event = number_of_event(&expression->events, named.items[step->event]);
	}
}

struct error *expression_compile(struct expression *expression, const char *formula,
				 const struct expression_scope *scope)
{
	struct compiler compiler = { expression, scope };
	unsigned result = 0;

	*expression = (struct expression){ 0 };
	struct error *error = parse_formula(&compiler, formula, &result);

	VECTOR_DEINIT(&compiler.metrics);
	if (error)
		expression_deinit(expression);
	else
		prune(expression, result);
	return error;
}

void expression_deinit(struct expression *expression)
{
	string_list_deinit(&expression->events);
	VECTOR_DEINIT(&expression->steps);
}
