TEST_HELPERS += tests/faults/stage.c tests/faults/tour.c
