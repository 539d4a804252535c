/* For LD_PRELOAD: changes a test's tree at the moment that its file "first" is removed. */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int unlinkat(int fd, const char *name, int flag)
{
    if (strcmp(name, "first") == 0) {
        rename("old/sub", "outside");
        symlink("../outside", "old/sub");
        utimensat(AT_FDCWD, "old/busy", NULL, 0);
    }
    return (int)syscall(SYS_unlinkat, fd, name, flag);
}
