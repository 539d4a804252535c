/* Gives a request whose key has been used the run that the first one got. */

#include <inttypes.h>

#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "rules/rules.h"

/* How old an event's key gets before a repeat stores it again. So one that a watcher keeps giving
 * never expires, and seldom costs a write. */
#define RENEWAL_AGE ROTA_HOUR

static uint64_t digest_arguments(const ActionRequest *asked)
{
    return rota_digest_number(values_digest(asked->values, VALUE_PARAM), (uint64_t)asked->slot);
}

bool repeat_answer(Job *job, const ActionRequest *asked, ActionResult *result, GError **error)
{
    if (!asked->key)
        return false;

    UsedKey key = { .digest = key_digest(job->name, asked->key) };
    if (!effects_of(job)->find_key(job, &key))
        return false;
    *result = (ActionResult){ REQUEST_STARTS, key.run, .due = key.due, .is_repeat = true };
    if (asked->action == ACTION_FIRE && job_now(job) - key.asked > RENEWAL_AGE)
        repeat_remember(job, asked, result);
    else if (asked->action != ACTION_FIRE && key.arguments != digest_arguments(asked))
        rota_error_set(error, ROTA_ERROR_INVALID,
                       "nothing was started: this key was used for run %" PRId64
                       ", whose --due or params differ from these; give each request a key of its "
                       "own",
                       key.run);
    return true;
}

void repeat_remember(Job *job, const ActionRequest *asked, const ActionResult *result)
{
    if (asked->key && result->run && result->outcome != REQUEST_SKIPPED)
        effects_of(job)->save_key(job,
                                  &(UsedKey){ key_digest(job->name, asked->key), result->run,
                                              result->due, job_now(job), digest_arguments(asked) });
}
