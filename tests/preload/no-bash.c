/* For LD_PRELOAD: a machine on which access() finds no /bin/bash. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int access(const char *name, int type)
{
    if (strcmp(name, "/bin/bash") != 0)
        return faccessat(AT_FDCWD, name, type, 0);
    errno = ENOENT;
    return -1;
}
