/* The code of one plugin, as its file held it at one moment. Any thread may use an image. */

#pragma once

#include <rota/rota.h>

typedef struct RotaImage RotaImage;

/* Takes a private copy of a shared object or, `in_place`, just makes sure that it is one. The
 * caller owns a reference. */
RotaImage *rota_image_new(const char *path, bool in_place, GError **error);

/* The image that another process made, from its rota_image_fd(), which the result owns. */
RotaImage *rota_image_adopt(const char *path, int fd);

RotaImage *image_ref(RotaImage *image);
void rota_image_unref(RotaImage *image);

/* The sealed copy; -1 for an image that is loaded in place. */
int rota_image_fd(const RotaImage *image);

/* Of the copy's contents; 0 for an image that is loaded in place. It is async-signal-safe. */
uint64_t rota_image_digest(const RotaImage *image);

typedef enum {
    ROTA_IMAGE_CURRENT, /* its file has the same contents, or it is loaded in place */
    ROTA_IMAGE_STALE,   /* its file has changed, or is gone */
    ROTA_IMAGE_UNKNOWN, /* its file cannot be read just now */
} RotaImageState;

RotaImageState rota_image_compare(const RotaImage *image);

/* Maps the code into this process, for good. The result is the plugin's declaration in this
 * version's layout, and lasts as long as the image. */
const RotaPlugin *rota_image_open(RotaImage *image, GError **error);

/* The same, but also calls the plugin's .load, until that has once succeeded. */
const RotaPlugin *rota_image_load(RotaImage *image, GError **error);

/* The absolute paths of what this process has mapped since it mapped the image. In a helper those
 * are the plugin's libraries, but for the ones that rota needs itself. The caller frees them. */
GStrv image_list_libraries(RotaImage *image);

/* Copies a struct that a plugin fills, with zeros for the fields that an older header lacks. False
 * if the plugin uses fields that ours lacks. */
bool layout_read(void *ours, size_t our_size, const void *theirs, size_t their_size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaImage, rota_image_unref)
