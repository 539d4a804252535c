/* The routes, and what answers each. */

#pragma once

#include "web/request.h"

/* Once the headers have come: gives the request its route, or refuses it. */
void routes_admit(WebRequest *request);

/* Once all of an admitted request has come. */
void routes_serve(WebRequest *request);

/* The API. Answers with the operation's one object, or with a line for each of a stream's. */
void serve_object(WebRequest *request);

/* Answers with an array of the operation's objects. */
void serve_array(WebRequest *request);

/* The probes. Anyone may ask, so they tell no more than yes or no, and a word on why. */
void serve_health(WebRequest *request);
void serve_readiness(WebRequest *request);

/* In Prometheus's text format. docs/metrics.md lists the series. */
void serve_metrics(WebRequest *request);

/* Counts this node's runs for the metrics, on the main loop's thread. The caller owns it. */
RunMetrics *run_metrics_new(const Daemon *daemon);
void run_metrics_free(RunMetrics *metrics);

/* One of the page's files, which are compiled in. */
void serve_file(WebRequest *request);

/* Gives the cookie that opens the files. */
void serve_pass(WebRequest *request);

/* What a browser gets before it has signed in: one document, with its script and style inside. The
 * caller owns it. */
SignInPage *sign_in_page_new(void);
void sign_in_page_free(SignInPage *page);

struct MHD_Response *sign_in_page_response(const SignInPage *page);
