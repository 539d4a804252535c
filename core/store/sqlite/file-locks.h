/* Makes SQLite's locks on a database safe from other code in this process.
 *
 * SQLite takes POSIX locks, and a process loses all of those on a file when it closes any
 * descriptor of it, as a plugin does that has read the file. Another program then takes itself for
 * the only user, and deletes the write-ahead log. Locks of the open file description (see fcntl(2))
 * have no such flaw, and exclude other programs' POSIX locks all the same. */

#pragma once

/* Has SQLite use such locks on the database at `path`, which must exist, whenever it is opened from
 * now on. Other databases, such as a plugin's, are not affected. Any thread may call it. */
void file_locks_protect(const char *path);
