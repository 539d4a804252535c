/* The memory that rota keeps for a plugin: for a run, for a job, and across restarts. */

#include "lib/plugin/run-private.h"

const void *run_lend(RotaRun *run, GBytes *bytes)
{
    if (!run->lent)
        run->lent = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(run->lent, bytes);
    return g_bytes_get_data(bytes, NULL);
}

/* A plugin that forgot to declare a size writes to its state all the same. Room for that lets the
 * run fail with a message, where NULL would bring the process down. */
static void *provide(RotaRun *run, void **state, size_t size, const char *getter, const char *field)
{
    enum { LIKELY_ENOUGH = 1 << 20 };

    if (!size)
        run_misuse(run, "called %s(), but declares no %s", getter, field);
    if (!*state)
        *state = g_malloc0(size ? size : LIKELY_ENOUGH);
    return *state;
}

void *rota_run_state(RotaRun *run)
{
    return provide(run, &run->state, run->plugin->state_size, __func__, ".state_size");
}

void *rota_job_state(RotaRun *run)
{
    run->job_state->close = run->plugin->close;
    return provide(run, &run->job_state->bytes, run->plugin->job_state_size, __func__,
                   ".job_state_size");
}

void rota_job_state_clear(RotaJobState *state)
{
    if (state->bytes && state->close)
        state->close(state->bytes);
    g_free(state->bytes);
    *state = (RotaJobState){ 0 };
}

void rota_checkpoint_save(RotaRun *run, const void *data, size_t size)
{
    if (size > ROTA_LARGEST_CHECKPOINT)
        run_misuse(run, "saved a checkpoint of %zu bytes; the limit is 1 MB", size);
    else if (size && !data)
        run_misuse(run, "gave rota_checkpoint_save() a size, but no bytes");
    if (run->was_misused || !run->host)
        return;

    GBytes *older = run->checkpoint;
    run->checkpoint = g_bytes_new(data, size);
    g_bytes_unref(older);
    run->host->send(run->host_data,
                    &(RotaMessage){ ROTA_MESSAGE_CHECKPOINT,
                                    .bytes = g_bytes_get_data(run->checkpoint, NULL),
                                    .size = size });
}

const void *rota_checkpoint_load(RotaRun *run, size_t *size)
{
    size_t saved = run->checkpoint ? g_bytes_get_size(run->checkpoint) : 0;

    if (size)
        *size = saved;
    if (!saved)
        return NULL;
    if (!run->lent || !g_ptr_array_find(run->lent, run->checkpoint, NULL))
        run_lend(run, g_bytes_ref(run->checkpoint));
    return g_bytes_get_data(run->checkpoint, NULL);
}
