/* Counts made-up words in a hash table. With few buckets, most of the time goes into searching their lists. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef BUCKETS
#define BUCKETS 64
#endif

enum { WORDS = 500000, VOCABULARY = 10000, WORD_SIZE = 16 };

struct entry {
	char word[WORD_SIZE];
	unsigned count;
	struct entry *next;
};

static struct entry entries[VOCABULARY], *buckets[BUCKETS];
static unsigned entry_count;

/* The attribute keeps these small functions apart, as those of a large program would be. */
__attribute__((noinline)) void read_word(char *word)
{
	snprintf(word, WORD_SIZE, "word%ld", random() % VOCABULARY);
}

__attribute__((noinline)) struct entry *find_entry(const char *word)
{
	unsigned hash = 0;

	for (const char *letter = word; *letter; letter++)
		hash = hash * 31 + (unsigned)*letter;
	struct entry **link = &buckets[hash % BUCKETS];

	while (*link && strcmp((*link)->word, word) != 0)
		link = &(*link)->next;
	if (!*link) {
		*link = &entries[entry_count++];
		memcpy((*link)->word, word, WORD_SIZE);
	}
	return *link;
}

int main(void)
{
	char word[WORD_SIZE] = "";

	for (int i = 0; i < WORDS; i++) {
		read_word(word);
		find_entry(word)->count++;
	}
	printf("%u different words\n", entry_count);
	return 0;
}
