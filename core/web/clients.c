/* Closes connections that are too slow or too many. */

#include "web/clients.h"

#include <sys/socket.h>

struct Client {
    Clients *clients;
    int fd;
    GQueue *rank; /* one of the Clients' queues; NULL once it has been cut off */
    GList link;
    RotaTimer deadline;
};

static void move(Client *client, GQueue *rank)
{
    if (client->rank)
        g_queue_unlink(client->rank, &client->link);
    client->rank = rank;
    if (rank)
        g_queue_push_tail_link(rank, &client->link);
}

/* libmicrohttpd then reads the end of the stream, and closes the connection in its own time. */
static void cut_off(Client *client)
{
    move(client, NULL);
    shutdown(client->fd, SHUT_RDWR);
}

/* libmicrohttpd's own timeout starts again with each byte, so a trickle would never meet it. */
static void on_deadline(RotaTimer *timer G_GNUC_UNUSED, gpointer client)
{
    cut_off(client);
}

static GQueue *longer(GQueue *a, GQueue *b)
{
    return b->length > a->length ? b : a;
}

/* The largest rank gives way, so a crowd of one kind pushes out only its like. */
static void make_room(Clients *clients)
{
    unsigned count = clients->strangers.length + clients->guests.length + clients->known.length +
                     clients->trusted.length;

    if (count >= MOST_AT_EASE)
        cut_off(g_queue_peek_head(
            longer(longer(&clients->known, &clients->strangers), &clients->guests)));
}

Client *client_new(Clients *clients, int fd)
{
    Client *client = g_new(Client, 1);

    make_room(clients);
    *client = (Client){ .clients = clients, .fd = fd, .link.data = client };
    move(client, &clients->strangers);
    rota_timer_init(&client->deadline, clients->scheduler, on_deadline, client);
    client_end(client);
    return client;
}

void client_free(Client *client)
{
    move(client, NULL);
    rota_timer_stop(&client->deadline);
    g_free(client);
}

int client_fd(const Client *client)
{
    return client->fd;
}

bool client_begin(Client *client, bool has_token)
{
    if (has_token && client->clients->trusted.length == MOST_TRUSTED)
        return false;
    rota_timer_stop(&client->deadline);
    if (client->rank)
        move(client, has_token ? &client->clients->trusted : &client->clients->guests);
    return true;
}

void client_end(Client *client)
{
    if (client->rank == &client->clients->trusted)
        move(client, &client->clients->known);
    else if (client->rank == &client->clients->guests)
        move(client, &client->clients->strangers);
    rota_timer_start(&client->deadline, IDLE_SECONDS * ROTA_SECOND, 0);
}
