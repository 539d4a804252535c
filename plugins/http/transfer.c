/* Joins libcurl's multi interface to rota_wait(). */

#include "transfer.h"

#include "../common/blocking-call.h"

Transfer *transfer_new(void)
{
    Transfer *transfer = g_new0(Transfer, 1);

    transfer->sockets = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    return transfer;
}

static int on_socket(CURL *easy G_GNUC_UNUSED, curl_socket_t fd, int wish, void *data,
                     void *unused G_GNUC_UNUSED)
{
    GArray *sockets = data;
    struct pollfd socket = {
        .fd = fd,
        .events = (wish & CURL_POLL_IN ? POLLIN : 0) | (wish & CURL_POLL_OUT ? POLLOUT : 0),
    };

    for (unsigned i = sockets->len; i-- > 0;) {
        if (g_array_index(sockets, struct pollfd, i).fd == fd)
            g_array_remove_index_fast(sockets, i);
    }
    if (wish != CURL_POLL_REMOVE)
        g_array_append_val(sockets, socket);
    return 0;
}

static int on_lookup(void *resolver G_GNUC_UNUSED, void *unused G_GNUC_UNUSED, void *data)
{
    ((Transfer *)data)->resolving = true;
    return 0;
}

static int on_connect(void *data, curl_socket_t fd G_GNUC_UNUSED, curlsocktype type G_GNUC_UNUSED)
{
    ((Transfer *)data)->resolving = false;
    return CURL_SOCKOPT_OK;
}

static bool begin(Transfer *transfer)
{
    CURL *easy = transfer->remote.easy;

    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, transfer);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_connect);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, transfer);

    if (!(transfer->multi = curl_multi_init()))
        return false;
    curl_multi_setopt(transfer->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(transfer->multi, CURLMOPT_SOCKETDATA, transfer->sockets);
    return curl_multi_add_handle(transfer->multi, easy) == CURLM_OK;
}

static int to_curl_events(int events)
{
    return (events & (POLLIN | POLLHUP) ? CURL_CSELECT_IN : 0) |
           (events & POLLOUT ? CURL_CSELECT_OUT : 0) | (events & POLLERR ? CURL_CSELECT_ERR : 0);
}

static void serve_sockets(Transfer *transfer, RotaRun *run)
{
    /* A copy, because libcurl changes its wishes as it goes. */
    g_autoptr(GArray) sockets = g_array_copy(transfer->sockets);
    int running;

    for (unsigned i = 0; i < sockets->len; i++) {
        int fd = g_array_index(sockets, struct pollfd, i).fd;
        int events = rota_ready(run, fd);

        if (events)
            curl_multi_socket_action(transfer->multi, fd, to_curl_events(events), &running);
    }
    curl_multi_socket_action(transfer->multi, CURL_SOCKET_TIMEOUT, 0, &running);
}

bool transfer_advance(Transfer *transfer, RotaRun *run, CURLcode *result)
{
    int left;

    if (!transfer->multi && !begin(transfer)) {
        *result = remote_refine_result(&transfer->remote, CURLE_OUT_OF_MEMORY);
        return true;
    }
    serve_sockets(transfer, run);

    const CURLMsg *ending = curl_multi_info_read(transfer->multi, &left);
    if (ending)
        transfer->resolving = false;
    *result = ending ? ending->data.result : CURLE_OPERATION_TIMEDOUT;
    return ending || remote_time_left(&transfer->remote) == 0;
}

RotaStep transfer_wait(Transfer *transfer, RotaRun *run, RotaStepFunc next)
{
    RotaDuration timeout = remote_time_left(&transfer->remote);
    long milliseconds = -1;

    curl_multi_timeout(transfer->multi, &milliseconds);
    if (milliseconds >= 0)
        timeout = MIN(timeout, milliseconds * ROTA_MILLISECOND);
    return rota_wait(run, (void *)transfer->sockets->data, transfer->sockets->len, timeout, next);
}

static gpointer destroy(gpointer data)
{
    Transfer *transfer = data;

    if (transfer->multi)
        curl_multi_remove_handle(transfer->multi, transfer->remote.easy);
    remote_clear(&transfer->remote);
    g_clear_pointer(&transfer->multi, curl_multi_cleanup);
    g_array_unref(transfer->sockets);
    g_free(transfer);
    return NULL;
}

/* A lookup cannot be cancelled, and libcurl waits for it when its handle is removed. */
void transfer_free(Transfer *transfer)
{
    if (!transfer->resolving || !start_detached(destroy, transfer, NULL))
        destroy(transfer);
}
