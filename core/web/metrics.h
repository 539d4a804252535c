/* /metrics, in Prometheus's text format. docs/metrics.md lists the series. */

#pragma once

#include "web/request.h"

void serve_metrics(Request *request);
