/* For LD_PRELOAD: stat() waits for as long as there is a file "hang", if it is asked about a YAML
 * file; or for as long as there is a file "hang-secret", if it is asked about "remote-secret". */

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int hangs(const char *file)
{
    return (strstr(file, ".yaml") && access("hang", F_OK) == 0) ||
           (strstr(file, "remote-secret") && access("hang-secret", F_OK) == 0);
}

int stat(const char *file, struct stat *buf)
{
    while (hangs(file)) {
        close(creat("stalled", 0644));
        usleep(10000);
    }
    return fstatat(AT_FDCWD, file, buf, 0);
}
