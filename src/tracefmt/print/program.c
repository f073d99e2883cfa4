#include "tracefmt/print/program.h"

#include "tracefmt/print/parser.h"

enum { MOST_STEPS = 1024 };

static const struct expression *take_argument(struct parser *parser)
{
	lexer_expect(&parser->lexer, ",");

	struct expression argument = parse_expression(parser);

	return arena_copy(parser->arena, &argument, sizeof(argument));
}

static const char *read_flags(const char *text, struct print_style *style)
{
	for (;; text++) {
		if (*text == '-')
			style->aligns_left = true;
		else if (*text == '0')
			style->pads_with_zeros = true;
		else if (*text == '#')
			style->has_base_prefix = true;
		else if (*text == '+' || *text == ' ')
			style->positive_sign = (char)(style->positive_sign == '+' ? '+' : *text);
		else
			return text;
	}
}

static const char *read_amount(struct parser *parser, const char *text, int *amount,
			       const struct expression **argument)
{
	*amount = 0;
	if (*text == '*') {
		*argument = take_argument(parser);
		return text + 1;
	}
	for (; *text >= '0' && *text <= '9'; text++)
		*amount = MINIMUM(*amount * 10 + (*text - '0'), MOST_WIDTH);
	return text;
}

static const char *read_size(const char *text, uint8_t long_size, uint8_t *size)
{
	bool is_doubled = text[0] && text[0] == text[1];

	switch (*text) {
	case 'h':
		*size = is_doubled ? 1 : 2;
		return text + 1 + is_doubled;
	case 'l':
		*size = is_doubled ? 8 : long_size;
		return text + 1 + is_doubled;
	case 'L':
	case 'j':
		*size = 8;
		return text + 1;
	case 'z':
	case 'Z':
	case 't':
		*size = long_size;
		return text + 1;
	default:
		*size = 4;
		return text;
	}
}

static enum conversion conversion_of(char letter)
{
	static const enum conversion conversions[128] = {
		['d'] = CONVERSION_SIGNED,    ['i'] = CONVERSION_SIGNED,    ['u'] = CONVERSION_UNSIGNED,
		['x'] = CONVERSION_HEX,	      ['X'] = CONVERSION_UPPER_HEX, ['o'] = CONVERSION_OCTAL,
		['c'] = CONVERSION_CHARACTER, ['s'] = CONVERSION_STRING,    ['p'] = CONVERSION_POINTER,
	};

	return (uint8_t)letter < COUNT_OF(conversions) ? conversions[(uint8_t)letter] : CONVERSION_NONE;
}

/* Most arguments are a field or a fixed element of one, perhaps under a cast that changes nothing. */
static struct trace_field place_of(const struct expression *value, struct integer_type printed_type)
{
	if (value->kind == EXPRESSION_CAST && value->type.size >= printed_type.size)
		value = value->operands[0];
	if (value->kind == EXPRESSION_FIELD)
		return *value->field;
	if (value->kind != EXPRESSION_ELEMENT)
		return (struct trace_field){ 0 };

	const struct expression *array = value->operands[0], *index = value->operands[1];

	if (array->kind != EXPRESSION_CONTENTS || array->field->place != TRACE_FIELD_FIXED ||
	    index->kind != EXPRESSION_CONSTANT || index->value >= array->field->size / value->type.size)
		return (struct trace_field){ 0 };
	return (struct trace_field){ .offset =
					     array->field->offset + (uint32_t)index->value * value->type.size,
				     .size = value->type.size,
				     .is_signed = value->type.is_signed,
				     .swap = array->field->swap };
}

/* `text` follows a percent sign. Returns what follows the conversion. */
static const char *read_conversion(struct parser *parser, const char *text, struct print_step *step)
{
	struct print_style *style = &step->style;

	style->precision = NO_PRECISION;
	text = read_amount(parser, read_flags(text, style), &style->width, &step->width);
	if (*text == '.')
		text = read_amount(parser, text + 1, &style->precision, &step->precision);
	text = read_size(text, parser->format->machine.long_size, &step->type.size);
	step->conversion = conversion_of(*text);
	if (step->conversion == CONVERSION_NONE) {
		lexer_fail(&parser->lexer);
		return "";
	}
	text++;
	if (step->conversion == CONVERSION_POINTER) {
		size_t length = pointer_extension_length(text);

		memcpy(step->extension, text, MINIMUM(length, sizeof(step->extension) - 1));
		text += length;
		step->type.size = parser->format->machine.long_size;
	}
	step->type.is_signed = step->conversion == CONVERSION_SIGNED;
	step->is_plain = step->conversion <= CONVERSION_HEX && !step->width &&
			 style->precision == NO_PRECISION && !style->has_base_prefix &&
			 !style->positive_sign && !style->aligns_left &&
			 !(style->pads_with_zeros && step->type.is_signed);
	step->value = take_argument(parser);
	step->place = place_of(step->value, step->type);
	step->is_plain &= !step->value->is_guess;
	step->is_bare =
		step->is_plain && !style->width && step->place.size && step->literal_length <= SHORT_LITERAL;
	return text;
}

static const char *read_step(struct parser *parser, const char *text, struct print_step *step)
{
	*step = (struct print_step){ text, strcspn(text, "%") };
	text += step->literal_length;
	if (!*text)
		return text;
	if (text[1] != '%')
		return read_conversion(parser, text + 1, step);
	step->literal_length++;
	return text + 2;
}

static const char *parse_padded_string(struct parser *parser)
{
	const char *text = parse_string(parser);
	size_t size = strlen(text) + 1;

	return memcpy(arena_allocate(parser->arena, size + SHORT_LITERAL), text, size);
}

const struct print_program *print_program_compile(struct arena *arena, const struct trace_format *format,
						  const char *text, const struct trace_name_table **tables)
{
	struct parser parser = { lexer_over(text), arena, format, tables };
	struct print_program program = { 0 };
	AUTO_BUFFER steps = { 0 };

	for (const char *rest = parse_padded_string(&parser); *rest && !parser.lexer.failed;) {
		struct print_step step;

		rest = read_step(&parser, rest, &step);
		buffer_add(&steps, &step, sizeof(step));
		if (++program.step_count > MOST_STEPS)
			lexer_fail(&parser.lexer);
	}
	while (lexer_accept(&parser.lexer, ",")) /* printf ignores further arguments */
		parse_expression(&parser);
	if (parser.lexer.failed || parser.lexer.kind != TOKEN_END) {
		*tables = NULL;
		return NULL;
	}
	program.steps = arena_copy(arena, buffer_string(&steps), steps.size + 1);
	return arena_copy(arena, &program, sizeof(program));
}

const struct expression *print_program_text_of(const struct trace_format *format,
					       const struct trace_field *field)
{
	for (size_t i = 0; field && format->program && i < format->program->step_count; i++) {
		const struct print_step *step = &format->program->steps[i];

		if (step->conversion == CONVERSION_STRING &&
		    step->value->fields_used & trace_format_field_bit(format, field))
			return step->value;
	}
	return NULL;
}
