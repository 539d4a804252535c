/* Decides who may ask for what, and who answers. */

#pragma once

#include "web/request.h"

/* Once the headers have come: gives the request its route, or refuses it. */
void routes_admit(WebRequest *request);

/* Once all of an admitted request has come. */
void routes_serve(WebRequest *request);
