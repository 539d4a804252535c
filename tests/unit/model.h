/* The scheduler's rules, written as plainly as can be: two sorted lists and a virtual clock. */

#pragma once

#include <rota/rota.h>

enum { MODEL_TIMERS = 400 };

/* What a random program may ask of a scheduler. Tasks and timers go by numbers from 0. */
typedef struct {
    void (*begin)(void);
    void (*end)(void);
    void (*add)(int task, RotaPriority priority, RotaDuration delay, RotaDuration timeout,
                bool is_fair);
    bool (*cancel)(int task);
    int (*first_task)(void); /* -1 for none */
    bool (*is_overdue)(void);
    void (*request_yield)(void);
    void (*set_paused)(bool is_paused);
    void (*start)(int timer, RotaDuration timeout, RotaDuration repeat);
    void (*start_at)(int timer, RotaInstant instant);
    void (*stop)(int timer);
    bool (*again)(int timer);
    RotaDuration (*time_left)(int timer);
    RotaUptime (*uptime)(void);
    RotaInstant (*wall_time)(void);
    void (*set_wall_time)(RotaInstant wall_time);
    void (*spend)(RotaDuration time);
    void (*advance)(RotaDuration time);
} Subject;

extern const Subject model;

/* The program defines these, and a subject calls them. A step returns whether it continues. */
bool program_step(int task);
void program_destroy(int task);
void program_timer(int timer);
