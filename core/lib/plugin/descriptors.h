/* The descriptors through which rota talks to the processes that it starts. */

#pragma once

#include <unistd.h>

#include "lib/plugin/message.h"

/* For g_auto(): closed at the end of its scope, unless it is -1. */
typedef int Descriptor;

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

static inline void descriptor_close(int *fd)
{
    if (*fd >= 0)
        close(g_steal_fd(fd));
}

/* A sealed file in memory that holds a copy of the bytes, to be read from its start; or -1. The
 * caller owns it. `name` is only what /proc shows. */
int rota_descriptor_of_bytes(const char *name, const void *bytes, size_t size, GError **error);

/* Only our end is made not to block: programs do not expect that of their output. On failure errno
 * says why. */
bool rota_pipe_open(int *ours, int *theirs);

/* Sends one piece of a pipe's bytes as ROTA_MESSAGE_OUTPUT, unless `send` is NULL, and returns its
 * size. A pipe that has ended is closed. In these three the descriptor may be -1. */
size_t rota_pipe_read(int *fd, int stream, RotaMessageFunc send, gpointer data);

/* The same for all that it holds at this moment, which is as many bytes as the second says. */
void rota_pipe_drain(int *fd, int stream, RotaMessageFunc send, gpointer data);
size_t rota_pipe_held(int fd);
