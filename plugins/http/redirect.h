/* What a redirect does to a request.
 *
 * libcurl does not follow redirects here. It would drop the body after a 301 or a 302, keep a
 * method such as DELETE after a 303, and send the job's headers to any host. */

#pragma once

#include "request.h"

/* Turns `request` into the one that an answer with this status and Location asks for. Fails if that
 * is not safe to send. */
bool redirect_request(Request *request, long status, const char *location, GError **error);
