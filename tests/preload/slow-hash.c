/* For LD_PRELOAD: a machine that hashes a block in a millisecond, until the file "hurry" exists. */

#include <unistd.h>

int EVP_DigestUpdate(void *context, const void *data, size_t length)
{
    if (access("hurry", F_OK) != 0)
        usleep(1000);
    return 1;
}
