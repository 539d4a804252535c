/* For LD_PRELOAD: the host is called $HOST_NAME, and the resolver knows it as $CANONICAL_NAME.
 * Without that variable, a lookup never returns. None asks anybody. */

#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int gethostname(char *name, size_t len)
{
    snprintf(name, len, "%s", getenv("HOST_NAME"));
    return 0;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    const char *canonical = getenv("CANONICAL_NAME");
    int failure = real("127.0.0.1", service, req, pai);

    while (!canonical)
        pause();
    if (!failure && (*pai)->ai_canonname) {
        free((*pai)->ai_canonname);
        (*pai)->ai_canonname = strdup(canonical);
    }
    return failure;
}
