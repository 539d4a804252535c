/* Exchanges a member's notes with its cluster's store, one round at a time. */

#include "jobs/member.h"

#include "base/error.h"
#include "base/log.h"
#include "base/quantity.h"
#include "jobs/rules/rules.h"

#define FIRST_BACKOFF (100 * ROTA_MILLISECOND)
#define LONGEST_BACKOFF (5 * ROTA_SECOND)
#define LONGEST_UPKEEP_PERIOD (10 * ROTA_SECOND)

/* So that no transaction holds its locks for long, and nodes work on a crowd side by side. */
enum { MOST_NOTES_AT_ONCE = 1000 };

void member_tell(Member *member, Note *note)
{
    if (note)
        g_ptr_array_add(member->notes, note);
    member->wants_exchange = true;
    jobs_wake(member->jobs);
}

static RotaDuration upkeep_period(const Jobs *jobs)
{
    return MIN(jobs->config->cluster.lease / 4, LONGEST_UPKEEP_PERIOD);
}

/* `refusal` is NULL if the request was carried out. */
static void answer(Member *member, const Note *note, const char *refusal)
{
    g_autoptr(GError) error = NULL;

    if (refusal)
        rota_error_set(&error, ROTA_ERROR_FAILED, "%s", refusal);
    member->jobs->unanswered--;
    note->answer(refusal ? NULL : &note->steered, error, note->data);
}

static void settle(Member *member, const Note *note)
{
    if (note->kind == NOTE_STEER)
        answer(member, note, note->is_refused ? "no node that may run this job is up" : NULL);
    if (note->kind == NOTE_STEER && note->steered.changed)
        member->next_look = 0;
    if (note->kind == NOTE_PROGRESS)
        member_settle_report(member, note);
    if (note->kind != NOTE_END)
        return;
    if (note->is_refused)
        rota_log_about(ROTA_LOG_WARNING, note->job, note->run,
                       "its outcome (%s) is refused: the cluster had already ended this run",
                       rota_status_name(note->status));
    member_forget_run(member, note->run);
}

/* Without the database, a daemon that has nothing left to run does not wait for it to stop. */
static bool gives_up(const Member *member)
{
    return member->jobs->is_stopping && member->executing == 0 &&
           store_trouble(member->jobs->setup.store);
}

/* A request is not tried again, for it may have taken effect. Any other note can be told twice. */
static void keep_for_later(Member *member, GPtrArray *untold)
{
    const char *trouble = store_trouble(member->jobs->setup.store);
    size_t count;

    g_ptr_array_extend_and_steal(untold, member->notes);
    member->notes = notes_new();

    g_autofree Note **notes = (Note **)g_ptr_array_steal(untold, &count);
    for (size_t i = 0; i < count; i++) {
        Note *note = notes[i];

        if (trouble && note->kind == NOTE_STEER) {
            g_autofree char *doubt =
                g_strdup_printf("it is not known whether this was done; %s", trouble);
            answer(member, note, doubt);
        } else if (!gives_up(member)) {
            g_ptr_array_add(member->notes, g_steal_pointer(&note));
        } else if (note->kind == NOTE_END) {
            rota_log_about(ROTA_LOG_ERROR, note->job, note->run,
                           "its outcome (%s) cannot be recorded, so it will count as interrupted",
                           rota_status_name(note->status));
            member_forget_run(member, note->run);
        }
        g_clear_pointer(&note, note_free);
    }
}

/* When the clock has moved far, every job is looked at anew. That overrides the appointments of the
 * same exchange, which may have been made before it moved. */
static void follow_clock(Member *member, const Exchange *exchange)
{
    Jobs *jobs = member->jobs;
    RotaDuration step = jobs->wall_offset - member->timers_offset;

    if (ABS(step) >= ROTA_SECOND)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the database's clock is %s %s than was thought",
                       rota_duration_format_rough(ABS(step)).text, step < 0 ? "earlier" : "later");
    else if (!exchange->clock_went_back)
        return;
    member->timers_offset = jobs->wall_offset;
    for (unsigned i = 0; i < jobs->listed->len; i++)
        timetable_set(jobs->listed->pdata[i], jobs_now(jobs));
}

