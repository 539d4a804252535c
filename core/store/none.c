/* The store that keeps nothing. */

#include "lib/base/error.h"
#include "store/backend.h"

static void grant(Store *store G_GNUC_UNUSED, const Claim *claims G_GNUC_UNUSED,
                  size_t count G_GNUC_UNUSED, ClaimedFunc func, gpointer data)
{
    func(data);
}

static void refuse_to_read(Store *store G_GNUC_UNUSED, const HistoryQuery *query G_GNUC_UNUSED,
                           HistoryFunc func, gpointer data)
{
    g_autoptr(GError) error = NULL;

    rota_error_set(&error, ROTA_ERROR_FAILED, "with --state none, no history is kept");
    func(NULL, error, data);
}

Store *none_store_open(void)
{
    static const StoreKind kind = { .claim = grant, .read = refuse_to_read };
    Store *store = g_new(Store, 1);

    *store = (Store){ .kind = &kind, .saved = saved_new(), .id = store_id_of_host() };

    /* It goes into the tags of runs, which another such daemon on this host must not share. */
    store->home = (uint64_t)g_random_int() << 32 | g_random_int();
    return store;
}
