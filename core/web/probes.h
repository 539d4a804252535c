/* The two probes. Anyone may ask, so they tell no more than yes or no, and a word on why. */

#pragma once

#include "web/request.h"

void serve_health(Request *request);
void serve_readiness(Request *request);
