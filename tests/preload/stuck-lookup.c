/* For LD_PRELOAD: a name lookup that asks nobody and never returns. */

#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    close(creat("stalled", 0644));
    for (;;)
        pause();
}
