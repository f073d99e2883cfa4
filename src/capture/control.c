#include "capture/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { READ_SIZE = 4096 };

static const char *const command_names[] = {
	[CONTROL_ENABLE] = "enable", [CONTROL_DISABLE] = "disable",    [CONTROL_STOP] = "stop",
	[CONTROL_PING] = "ping",     [CONTROL_LIST_EVENTS] = "evlist", [CONTROL_SNAPSHOT] = "snapshot",
};

static struct error *open_fifo(const char *path, int *descriptor)
{
	struct stat status;

	if (!stat(path, &status) && !S_ISFIFO(status.st_mode))
		return error_create("%s is not a FIFO; make one with mkfifo", path);
	/* Holding both ends lets writers come and go. */
	*descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *descriptor < 0 ? error_system(errno, "%s", path) : NULL;
}

static struct error *open_numbered(const char *text, int *descriptor)
{
	uint64_t number;

	if (!text_to_unsigned(text, 10, &number) || number > INT_MAX)
		return error_usage("'%s' is not a descriptor", text);
	*descriptor = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	return *descriptor < 0 ? error_system(errno, "descriptor %s", text) : NULL;
}

struct error *control_open(struct control *control, const char *specification)
{
	AUTO_STRING_LIST ends = { 0 };

	*control = (struct control){ .commands = -1, .answers = -1 };
	if (!specification)
		return NULL;

	bool is_fifo = text_starts_with(specification, "fifo:");
	if (is_fifo || text_starts_with(specification, "fd:"))
		string_list_split(&ends, strchr(specification, ':') + 1, ",");
	if (ends.count < 1 || ends.count > 2)
		return error_usage("--control takes fd:COMMANDS[,ANSWERS] or fifo:COMMANDS[,ANSWERS]");
	for (size_t i = 0; i < ends.count; i++)
		TRY(error_prefix((is_fifo ? open_fifo : open_numbered)(ends.items[i], i ? &control->answers :
											  &control->commands),
				 "--control"));
	return NULL;
}

void control_close(struct control *control)
{
	descriptor_close(&control->commands);
	descriptor_close(&control->answers);
	buffer_deinit(&control->received);
}

void control_receive(struct control *control)
{
	struct buffer *received = &control->received;

	if (control->taken) {
		received->size -= control->taken;
		memmove(received->data, received->data + control->taken, received->size);
		control->taken = 0;
	}

	ssize_t length = read(control->commands, buffer_reserve(received, READ_SIZE), READ_SIZE);
	if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
		descriptor_close(&control->commands);
	received->size += (size_t)MAXIMUM(length, 0);
	/* As perf does, take a command without its newline; only a full read may have cut one. */
	if (length < READ_SIZE || received->size > 2 * READ_SIZE)
		buffer_add_char(received, '\n');
}

static struct control_command parse_command(const char *line)
{
	size_t length = strcspn(line, " ");

	for (enum control_kind kind = 0; kind < CONTROL_UNKNOWN; kind++)
		if (strlen(command_names[kind]) == length && !strncmp(line, command_names[kind], length))
			return (struct control_command){ kind, line + length + strspn(line + length, " ") };
	return (struct control_command){ CONTROL_UNKNOWN, line };
}

bool control_next(struct control *control, struct control_command *out)
{
	for (size_t end = control->taken; end < control->received.size; end++) {
		char *text = control->received.data, *line = text + control->taken;

		if (text[end] != '\n' && text[end] != '\r' && text[end] != '\0')
			continue;
		text[end] = '\0';
		control->taken = end + 1;
		if (*line) {
			*out = parse_command(line);
			return true;
		}
	}
	return false;
}

void control_acknowledge(struct control *control)
{
	/* With its NUL: programs written for perf read five bytes. */
	static const char answer[] = "ack\n";

	if (control->answers >= 0 && descriptor_write_all(control->answers, answer, sizeof(answer)) == EPIPE)
		descriptor_close(&control->answers);
}
