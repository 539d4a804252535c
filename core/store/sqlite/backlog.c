/* Decides which writes go first, and which are given up when the disk takes none. */

#include "store/sqlite/backlog.h"

enum {
    CHANGE_WEIGHT = 256,
    CHUNK = 256,          /* changes in a batch, roughly: a few milliseconds of writing */
    LONG_QUEUE_SHARE = 8, /* a long queue goes in larger transactions: one part in so many */
};

static GPtrArray *packed_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)packed_claims_free);
}

void backlog_init(Backlog *backlog)
{
    *backlog = (Backlog){ .open = batch_new(), .packed = packed_list_new() };
}

void backlog_clear(Backlog *backlog)
{
    g_ptr_array_unref(backlog->packed);
    g_queue_clear_full(&backlog->sealed, (GDestroyNotify)batch_free);
    batch_free(backlog->open);
}

void backlog_weigh(Backlog *backlog, GBytes *bytes)
{
    backlog->weight += CHANGE_WEIGHT + (bytes ? g_bytes_get_size(bytes) : 0);
}

/* How many of the sealed batches come up to the last barrier among them. */
static unsigned sealed_up_to_barrier(const Backlog *backlog)
{
    unsigned count = backlog->sealed.length;

    for (GList *link = backlog->sealed.tail; link; link = link->prev, count--) {
        if (((const Batch *)link->data)->is_barrier)
            break;
    }
    return count;
}

static bool may_overtake(const Backlog *backlog, const Claim *claims, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        RotaCause cause = claims[i].run->cause;

        if (cause != ROTA_CAUSE_SCHEDULE && cause != ROTA_CAUSE_CATCH_UP)
            return false;
    }
    return !backlog->open->is_barrier && sealed_up_to_barrier(backlog) == 0;
}

bool backlog_pack(Backlog *backlog, const Claim *claims, size_t count)
{
    if (count == 0 || !may_overtake(backlog, claims, count)) {
        backlog->open->is_barrier |= count > 0;
        return false;
    }
    backlog->open->last_packed = ++backlog->last_packed;
    g_ptr_array_add(backlog->packed, packed_claims_new(backlog->last_packed, claims, count));
    return true;
}

void backlog_claim(Backlog *backlog, const Claim *claims, size_t count)
{
    backlog->open->most_claimed = MAX(backlog->open->most_claimed, count);
    for (size_t i = 0; i < count; i++) {
        batch_claim(backlog->open, &claims[i]);
        backlog_weigh(backlog, NULL);
    }
}

/* Claims that come together, each a job and a run, do not count towards the size. While the batch
 * stays open, the starts and ends that follow merge into it, and each run is written once and not
 * three times. */
bool backlog_is_full(const Backlog *backlog)
{
    return batch_size(backlog->open) >= CHUNK + 2 * backlog->open->most_claimed;
}

void backlog_seal(Backlog *backlog)
{
    if (batch_size(backlog->open) == 0)
        return;
    g_queue_push_tail(&backlog->sealed, backlog->open);
    backlog->open = batch_new();
}

/* A commit of claims takes history along only if the last one did not, so neither starves. */
static unsigned sealed_to_take(const Backlog *backlog, BacklogPart part)
{
    unsigned chunk = (backlog->sealed.length + LONG_QUEUE_SHARE - 1) / LONG_QUEUE_SHARE;

    if (part == TAKE_ALL)
        return backlog->sealed.length;
    if (part == TAKE_CHUNK)
        return chunk;
    return MAX(sealed_up_to_barrier(backlog), backlog->history_waited ? chunk : 0);
}

GPtrArray *backlog_take_packed(Backlog *backlog)
{
    GPtrArray *packed = backlog->packed;

    backlog->packed = packed_list_new();
    return packed;
}

GPtrArray *backlog_take(Backlog *backlog, BacklogPart part)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);

    if (part == TAKE_ALL || (part == TAKE_CLAIMS && backlog->open->is_barrier))
        backlog_seal(backlog);

    unsigned count = sealed_to_take(backlog, part);
    backlog->history_waited = count == 0 && backlog->sealed.length > 0;
    while (count-- > 0)
        g_ptr_array_add(batches, g_queue_pop_head(&backlog->sealed));
    if (backlog->sealed.length == 0)
        backlog->weight = 0;
    return batches;
}

/* Folds all that waits, after the `earlier` batches, into the open batch. */
static void collapse(Backlog *backlog, GPtrArray *earlier)
{
    g_ptr_array_extend_and_steal(earlier, backlog_take(backlog, TAKE_ALL));
    if (earlier->len == 0)
        return;
    batch_free(backlog->open);
    backlog->open = g_ptr_array_steal_index(earlier, 0);
    for (unsigned i = 0; i < earlier->len; i++)
        batch_merge(backlog->open, earlier->pdata[i]);
    backlog->open->is_barrier = true;
}

static size_t weight_of_ended(const Batch *batch)
{
    size_t weight = 0;

    for (unsigned i = 0; i < batch->runs->len; i++) {
        const RunChange *change = batch->runs->pdata[i];

        if (change->stage == STAGE_ENDED)
            weight += CHANGE_WEIGHT + (change->output ? g_bytes_get_size(change->output) : 0);
    }
    return weight;
}

void backlog_put_back(Backlog *backlog, GPtrArray *batches)
{
    collapse(backlog, batches);
    backlog->weight = weight_of_ended(backlog->open);
}

void backlog_bound(Backlog *backlog, size_t most, int64_t written_id)
{
    if (backlog->weight <= most)
        return;

    g_autoptr(GPtrArray) none = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    backlog_put_back(backlog, none);
    if (backlog->weight > most / 2) { /* or else it was mostly checkpoints, now folded */
        backlog->dropped += batch_drop_history(backlog->open, written_id);
        backlog->weight = 0;
    }
    backlog_seal(backlog);
}
