/* The page's files, which are compiled in. */

#pragma once

#include "web/request.h"

void serve_file(Request *request);

/* Gives the cookie that opens the files. */
void serve_pass(Request *request);

/* What a browser gets before it has signed in: one document, with its script and style inside. The
 * caller owns it. */
SignInPage *sign_in_page_new(void);
void sign_in_page_free(SignInPage *page);

struct MHD_Response *sign_in_page_response(const SignInPage *page);
