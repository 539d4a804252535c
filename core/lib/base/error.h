/* Setting a GError as the last thing that a function does. */

#pragma once

#include <rota/rota.h>

void rota_error_set(GError **error, RotaError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Sets the error and is false. A macro, so that the compiler can see which value it has. */
#define rota_throw(error, code, ...) (rota_error_set(error, code, __VA_ARGS__), false)

/* The same, for the commonest code. */
#define rota_invalid(error, ...) rota_throw(error, ROTA_ERROR_INVALID, __VA_ARGS__)