static void set_timers(Member *member, const Exchange *exchange)
{
    Jobs *jobs = member->jobs;
    RotaInstant now = jobs_now(jobs);

    for (unsigned i = 0; i < exchange->appointments->len; i++) {
        const Appointment *appointment = &g_array_index(exchange->appointments, Appointment, i);
        Job *job = roster_find(jobs, appointment->spec->name);

        if (job)
            timetable_set(job, appointment->time);
    }
    if (exchange->next_ready != ROTA_NEVER)
        rota_timer_start(&member->ready_timer, MAX(exchange->next_ready - now, 0), 0);
}

static void announce(const RotaEvent *event, gpointer jobs)
{
    jobs_announce(jobs, event);
}

/* A request is refused rather than kept waiting for a lock that lasts. */
static void follow_locks(Member *member, const Exchange *exchange)
{
    RotaUptime now = rota_scheduler_update_now(member->jobs->setup.scheduler);

    g_hash_table_unref(member->locked_jobs);
    member->locked_jobs = g_hash_table_ref(exchange->locked_jobs);
    if (g_hash_table_size(member->locked_jobs) == 0)
        return;
    rota_timer_start(&member->probe_timer, MAX(exchange->next_probe - now, 0), 0);
    for (unsigned i = member->notes->len; i-- > 0;) {
        const Note *note = member->notes->pdata[i];

        if (note->kind == NOTE_STEER && g_hash_table_lookup(member->locked_jobs, note->job)) {
            answer(member, note, "nothing was done; " LOCKED_MESSAGE);
            g_ptr_array_remove_index(member->notes, i);
        }
    }
}

static bool is_held_up(const Member *member, const Note *note)
{
    return g_hash_table_contains(member->locked_jobs, note->job);
}

static bool has_notes_to_send(const Member *member)
{
    for (unsigned i = 0; i < member->notes->len; i++) {
        if (!is_held_up(member, member->notes->pdata[i]))
            return true;
    }
    return false;
}

static void back_off(Member *member)
{
    RotaDuration longest = MIN(upkeep_period(member->jobs), LONGEST_BACKOFF);

    member->backoff = CLAMP(2 * member->backoff, FIRST_BACKOFF, longest);
    rota_timer_start(&member->backoff_timer, member->backoff, 0);
}

static void on_exchanged(Exchange *exchange, gpointer data)
{
    Member *member = data;
    Jobs *jobs = member->jobs;

    /* The offset moves no more than it must. */
    jobs->wall_offset = CLAMP(jobs->wall_offset, exchange->least_offset, exchange->most_offset);
    set_timers(member, exchange);
    follow_clock(member, exchange);
    if (!exchange->is_decided)
        keep_for_later(member, exchange->notes);
    for (unsigned i = 0; i < exchange->notes->len; i++)
        settle(member, exchange->notes->pdata[i]);
    for (unsigned i = 0; i < exchange->outcomes->len; i++)
        outcome_tell(&g_array_index(exchange->outcomes, Outcome, i), announce, jobs);
    member_take_runs(member, exchange);
    follow_locks(member, exchange);
    member_keep_view_recent(member);

    member->is_exchanging = false;
    member->wants_exchange |= exchange->has_more || has_notes_to_send(member);
    if (store_trouble(jobs->setup.store))
        back_off(member);
    else
        member->backoff = 0;
    jobs_wake(jobs);
}

static size_t weight_of(const Note *note)
{
    return (note->checkpoint ? g_bytes_get_size(note->checkpoint) : 0) +
           (note->progress.output ? g_bytes_get_size(note->progress.output) : 0);
}

/* Takes the oldest notes, as many as suit one exchange. */
static GPtrArray *take_notes(Member *member)
{
    g_autoptr(GPtrArray) all = g_steal_pointer(&member->notes);
    GPtrArray *taken = notes_new();
    size_t weight = 0;

    member->notes = notes_new();
    g_ptr_array_set_free_func(all, NULL);
    for (unsigned i = 0; i < all->len; i++) {
        Note *note = all->pdata[i];
        bool goes = taken->len < MOST_NOTES_AT_ONCE && weight < MOST_BYTES_AT_ONCE &&
                    !is_held_up(member, note);

        g_ptr_array_add(goes ? taken : member->notes, note);
        weight += goes ? weight_of(note) : 0;
    }
    return taken;
}

