/* Bounds the connections, so that silent or numerous clients cannot lock the others out.
 *
 * Everything here happens on the server's thread. */

#pragma once

#include <rota/rota.h>

enum {
    MOST_CONNECTIONS = 64,
    SOFT_CONNECTION_LIMIT = 48, /* each connection beyond these closes an older one */
    MOST_TRUSTED = 40,          /* requests with the token that are served at once */
    MOST_NAMED = 32,            /* the rest are kept for the daemon's own token */
    IDLE_SECONDS = 10,          /* to send a whole request, and to take a part of an answer */
};

/* Begin with the scheduler, and zeros. */
typedef struct {
    RotaScheduler *scheduler;
    GQueue anonymous; /* these four hold each HttpClient, oldest first */
    GQueue public;    /* it is being served without the token, as a probe is */
    GQueue known;     /* it has shown the token before */
    GQueue trusted;   /* it is being served with the token, and is never closed to make room */
} HttpClients;

typedef struct {
    HttpClients *clients;
    int fd;
    GQueue *queue; /* one of the HttpClients' queues; NULL once it has been cut off */
    GList link;
    RotaTimer deadline;
} HttpClient;

/* The connection stays the caller's, who frees the client before closing it. */
HttpClient *client_new(HttpClients *clients, int fd);
void client_free(HttpClient *client);

/* A whole request has come. If it has a token, `most` such may be served at once, and it is false
 * once that many are. Without a token, `most` is 0. */
bool client_begin(HttpClient *client, unsigned most);

/* The answer is sent, and the time for the next request begins. */
void client_end(HttpClient *client);
