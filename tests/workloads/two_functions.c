/* Never run: synthetic recordings place their samples in it. */
int parse(int number);

int parse(int number)
{
	return number + 1;
}

int main(int count, char **words)
{
	return parse(count) + !words;
}
