/* Masks what the processes that a run has left print, on its way to a listener. */

#include "runners/execution.h"

struct Background {
    Mask mask;
    const BackgroundListener *listener; /* NULL for none */
    gpointer data;
};

Background *background_new(Mask *mask, const BackgroundListener *listener, gpointer data)
{
    Background *background = g_new(Background, 1);

    *background = (Background){ *mask, listener, data };
    *mask = (Mask){ 0 };
    return background;
}

static void tell(gpointer data, int stream G_GNUC_UNUSED, const char *bytes, size_t size)
{
    Background *background = data;

    if (background->listener)
        background->listener->output(background->data, bytes, size);
}

static void tell_line(Background *background, const RotaMessage *message)
{
    g_autofree char *text = message_text(message);
    g_autofree char *masked = mask_message(&background->mask, text ? text : "");

    background->listener->log(background->data, (RotaLogLevel)message->level, masked);
}

void background_take(gpointer data, const RotaMessage *message)
{
    Background *background = data;

    if (message->kind == ROTA_MESSAGE_OUTPUT)
        mask_output(&background->mask, (int)message->stream, message->bytes, message->size, tell,
                    background);
    else if (message->kind == ROTA_MESSAGE_LOG && background->listener)
        tell_line(background, message);
}

void background_end_line(Background *background)
{
    tell(background, 0, "", 0);
}

static void free_background(Background *background)
{
    mask_clear(&background->mask);
    g_free(background);
}

/* At an early end, what the mask holds back is lost, as it may be half of a secret. */
void background_end(gpointer data, const char *why_early)
{
    Background *background = data;

    if (!why_early)
        mask_end_output(&background->mask, tell, background);
    if (background->listener)
        background->listener->ended(background->data, why_early);
    free_background(background);
}

void background_leave(Background *background)
{
    if (background->listener)
        background->listener->left(background->data);
    free_background(background);
}

GBytes *background_save(const Background *background, const Mask **mask)
{
    *mask = &background->mask;
    return background->listener ? background->listener->save(background->data) : NULL;
}
