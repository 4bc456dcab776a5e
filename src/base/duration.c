#include "base/duration.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
    MAX_DECIMALS = 9,
};

static const struct unit {
    const char *name;
    int64_t ms;
} units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};

static const struct unit *find_unit(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(name, units[i].name) == 0)
            return &units[i];
    }
    return NULL;
}

/* Stops growing once past DURATION_MAX_MS. */
static int64_t read_digits(const char *digits, size_t count)
{
    int64_t value = 0;
    for (size_t i = 0; i < count && value <= DURATION_MAX_MS; i++)
        value = value * 10 + (digits[i] - '0');
    return value;
}

bool duration_parse(const char *text, int64_t *ms, struct problem *problem)
{
    size_t whole_digits = strspn(text, DIGITS);
    const char *point = text + whole_digits;
    size_t decimals = *point == '.' ? strspn(point + 1, DIGITS) : 0;
    const char *suffix = decimals ? point + 1 + decimals : point;
    const struct unit *unit = find_unit(strcmp(text, "0") == 0 ? "ms" : suffix);

    if (suffix != text && !unit && !*suffix)
        return problem_set(problem, "%.32s needs a unit: %.32ss or %.32sms", text, text, text);
    if (suffix == text || !unit || decimals > MAX_DECIMALS)
        return problem_set(problem, "%.64s is not a duration such as 250ms, 30s, 5m, 2h or 1d",
                           text);

    int64_t scale = 1;
    for (size_t i = 0; i < decimals; i++)
        scale *= 10;
    int64_t whole = read_digits(text, whole_digits);
    int64_t fraction_ms = (read_digits(point + 1, decimals) * unit->ms + scale - 1) / scale;
    if (whole > (DURATION_MAX_MS - fraction_ms) / unit->ms)
        return problem_set(problem, "%.64s is longer than %s", text,
                           duration_format(DURATION_MAX_MS).text);
    *ms = whole * unit->ms + fraction_ms;
    return true;
}

struct duration_text duration_format(int64_t ms)
{
    const struct unit *unit = ms ? units : find_unit("s");
    while (ms % unit->ms)
        unit++;
    struct duration_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%s", ms / unit->ms, unit->name);
    return result;
}
