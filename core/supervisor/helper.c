/* Starts a helper process, and ends it. */

#include "supervisor/helper.h"

#include <errno.h>
#include <signal.h>

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"

static bool launch(Helper *helper, const char *program, const char *path, int image_fd,
                   HelperOutput output, GError **error)
{
    g_auto(Descriptor) wire_fd = -1;
    int write_ends[2] = { -1, -1 };

    if (!wire_open(&helper->wire, &wire_fd, error))
        return false;

    int failure = 0;
    for (int i = 0; !failure && i < (int)output; i++)
        failure = rota_pipe_open(&helper->outputs[i], &write_ends[i]) ? 0 : errno;

    RotaLaunch launch = {
        .program = program,
        .argv = (char *[]){ (char *)program, (char *)path, NULL },
        .environment = environ,
        .fds = { -1, write_ends[0], write_ends[output == OUTPUT_SPLIT], wire_fd, image_fd },
        .fd_count = image_fd < 0 ? HELPER_IMAGE_FD : HELPER_IMAGE_FD + 1,
        .cgroup_fd = helper->cgroup ? helper->cgroup->fd : 0,
    };
    if (!failure)
        failure = rota_process_start(&helper->process, &launch);
    descriptor_close(&write_ends[0]);
    descriptor_close(&write_ends[1]);
    return !failure || rota_throw(error, ROTA_ERROR_FAILED, "cannot start %s: %s", program,
                                  rota_start_strerror(failure));
}

Helper *helper_new(const char *program, const char *path, int image_fd, HelperOutput output,
                   Cgroup *cgroup, GError **error)
{
    Helper *helper = g_new0(Helper, 1);

    helper->outputs[0] = helper->outputs[1] = -1;
    helper->cgroup = cgroup;
    if (launch(helper, program, path, image_fd, output, error))
        return helper;
    helper->process.pid = 0;
    helper_free(helper);
    return NULL;
}

RotaPause helper_pause(Helper *helper, bool reads_wire, RotaUptime deadline)
{
    helper->watched[0] = (struct pollfd){ .fd = helper->process.pidfd, .events = POLLIN };
    helper->watched[1] = (struct pollfd){ .fd = helper->outputs[0], .events = POLLIN };
    helper->watched[2] = (struct pollfd){ .fd = helper->outputs[1], .events = POLLIN };
    helper->watched[3] = reads_wire ? wire_watch(&helper->wire) : (struct pollfd){ .fd = -1 };
    return pause_for(helper->watched, G_N_ELEMENTS(helper->watched), deadline);
}

static void kill_and_reap(Helper *helper)
{
    rota_process_signal(&helper->process, SIGKILL);
    rota_process_reap(&helper->process, true);
}

void helper_free(Helper *helper)
{
    if (helper->process.pid)
        kill_and_reap(helper);
    wire_clear(&helper->wire);
    descriptor_close(&helper->outputs[0]);
    descriptor_close(&helper->outputs[1]);
    g_clear_pointer(&helper->cgroup, cgroup_release);
    g_free(helper);
}

static void wait_for(struct pollfd fd, RotaDuration time)
{
    poll(&fd, 1, (int)(time / ROTA_MILLISECOND) + 1);
}

void helper_dismiss(Helper *helper, RotaUptime deadline)
{
    wire_clear(&helper->wire);
    while (!rota_process_reap(&helper->process, false) && rota_clock_uptime() < deadline)
        wait_for((struct pollfd){ .fd = helper->process.pidfd, .events = POLLIN },
                 ROTA_PROCESS_POLL);
}

bool helper_await(Helper *helper, RotaDuration limit, RotaMessage *answer, GError **error)
{
    RotaUptime deadline = rota_clock_uptime() + limit;
    Received received;

    for (RotaDuration left = limit;
         (received = wire_receive(&helper->wire, answer)) == RECEIVED_NOTHING && left > 0;
         left = deadline - rota_clock_uptime()) {
        wait_for(wire_watch(&helper->wire), left);
        wire_flush(&helper->wire);
    }
    if (received == RECEIVED_MESSAGE &&
        (answer->kind == WIRE_END || answer->kind == WIRE_DESCRIPTION))
        return true;

    kill_and_reap(helper);
    if (received == RECEIVED_NOTHING)
        return rota_invalid(error, "still hung after %s", rota_duration_format(limit).text);
    if (received != RECEIVED_END)
        return rota_invalid(error, "wrote nonsense to rota's own descriptor");

    g_autofree char *end = rota_process_describe_end(helper->process.status);
    return rota_invalid(error, "%s", end);
}
