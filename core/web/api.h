/* The API: each route is one of the daemon's operations, with the same JSON. */

#pragma once

#include "web/request.h"

/* Answers with the operation's one object, or with a line for each of a stream's. */
void serve_object(Request *request);

/* Answers with an array of the operation's objects. */
void serve_array(Request *request);