static bool work(Jobs *jobs)
{
    Member *member = jobs->kept;

    if (!member->wants_exchange || member->is_exchanging ||
        rota_timer_is_active(&member->backoff_timer))
        return false;
    member_report_progress(member);

    Exchange *exchange = exchange_new(jobs->config, &rules, take_notes(member));
    exchange->room = member_room(member);
    exchange->unreserved = member_unreserved_room(member);
    exchange->has_runs = member->executing > 0;
    exchange->is_stopping = jobs->is_stopping;
    exchange->wants_upkeep = member->wants_upkeep;
    member->wants_exchange = member->wants_upkeep = false;
    member->is_exchanging = true;
    member->cluster->exchange(jobs->setup.store, exchange, on_exchanged, member);
    return true;
}

static void on_notified(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer member)
{
    member_tell(member, NULL);
}

static void on_timer(RotaTimer *timer, gpointer data)
{
    Member *member = data;

    member->wants_upkeep |= timer == &member->upkeep_timer || timer == &member->backoff_timer;
    member_tell(member, NULL);
}

static void open_member(Jobs *jobs)
{
    RotaScheduler *scheduler = jobs->setup.scheduler;
    Member *member = g_new(Member, 1);

    *member = (Member){
        .jobs = jobs,
        .cluster = store_cluster(jobs->setup.store),
        .notes = notes_new(),
        .locked_jobs = g_hash_table_new(g_str_hash, g_str_equal),
        .timers_offset = jobs->wall_offset,
    };
    jobs->kept = member;
    rota_timer_init(&member->backoff_timer, scheduler, on_timer, member);
    rota_timer_init(&member->upkeep_timer, scheduler, on_timer, member);
    rota_timer_init(&member->ready_timer, scheduler, on_timer, member);
    rota_timer_init(&member->probe_timer, scheduler, on_timer, member);
    member_runs_init(member);
    member_view_init(member);
    member->cluster->listen(jobs->setup.store, on_notified, member);
}

static void start(Jobs *jobs)
{
    Member *member = jobs->kept;

    rota_timer_start(&member->upkeep_timer, upkeep_period(jobs), upkeep_period(jobs));
}

static void close_member(Jobs *jobs)
{
    Member *member = jobs->kept;

    member->cluster->listen(jobs->setup.store, NULL, NULL);
    rota_timer_stop(&member->backoff_timer);
    rota_timer_stop(&member->upkeep_timer);
    rota_timer_stop(&member->ready_timer);
    rota_timer_stop(&member->probe_timer);
    member_runs_clear(member);
    member_view_clear(member);
    g_ptr_array_unref(member->notes);
    g_hash_table_unref(member->locked_jobs);
    g_free(member);
}

/* The store adopts the whole file, and says when each of its jobs is due. */
static void configure(Jobs *jobs)
{
    member_tell(jobs->kept, NULL);
}

static void fire(Job *job)
{
    member_tell(job->jobs->kept, note_new(NOTE_DUE, job->account.name));
}

static void drain(Jobs *jobs)
{
    Member *member = jobs->kept;

    rota_timer_stop(&member->backoff_timer);
    member_tell(member, NULL);
}

static bool is_busy(const Jobs *jobs)
{
    const Member *member = jobs->kept;

    return member->sweeping > 0 ||
           (!gives_up(member) && (member->is_exchanging || member->wants_exchange));
}

static void steer(Job *job, Steer how, SteeredFunc func, gpointer data)
{
    Note *note = note_new(NOTE_STEER, job->account.name);
    const char *trouble = store_trouble(job->jobs->setup.store);

    note->steer = how;
    note->answer = func;
    note->data = data;
    job->jobs->unanswered++;
    if (!trouble) {
        member_tell(job->jobs->kept, note);
        return;
    }
    answer(job->jobs->kept, note, trouble);
    note_free(note);
}

const Keeper member_keeper = {
    .job_size = sizeof(Job),
    .open = open_member,
    .start = start,
    .close = close_member,
    .configure = configure,
    .fire = fire,
    .work = work,
    .drain = drain,
    .is_busy = is_busy,
    .checkpoint = member_checkpoint,
    .can_resume = member_can_resume,
    .finish = member_finish,
    .steer = steer,
    .refresh = member_refresh,
    .view_error = member_view_error,
    .show = member_show,
};
