/* Closes connections that are too slow or too many. */

#include "web/clients.h"

#include <sys/socket.h>

static void move(HttpClient *client, GQueue *queue)
{
    if (client->queue)
        g_queue_unlink(client->queue, &client->link);
    client->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &client->link);
}

/* libmicrohttpd then reads the end of the stream, and closes the connection in its own time. */
static void cut_off(HttpClient *client)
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

/* Closes the oldest connection of the longest queue, so that a flood of one kind of client does
 * not displace the other kinds. */
static void make_room(HttpClients *clients)
{
    unsigned count = clients->anonymous.length + clients->public.length + clients->known.length +
                     clients->trusted.length;

    if (count >= SOFT_CONNECTION_LIMIT)
        cut_off(g_queue_peek_head(
            longer(longer(&clients->known, &clients->anonymous), &clients->public)));
}

HttpClient *client_new(HttpClients *clients, int fd)
{
    HttpClient *client = g_new(HttpClient, 1);

    make_room(clients);
    *client = (HttpClient){ .clients = clients, .fd = fd, .link.data = client };
    move(client, &clients->anonymous);
    rota_timer_init(&client->deadline, clients->scheduler, on_deadline, client);
    client_end(client);
    return client;
}

void client_free(HttpClient *client)
{
    move(client, NULL);
    rota_timer_stop(&client->deadline);
    g_free(client);
}

bool client_begin(HttpClient *client, unsigned most)
{
    if (most && client->clients->trusted.length >= most)
        return false;
    rota_timer_stop(&client->deadline);
    if (client->queue)
        move(client, most ? &client->clients->trusted : &client->clients->public);
    return true;
}

void client_end(HttpClient *client)
{
    if (client->queue == &client->clients->trusted)
        move(client, &client->clients->known);
    else if (client->queue == &client->clients->public)
        move(client, &client->clients->anonymous);
    rota_timer_start(&client->deadline, IDLE_SECONDS * ROTA_SECOND, 0);
}
