/* Setting a GError as the last thing that a function does. */

#pragma once

#include <rota/rota.h>

#define rota_error_set(error, code, ...) g_set_error(error, ROTA_ERROR, (int)(code), __VA_ARGS__)

/* Sets the error and is false. A macro, so that the compiler can see which value it has. */
#define rota_throw(error, code, ...) (rota_error_set(error, code, __VA_ARGS__), false)

/* The same, for the commonest code. */
#define rota_invalid(error, ...) rota_throw(error, ROTA_ERROR_INVALID, __VA_ARGS__)
