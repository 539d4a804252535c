/* Items of `schedule` and `at` that calendar.c hands over, because they belong to another kind. */

#pragma once

#include "config/reader.h"

/* "@every 1h". `is_first` is false if the same list has had an interval already. */
void interval_read_item(ConfigReader *reader, const Node *item, RotaDuration every, bool is_first);

/* "@reboot" under `schedule`, and "startup" or "boot" under `at`. False for any other word. */
bool startup_read_item(ConfigReader *reader, const Key *key, const char *word);
