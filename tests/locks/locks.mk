TEST_HELPERS += tests/locks/scene.c
