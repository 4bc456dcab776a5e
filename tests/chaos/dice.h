/* Seeded choices, one sequence per process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void dice_seed(int64_t seed);

/* From `min` to `max`, both included. */
int dice_roll(int min, int max);

bool dice_one_in(int count);
