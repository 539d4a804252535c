/* Leads one exchange through its parts, in order. */

#include "cluster/session.h"
#include "lib/base/log.h"

/* For so long a node that has gone is listed, and keeps its jobs from being retired. */
#define GONE_NODE_AGE (24 * ROTA_HOUR)

#define LONGEST_PRUNING_PERIOD (10 * ROTA_MINUTE)

static void join_and_adopt(Session *session, Exchange *exchange)
{
    if (!session->node.incarnation)
        session_join(session, exchange->config);

    bool is_new_file = !session_has_adopted(session, exchange);
    bool has_lost_lease = lease_renewed(session->lease) == 0;
    if (session_can_go_on(session) && (session->owes_assignments || is_new_file || has_lost_lease ||
                                       session->is_stopping != exchange->is_stopping))
        session_check_in(session, exchange);
    if (session_can_go_on(session) && is_new_file)
        session_adopt(session, exchange);
    if (session_can_go_on(session))
        session_adopt_rest(session, exchange);
}

static void find_lost_nodes(Session *session)
{
    if (!lease_is_steady(session->lease))
        return;

    g_auto(GStrv) lost = db_expire_leases(session->db, &session->node);
    for (char **name = lost; *name; name++)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "node %s is lost: its lease has run out", *name);
}

/* Once in a daemon's life, they include the runs that this node lost before: processes of theirs
 * may be left, and the others may be holding their places. */
static void read_assignments(Session *session, Exchange *exchange)
{
    db_read_assignments(session->db, &session->node, session->owes_assignments,
                        !session->has_ever_joined, exchange->assignments);
    if (db_failure(session->db))
        return;
    exchange->has_all_assignments = session->owes_assignments;
    session->owes_assignments = false;
    session->has_ever_joined = true;
}

/* Each node has its own, which begins where any node's was last. False after a failure. */
static bool advance_age_clock(Session *session)
{
    AgeClock *clock = &session->age_clock;
    RotaInstant saved = clock->read_at ? ROTA_NEVER : db_read_age_clock(session->db);
    RotaInstant now = db_now(session->db);

    if (db_failure(session->db))
        return false;
    if (!clock->read_at)
        *clock = age_clock_start(saved, now, session_uptime(session));
    age_clock_advance(clock, now, session_uptime(session));
    db_save_age_clock(session->db, clock->time);
    return true;
}

/* Every node does this, so that it does not depend on any one. */
static void prune(Session *session, Exchange *exchange)
{
    RotaDuration age = exchange->config->history.age;
    RotaUptime now = session_uptime(session);

    if (now < session->next_pruning || !advance_age_clock(session))
        return;
    session->next_pruning = now + MIN(age / 10, LONGEST_PRUNING_PERIOD);
    db_prune_nodes(session->db, age_clock_window(&session->age_clock, GONE_NODE_AGE).oldest);
    session_retire_unlisted(session, exchange);

    AgeWindow window = age_clock_window(&session->age_clock, age);
    if (age != ROTA_NEVER && db_prune_keys(session->db, window))
        session->next_pruning = 0;
    if (age != ROTA_NEVER && db_prune_runs(session->db, window))
        session->next_pruning = 0;
    db_prune_jobs(session->db);
}

static void do_parts(Session *session, Exchange *exchange)
{
    g_auto(GStrv) pending = NULL;

    join_and_adopt(session, exchange);
    if (session_can_go_on(session) &&
        (exchange->wants_upkeep || session->locked.has_released || session->has_deferred)) {
        session->has_deferred = false;
        find_lost_nodes(session);
        pending = db_find_pending(session->db, &session->node);
    }
    if (session_can_go_on(session) && exchange->wants_upkeep) {
        session_review_files(session, exchange);
        session_read_clock(session, exchange);
    }
    if (session_can_go_on(session))
        session_apply_updates(session, exchange, pending);
    if (exchange->is_applied)
        session->locked.has_released = false;
    if (session_can_go_on(session) && (exchange->has_runs || session->owes_assignments))
        read_assignments(session, exchange);

    /* Runs that are granted already should start first. The database picks runs by the node's list
     * of jobs, so that has to be its present file's. */
    if (exchange->grants->len > 0)
        exchange->has_more = true;
    else if (session_can_go_on(session) && exchange->room > 0 &&
             session_has_adopted(session, exchange))
        session_take(session, exchange);
    if (session_can_go_on(session) && exchange->wants_upkeep)
        prune(session, exchange);
}

void session_exchange(Session *session, Exchange *exchange)
{
    session_connect(session);

    bool is_connected = !db_failure(session->db);
    if (is_connected)
        do_parts(session, exchange);
    session_review_locks(session, exchange);
    if (is_connected)
        session_review_timeouts(session);
    exchange->incarnation = session->node.incarnation;
    exchange->has_more |=
        session->has_deferred || !exchange->incarnation || !session_has_adopted(session, exchange);
}
