/* Preloaded, it moves the monotonic clock ahead by a second for each byte of the file $HASTE. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    struct stat file;
    int failure = syscall(SYS_clock_gettime, clock, time);
    const char *path = getenv("HASTE");
    if (!failure && clock == CLOCK_MONOTONIC && path && !stat(path, &file)) {
        time->tv_sec += file.st_size;
    }
    return failure;
}
