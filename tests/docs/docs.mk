TEST_HELPERS += tests/docs/markdown.c
