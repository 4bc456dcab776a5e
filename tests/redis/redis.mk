TEST_HELPERS += tests/redis/rig.c
