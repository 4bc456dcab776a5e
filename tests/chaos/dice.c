#include "chaos/dice.h"

#include <stdlib.h>

void dice_seed(int64_t seed)
{
    srand48(seed);
}

int dice_roll(int min, int max)
{
    return min + (int)(drand48() * ((double)max - min + 1));
}

bool dice_one_in(int count)
{
    return dice_roll(1, count) == 1;
}
