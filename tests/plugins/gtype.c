/* Prints the EDITION that it was built with, by way of a GObject type of its own. */

#include <glib-object.h>
#include <rota/plugin.h>

#ifndef EDITION
#define EDITION 0
#endif

G_DECLARE_FINAL_TYPE(Book, book, TEST, BOOK, GObject)

struct _Book { /* NOLINT: GObject chooses the name */
    GObject parent;
    int edition;
};

G_DEFINE_TYPE(Book, book, G_TYPE_OBJECT) /* NOLINT: GObject's own code */

static void book_class_init(BookClass *class G_GNUC_UNUSED)
{
}

static void book_init(Book *book)
{
    book->edition = EDITION;
}

static RotaStep start(RotaRun *run)
{
    g_autoptr(Book) book = g_object_new(book_get_type(), NULL);

    rota_log(run, ROTA_LOG_INFO, "edition %d", book->edition);
    return rota_done(run);
}

ROTA_PLUGIN(.name = "gtype", .start = start);
