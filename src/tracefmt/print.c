#include "tracefmt/print.h"

#include <ctype.h>

#include "base/digits.h"
#include "tracefmt/print/program.h"

static void pad(size_t start, const struct print_style *style, struct buffer *out)
{
	size_t length = out->size - start;

	if (length >= (size_t)style->width)
		return;

	size_t missing = (size_t)style->width - length;

	buffer_add_repeated(out, ' ', missing);
	if (!style->aligns_left) {
		memmove(out->data + start + missing, out->data + start, length);
		memset(out->data + start, ' ', missing);
	}
}

static void print_number(enum conversion conversion, uint64_t value, const struct print_style *style,
			 struct buffer *out)
{
	const char *alphabet = conversion == CONVERSION_UPPER_HEX ? "0123456789ABCDEF" : "0123456789abcdef";
	unsigned base = conversion == CONVERSION_OCTAL ? 8 : conversion >= CONVERSION_HEX ? 16 : 10;
	int least_digits = style->precision == NO_PRECISION ? 1 : style->precision, count = 0;
	size_t start = out->size;
	char digits[24];

	if (conversion == CONVERSION_SIGNED && (int64_t)value < 0) {
		buffer_add_char(out, '-');
		value = -value;
	} else if (conversion == CONVERSION_SIGNED && style->positive_sign) {
		buffer_add_char(out, style->positive_sign);
	} else if (style->has_base_prefix && value && base != 10) {
		buffer_add_string(out, base == 8 ? "0" : conversion == CONVERSION_HEX ? "0x" : "0X");
	}
	for (; value; value /= base)
		digits[sizeof(digits) - (size_t)++count] = alphabet[value % base];
	if (style->pads_with_zeros && !style->aligns_left && style->precision == NO_PRECISION)
		least_digits = MAXIMUM(least_digits, style->width - (int)(out->size - start));
	if (least_digits > count)
		buffer_add_repeated(out, '0', (size_t)(least_digits - count));
	buffer_add(out, digits + sizeof(digits) - count, (size_t)count);
}

static ALWAYS_INLINE uint64_t integer_of(const struct print_step *step, const struct trace_record *record)
{
	uint64_t value = LIKELY(step->place.size) ? (uint64_t)trace_field_integer(&step->place, record->raw) :
						    expression_compute(step->value, record);

	return integer_convert(value, step->type);
}

static struct print_style style_of(const struct print_step *step, const struct trace_record *record)
{
	struct print_style style = step->style;

	if (step->width) {
		int64_t width = (int32_t)expression_integer(step->width, record);

		style.aligns_left |= width < 0;
		style.width = (int)MINIMUM(llabs(width), MOST_WIDTH);
	}
	if (step->precision) {
		int precision = (int)expression_integer(step->precision, record);
		int most = step->conversion == CONVERSION_STRING ? INT32_MAX : MOST_WIDTH;

		style.precision = precision < 0 ? NO_PRECISION : MINIMUM(precision, most);
	}
	return style;
}

static void print_styled(const struct print_step *step, const struct trace_record *record, struct buffer *out)
{
	struct print_style style = style_of(step, record);
	size_t start = out->size;
	char character;

	switch (step->conversion) {
	case CONVERSION_STRING:
		expression_print(step->value, record, out);
		if (style.precision != NO_PRECISION)
			out->size = MINIMUM(out->size, start + (size_t)style.precision);
		break;
	case CONVERSION_CHARACTER:
		if ((character = (char)integer_of(step, record)))
			buffer_add_char(out, character);
		break;
	case CONVERSION_POINTER:
		if (!pointer_print(step, style.width, record, out))
			return;
		break;
	default:
		print_number(step->conversion, integer_of(step, record), &style, out);
	}
	pad(start, &style, out);
}

/* A question mark, and the fields from which the kernel would work the value out. */
static void print_unknown(const struct expression *value, const struct trace_format *format, struct span raw,
			  struct buffer *out)
{
	const char *separator = "(";

	buffer_add_char(out, '?');
	for (const struct trace_field *field = format->fields; field < format->fields + format->field_count;
	     field++) {
		if (!(value->fields_used & trace_format_field_bit(format, field)))
			continue;
		buffer_printf(out, "%s%s=", separator, field->name);
		trace_print_raw_field(field, raw, out);
		separator = ",";
	}
	buffer_add(out, ")", *separator == ',');
}

