#include "analysis/cluster/merge/paths.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "perfdata/recording.h"
#include "perfdata/session_folder.h"
#include "profile/summary/encoding.h"
#include "profile/summary/numbers.h"

enum { HEAD_SIZE = 4096 };

/* What one word gives one member. */
struct parcel {
	struct string_list paths;
	struct error *problem; /* why there are none */
	uint64_t word_key; /* the same on every member */
	uint64_t content_key; /* the same on those that see the same files */

	/* Among the members with that content. */
	unsigned holders, our_turn;
	size_t first_position; /* among the words of the first of them, so that single files take turns too */
	bool is_found_elsewhere;
};

static size_t read_head(const char *path, uint8_t *head, size_t size)
{
	AUTO_CLOSE int descriptor = -1;
	ssize_t got = error_discard(file_open_regular(path, &descriptor)) ? 0 : read(descriptor, head, size);

	return (size_t)MAXIMUM(got, 0);
}

static bool has_known_magic(const char *path)
{
	uint8_t magic[8];
	struct span start = { magic, read_head(path, magic, sizeof(magic)) };

	return recording_has_magic(start) || reduction_has_magic(start);
}

/* As `perf record --threads` writes it; or operf's, whose earlier session is of another run. */
static bool is_one_recording(const char *folder)
{
	AUTO_FREE char *header = format_string("%s/data", folder);
	AUTO_FREE char *session = format_string("%s/samples/" SESSION_CURRENT "/" SESSION_RECORDING, folder);

	return has_known_magic(header) || has_known_magic(session);
}

static bool is_output(const char *path, const char *output)
{
	struct stat ours, theirs;

	return output && text_equal(path_base_name(path), path_base_name(output)) && !stat(path, &ours) &&
	       !stat(output, &theirs) && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* A recorder that is killed as it starts leaves its temporary file, whose name has a random ending. */
static bool is_left_over(const char *name)
{
	return text_ends_with(name, ".old") || text_ends_with(name, UNFINISHED_SUFFIX) ||
	       strstr(name, ".data" UNFINISHED_SUFFIX ".");
}

/* A damaged file has to be named, so the suffix counts as much as the magic. Links to folders are not followed. */
static struct error *search_folder(const char *folder, const char *output, struct string_list *paths)
{
	AUTO_STRING_LIST names = { 0 };
	int code = folder_list(folder, &names);
	struct stat status;

	if (code)
		return error_system(code, "%s", folder);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *path =
			format_string("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", *name);

		if (is_left_over(*name) || is_output(path, output))
			continue;
		/* By its name alone, which spares a shared file system a request for each rank. */
		bool is_summary = text_ends_with(path, REDUCTION_SUFFIX);

		if (!is_summary && !lstat(path, &status) && S_ISDIR(status.st_mode) &&
		    !is_one_recording(path))
			TRY(search_folder(path, output, paths));
		else if (is_summary || text_ends_with(path, ".data") || has_known_magic(path) ||
			 is_one_recording(path))
			string_list_add(paths, path);
	}
	return NULL;
}

static struct error *search_word(const char *word, const char *output, struct string_list *paths,
				 struct stat *status)
{
	if (stat(word, status))
		return error_system(errno, "%s", word);
	if (!S_ISDIR(status->st_mode) || is_one_recording(word))
		string_list_add(paths, word);
	else
		TRY(search_folder(word, output, paths));
	return paths->count ? NULL : error_create("%s has no summaries or recordings in it", word);
}

/* Device numbers differ between the clients of one file system, and so are left out. */
static uint64_t content_key_of(const struct parcel *parcel, const struct stat *status)
{
	uint8_t head[HEAD_SIZE];
	uint64_t key = hash_combine(parcel->word_key, status->st_ino);

	if (!S_ISDIR(status->st_mode))
		key = hash_combine(hash_combine(key, (uint64_t)status->st_mtim.tv_nsec),
				   (uint64_t)status->st_size);
	VECTOR_FOR_EACH (path, &parcel->paths)
		key = hash_bytes(key, *path, strlen(*path));
	return hash_bytes(key, head, read_head(parcel->paths.items[0], head, sizeof(head)));
}

static void fill_parcel(struct parcel *parcel, const char *word, const char *output, bool is_shared)
{
	struct stat status;

	parcel->problem = search_word(word, output, &parcel->paths, &status);
	parcel->content_key = parcel->word_key;
	if (!parcel->problem && is_shared)
		parcel->content_key = content_key_of(parcel, &status);
}

static void count_holders(struct team *team, const struct hash_table *by_word, struct buffer *message)
{
	team->exchange(team, message);
	struct number_reader reader = number_reader_over(message->data, message->size);

	for (unsigned member = 0; member < team->size; member++) {
		for (size_t position = 0, count = take_count(&reader, 2); position < count; position++) {
			uint64_t word_key = take_number(&reader), content_key = take_number(&reader);
			struct parcel *parcel = hash_table_get(by_word, word_key);

			if (!parcel)
				continue;
			parcel->is_found_elsewhere |= content_key != word_key;
			if (content_key != parcel->content_key)
				continue;
			if (!parcel->holders++)
				parcel->first_position = position;
			parcel->our_turn += member < team->member;
		}
	}
}

static void take_our_share(const struct parcel *parcel, struct string_list *paths,
			   struct string_list *problems)
{
	if (!parcel->problem) {
		for (size_t i = 0; i < parcel->paths.count; i++)
			if ((parcel->first_position + i) % parcel->holders == parcel->our_turn)
				string_list_add(paths, parcel->paths.items[i]);
		return;
	}
	/* A node need not have what others have, but one that cannot read its files must say so. */
	bool is_absent = !parcel->problem->system_code || parcel->problem->system_code == ENOENT;

	if (parcel->is_found_elsewhere ? !is_absent : !parcel->our_turn)
		string_list_add(problems, parcel->problem->message);
}

void paths_share_out(struct team *team, const struct string_list *words, const char *output,
		     struct string_list *paths, struct string_list *problems)
{
	AUTO_FREE struct parcel *parcels = NEW_ARRAY(struct parcel, words->count);
	CLEANUP(hash_table_deinit) struct hash_table by_word = { 0 };
	AUTO_BUFFER message = { 0 };

	put_number(&message, words->count);
	for (size_t i = 0; i < words->count; i++) {
		struct parcel *parcel = &parcels[i];

		/* A word that is given twice is two parcels, which makes it a duplicate. */
		parcel->word_key = hash_bytes(0, words->items[i], strlen(words->items[i]));
		while (hash_table_get(&by_word, parcel->word_key))
			parcel->word_key = hash_combine(parcel->word_key, 1);
		hash_table_add(&by_word, parcel->word_key, parcel);
		fill_parcel(parcel, words->items[i], output, team->size > 1);
		put_number(&message, parcel->word_key);
		put_number(&message, parcel->content_key);
	}
	count_holders(team, &by_word, &message);
	for (size_t i = 0; i < words->count; i++) {
		take_our_share(&parcels[i], paths, problems);
		string_list_deinit(&parcels[i].paths);
		error_discard(parcels[i].problem);
	}
}
