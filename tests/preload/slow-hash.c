/* For LD_PRELOAD: a machine that hashes a block in a millisecond, until the file "hurry" exists. */

#include <unistd.h>

void g_checksum_update(void *checksum, const void *data, ssize_t length)
{
    if (access("hurry", F_OK) != 0)
        usleep(1000);
}
