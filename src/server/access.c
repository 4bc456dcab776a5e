#include "server/access.h"

#include "base/memory.h"

#include <sodium.h>
#include <stdlib.h>

struct digest {
    unsigned char bytes[crypto_generichash_BYTES];
};

static struct digest digest_of(const char *text)
{
    struct digest digest;
    crypto_generichash(digest.bytes, sizeof digest.bytes, (const unsigned char *)text, strlen(text),
                       NULL, 0);
    return digest;
}

/* Digests are compared, so that the time taken does not show a length either. */
static bool matches(const struct digest *given, const char *expected)
{
    return sodium_memcmp(given->bytes, digest_of(expected).bytes, sizeof given->bytes) == 0;
}

void access_clear(struct access *access)
{
    free(access->user);
    text_list_clear(&access->prefixes);
    *access = (struct access){0};
}

static void become(struct access *access, const struct user *user)
{
    access_clear(access);
    access->user = memory_copy_string(user->name);
    access->privilege = user->admin ? PRIVILEGE_ADMIN : PRIVILEGE_USER;
    access->any_name = user->any_name;
    for (size_t i = 0; i < user->prefixes.count; i++)
        text_list_add(&access->prefixes, user->prefixes.items[i]);
}

void access_update(struct access *access, const struct server_options *options)
{
    if (options->user_count == 0) {
        access->privilege = PRIVILEGE_ADMIN;
        access->any_name = true;
        return;
    }
    for (size_t i = 0; access->user && i < options->user_count; i++) {
        if (strcmp(access->user, options->users[i].name) == 0) {
            become(access, &options->users[i]);
            return;
        }
    }
    if (access->privilege != PRIVILEGE_NONE)
        access->privilege = PRIVILEGE_HOLDER;
}

bool access_sign_in(struct access *access, const struct server_options *options, const char *user,
                    const char *password)
{
    struct digest given_user = digest_of(user);
    struct digest given_password = digest_of(password);
    const struct user *found = NULL;
    for (size_t i = 0; i < options->user_count; i++) {
        bool is_user = matches(&given_user, options->users[i].name);
        bool is_password = matches(&given_password, options->users[i].password);
        if (is_user && is_password)
            found = &options->users[i];
    }
    if (found)
        become(access, found);
    return found || options->user_count == 0;
}

bool access_covers(const struct access *access, const char *name)
{
    if (access->any_name)
        return true;
    for (size_t i = 0; i < access->prefixes.count; i++) {
        if (text_starts_with(name, access->prefixes.items[i]))
            return true;
    }
    return false;
}

const char *access_refusal(const struct access *access, const struct command *command,
                           struct problem *problem)
{
    const struct verb *verb = command->verb;
    if (access->privilege >= verb->privilege) {
        if (verb->operand != OPERAND_NAME || access_covers(access, command->request.name))
            return NULL;
        problem_set(problem, "that name is outside the prefixes of user %s", access->user);
    } else if (!access->user) {
        problem_set(problem, "sign in first: AUTH user password");
        return "AUTH";
    } else if (access->privilege == PRIVILEGE_HOLDER) {
        problem_set(problem, "user %s was removed, and may only renew and unlock", access->user);
    } else {
        problem_set(problem, "%s is for admins, and user %s is not one", verb->name, access->user);
    }
    return "DENIED";
}
