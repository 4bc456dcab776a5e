/* chaos-client NUMBER SEED long|short JOURNAL PORT...
 *
 * A process whose owners lock at random until SIGTERM, and then finish what they have begun. */
#include "chaos/actor.h"
#include "chaos/dice.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROBE_INTERVAL (15 * MILLISECOND)
#define PROBE_TIMEOUT (400 * MILLISECOND) /* a daemon this slow is left for another */
#define RECONNECT_PAUSE (5 * MILLISECOND)

enum {
    ACTORS = 24,
    FIRST_PORT_ARGUMENT = 5,
};

/* An untagged request, one at a time. Once two in a row are answered, the daemon has run its
 * timers after the first was sent, so any LOST due by then has arrived. */
struct probe {
    usec sent; /* 0 if answered */
    usec earlier_sent;
    usec due;
    bool is_listing;
};

static volatile sig_atomic_t is_told_to_finish;
static struct session session;
static struct actor actors[ACTORS];
static struct probe probe;
static usec leave_at;

static void finish_soon(int signal)
{
    is_told_to_finish = signal;
}

static void disconnect(enum actor_ending ending)
{
    for (int i = 0; i < ACTORS; i++)
        actor_disconnect(&actors[i], ending);
    if (ending == ACTOR_QUITS)
        session_send(&session, "QUIT\n");
    session_close(&session, dice_one_in(2));
}

static void reconnect(void)
{
    while (!session_connect(&session))
        usleep(RECONNECT_PAUSE);
    probe = (struct probe){.sent = clock_now()};
    leave_at = clock_now() + dice_roll(100, 6000) * MILLISECOND;
}

static void send_probe(void)
{
    probe.sent = clock_now();
    session_send(&session, dice_one_in(20) ? "STATS\n" : "PING\n");
    if (!probe.is_listing && dice_one_in(200)) {
        probe.is_listing = true;
        session_send(&session, "@l LIST chaos/\n");
    }
}

static void take_probe(const struct parsed_reply *reply)
{
    if (reply->status != REPLY_STATUS_OK || !probe.sent)
        session_reject(&session, reply, "an untagged reply out of place");
    for (int i = 0; i < ACTORS; i++)
        actor_note_unwarned(&actors[i], probe.earlier_sent);
    probe.earlier_sent = probe.sent;
    probe.sent = 0;
    probe.due = clock_now() + PROBE_INTERVAL;
}

static void take_listing(const struct parsed_reply *reply)
{
    if (reply->status == REPLY_STATUS_ERR && !session_is_error(reply, "UNAVAILABLE"))
        session_reject(&session, reply, "LIST failed");
    probe.is_listing = reply->status == REPLY_STATUS_ITEM;
}

static void take_reply(const struct parsed_reply *reply)
{
    if (reply->status == REPLY_STATUS_EVENT) {
        for (int i = 0; i < ACTORS; i++)
            actor_take_lost(&actors[i], reply);
    } else if (reply->tag[0] == '\0') {
        take_probe(reply);
    } else if (reply->tag[0] == 'l') {
        take_listing(reply);
    } else {
        actor_take_reply(&actors[strtoul(reply->tag + 1, NULL, 10) % ACTORS], reply);
    }
}

/* Takes the steps that are due, and returns when the next is. */
static usec step(void)
{
    usec now = clock_now();
    if (!probe.sent && probe.due <= now)
        send_probe();
    usec next = probe.sent ? probe.sent + PROBE_TIMEOUT : probe.due;
    for (int i = 0; i < ACTORS; i++) {
        if (actors[i].due <= now)
            actor_step(&actors[i]);
        next = clock_earlier(next, actors[i].due);
    }
    return next;
}

static void take_turn(void)
{
    if (session.socket < 0)
        reconnect();
    usec next = step();
    if (!session.is_finishing && clock_now() > leave_at) {
        disconnect(dice_one_in(4) ? ACTOR_QUITS : ACTOR_DROPS);
        return;
    }
    bool is_open = session_exchange(&session, next);
    for (struct parsed_reply reply; session_next_reply(&session, &reply);)
        take_reply(&reply);
    if (!is_open)
        disconnect(ACTOR_CUT_OFF);
    else if (probe.sent && clock_now() > probe.sent + PROBE_TIMEOUT)
        disconnect(ACTOR_DROPS);
}

static bool is_busy(void)
{
    for (int i = 0; i < ACTORS; i++) {
        if (actors[i].attempt)
            return true;
    }
    return false;
}

static int number_at(char **argv, int index)
{
    return (int)strtol(argv[index], NULL, 10);
}

int main(int argc, char **argv)
{
    signal(SIGTERM, finish_soon);
    if (argc <= FIRST_PORT_ARGUMENT || argc > FIRST_PORT_ARGUMENT + SESSION_MAX_DAEMONS)
        errx(EXIT_FAILURE, "usage: chaos-client NUMBER SEED long|short JOURNAL PORT...");
    session.client = number_at(argv, 1);
    dice_seed(number_at(argv, 2));
    session.has_long_leases = strcmp(argv[3], "long") == 0;
    session.journal = journal_open(argv[4]);
    for (int i = FIRST_PORT_ARGUMENT; i < argc; i++)
        session.ports[session.daemon_count++] = number_at(argv, i);
    session.socket = -1;
    session.linger_ms = dice_one_in(2) ? dice_roll(20, 400) : 0;
    session.heartbeat_ms = dice_one_in(4) ? dice_roll(200, 500) : 0;
    for (int i = 0; i < ACTORS; i++)
        actors[i] = (struct actor){.session = &session, .number = i, .owner = ++session.last_owner};

    while (!session.is_finishing || is_busy()) {
        session.is_finishing = is_told_to_finish;
        take_turn();
    }
    return EXIT_SUCCESS;
}