static __attribute__((noinline)) void run_step(const struct print_step *step,
					       const struct trace_format *format,
					       const struct trace_record *record, struct buffer *out)
{
	const struct print_style *style = &step->style;

	if (LIKELY(step->literal_length <= SHORT_LITERAL))
		buffer_add_short(out, step->literal, step->literal_length, SHORT_LITERAL);
	else
		buffer_add(out, step->literal, step->literal_length);
	if (!step->is_plain) {
		if (step->value && UNLIKELY(step->value->is_guess) &&
		    expression_is_unknown(step->value, record))
			print_unknown(step->value, format, record->raw, out);
		else if (step->conversion != CONVERSION_NONE)
			print_styled(step, record, out);
		return;
	}

	uint64_t value = integer_of(step, record);

	if (step->conversion == CONVERSION_HEX)
		(style->pads_with_zeros ? buffer_add_hex_zero_padded : buffer_add_hex)(out, value,
										       style->width);
	else if (step->conversion == CONVERSION_UNSIGNED)
		(style->pads_with_zeros ? buffer_add_zero_padded : buffer_add_unsigned)(out, value,
											style->width);
	else
		buffer_add_signed(out, (int64_t)value, style->width);
}

/* Most steps are a short text and a field's bare number. Returns the first that is not. */
static inline const struct print_step *run_bare_steps(const struct print_step *step,
						      const struct print_step *end, struct span raw,
						      struct buffer *out)
{
	char *start = buffer_reserve(out, (size_t)(end - step) * (SHORT_LITERAL + DIGITS_ROOM)),
	     *next = start;

	for (; step < end && step->is_bare; step++) {
		uint64_t value =
			integer_convert((uint64_t)trace_field_integer(&step->place, raw), step->type);
		enum conversion conversion = step->conversion;

		memcpy(next, step->literal, SHORT_LITERAL);
		next += step->literal_length;
		if (conversion == CONVERSION_SIGNED && (int64_t)value < 0) {
			*next++ = '-';
			value = -value;
		}
		if (value < 10)
			*next++ = (char)('0' + value);
		else if (conversion == CONVERSION_HEX)
			next = digits_put_hex(next, value, digits_count_hex(value));
		else
			next = digits_put_decimal(next, value, digits_count_decimal(value));
	}
	out->size += (size_t)(next - start);
	return step;
}

static bool is_text(struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (!isprint(bytes.data[i]) && !isspace(bytes.data[i]))
			return false;
	return true;
}

static void print_raw_array(const struct trace_field *field, struct span raw, struct buffer *out)
{
	struct span bytes = trace_field_bytes(field, raw), text = trace_field_text(field, raw);

	if (field->is_string && is_text(text)) {
		buffer_add(out, text.data, text.size);
		return;
	}
	buffer_add_string(out, "ARRAY[");
	for (size_t i = 0; i < bytes.size; i++) {
		buffer_add_string(out, i ? ", " : "");
		buffer_add_hex_zero_padded(out, bytes.data[i], 2);
	}
	buffer_add_char(out, ']');
}

void trace_print_raw_field(const struct trace_field *field, struct span raw, struct buffer *out)
{
	int64_t value = trace_field_integer(field, raw);

	if (field->is_array || !trace_is_integer_size(field->size)) {
		print_raw_array(field, raw, out);
	} else if (field->is_pointer || (field->is_long && !field->is_signed)) {
		buffer_add_string(out, "0x");
		buffer_add_hex(out, trace_field_unsigned(field, raw), 0);
	} else if (field->is_signed) {
		buffer_add_signed(out, value, 0);
	} else {
		buffer_add_unsigned(out, (uint64_t)value, 0);
	}
}

static void print_raw_fields(const struct trace_format *format, struct span raw, struct buffer *out)
{
	buffer_add_string(out, "[FAILED TO PARSE]");
	for (size_t i = format->common_field_count; i < format->field_count; i++) {
		buffer_add_char(out, ' ');
		buffer_add_string(out, format->fields[i].name);
		buffer_add_char(out, '=');
		trace_print_raw_field(&format->fields[i], raw, out);
	}
}

void trace_print(const struct trace_printer *printer, const struct trace_format *format, struct span raw,
		 struct buffer *out)
{
	const struct print_program *program = printer->prefers_short_forms && format->short_program ?
						      format->short_program :
						      format->program;
	struct trace_record record = { raw, format->machine, printer };

	if (!program) {
		print_raw_fields(format, raw, out);
		return;
	}
	for (const struct print_step *step = program->steps, *end = step + program->step_count; step < end;) {
		if (step->is_bare)
			step = run_bare_steps(step, end, raw, out);
		else
			run_step(step++, format, &record, out);
	}
}

bool trace_print_field_name(const struct trace_printer *printer, const struct trace_format *format,
			    const struct trace_field *field, struct span raw, struct buffer *out)
{
	const struct expression *text = print_program_text_of(format, field);
	struct trace_record record = { raw, format->machine, printer };

	if (!text || expression_is_unknown(text, &record))
		return false;
	expression_print(text, &record, out);
	return true;
}
