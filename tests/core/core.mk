TEST_HELPERS += tests/core/stage.c
