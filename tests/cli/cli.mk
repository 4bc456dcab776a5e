TEST_HELPERS += tests/cli/cli.c tests/cli/terminal.c
