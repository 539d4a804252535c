/* For LD_PRELOAD: stat() of a YAML file waits for as long as there is a file "hang". */

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int stat(const char *file, struct stat *buf)
{
    while (strstr(file, ".yaml") && access("hang", F_OK) == 0) {
        close(creat("stalled", 0644));
        usleep(10000);
    }
    return fstatat(AT_FDCWD, file, buf, 0);
}
