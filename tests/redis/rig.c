#include "rig.h"

static void free_rig(void *argument)
{
    struct rig *rig = argument;
    link_pool_free(rig->pool);
    event_base_free(rig->base);
    address_list_clear(&rig->options.addresses);
}

struct rig *rig_new(void)
{
    signal(SIGPIPE, SIG_IGN);
    struct problem problem;
    struct rig *rig = test_keep(memory_zeroed(sizeof *rig));
    rig->base = memory_check(event_base_new());
    rig->options.timeout_ms = TEST_PATIENCE / MILLISECOND;
    rig->pool = link_pool_new(rig->base, &rig->options, &problem);
    test_defer(free_rig, rig);
    return rig;
}

void rig_turn(struct rig *rig)
{
    event_base_loop(rig->base, EVLOOP_NONBLOCK);
}

void rig_run_for(struct rig *rig, usec span)
{
    struct timeval delay = clock_timeval(span);
    event_base_loopexit(rig->base, &delay);
    event_base_dispatch(rig->base);
}

struct address rig_address(const char *host, int port)
{
    struct address address;
    struct problem problem;
    ck_assert(address_parse(test_format("%s:%d", host, port), &address, &problem));
    return address;
}
