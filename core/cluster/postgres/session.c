/* Keeps a node in its cluster, and leads each exchange through its parts. */

#include "cluster/postgres/session.h"

#include "cluster/postgres/schema.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

enum { MOST_ALLOWANCE = 16 };

/* A node that freezes in a transaction holds the others up for no longer than `silence`. */
static void set_limits(Session *session)
{
    RotaDuration lease = session->cluster.lease;
    RotaDuration silence = CLAMP(lease / 4, ROTA_SECOND, 5 * ROTA_SECOND);
    RotaDuration patience = CLAMP(lease, 10 * ROTA_SECOND, 30 * ROTA_SECOND);

    connection_set_patience(&session->connection, session->allowance * patience);
    TELL(&session->connection,
         "SELECT set_config('idle_in_transaction_session_timeout', $1, false)",
         NUMBER(session->allowance * silence / ROTA_MILLISECOND));
}

/* Work that is too much for the limits would otherwise fail in the same way for ever. */
static void review_limits(Session *session)
{
    if (session->connection.failure) {
        session->allowance = MIN(2 * session->allowance, MOST_ALLOWANCE);
    } else if (session->allowance > 1) {
        session->allowance = 1;
        set_limits(session);
    }
}

void session_connect(Session *session)
{
    Connection *connection = &session->connection;

    if (!connection_open(connection))
        return;
    set_limits(session);

    uint64_t id = schema_prepare(connection, &session->is_unfit);
    connection_run(connection, "LISTEN rota; SET lock_timeout = '500ms'");
    if (!connection->failure)
        session->id = id;
    session->owes_assignments = true;
}

/* A daemon that comes back to its folder before its lease is over goes on as the same member, and
 * so finds the runs that it left. Any other has to wait until the name is free.
 *
 * The runs that an earlier daemon left keep the time at which that one was last seen. */
static const char join_sql[] =
    "WITH joining AS ("
    " INSERT INTO rota_nodes AS n (name, member, state, home, joined, seen, lease, labels,"
    "  version, file)"
    " VALUES ($1, nextval('rota_stamps'), 'up', nullif($2::bigint, 0), rota_now(), rota_now(),"
    "  $3, $4, $5, $6)"
    " ON CONFLICT (name) DO UPDATE SET state = 'up', home = excluded.home,"
    "  joined = excluded.joined, seen = excluded.seen, lease = $3, labels = $4, version = $5,"
    "  file = $6, member = CASE WHEN n.home = excluded.home AND n.state IN ('up', 'stopping')"
    "   THEN n.member ELSE excluded.member END"
    " WHERE n.home = excluded.home OR n.state IN ('stopped', 'lost')"
    "  OR n.seen + n.lease < excluded.seen"
    " RETURNING member),"
    " earlier AS (SELECT member, seen FROM rota_nodes WHERE name = $1 AND NOT $7),"
    " cut_off AS (UPDATE rota_queue SET last_alive = (SELECT seen FROM earlier) WHERE id IN"
    "  (SELECT id FROM rota_queue WHERE member = (SELECT member FROM earlier)"
    "   AND last_alive IS NULL AND EXISTS (SELECT FROM joining) FOR UPDATE SKIP LOCKED))"
    " SELECT member FROM joining";

static void join(Session *session, const Config *config)
{
    g_autofree char *labels = g_strjoinv(",", session->labels);
    RotaUptime asked = rota_clock_uptime();
    g_auto(Answer) answer =
        ASK(&session->connection, join_sql, session->node, NUMBER(session->home),
            NUMBER(session->cluster.lease), labels, PACKAGE_VERSION, NUMBER(config->digest),
            TRUTH(session->has_ever_joined));

    if (!answer_next(&answer)) {
        connection_fail(&session->connection,
                        "another node is named \"%s\"; give each its own --node, or wait until the "
                        "other's lease is over",
                        session->node);
        return;
    }
    session->incarnation = answer_number(&answer);
    session->is_stopping = false;
    session->owes_assignments = true;
    g_clear_pointer(&session->adopted, config_unref);
    lease_hold(session->lease, session->incarnation, asked);
    rota_log_about(ROTA_LOG_INFO, NULL, 0, "joined the cluster as node %s", session->node);
}

void exchange_note_clock(Exchange *exchange, RotaInstant now, RotaUptime asked)
{
    exchange->clock_went_back |= now - asked + ROTA_SECOND < exchange->least_offset;
    exchange->least_offset = now - rota_clock_uptime();
    exchange->most_offset = now - asked;
}

RotaInstant session_read_clock(Session *session, Exchange *exchange)
{
    RotaUptime asked = rota_clock_uptime();
    g_auto(Answer) answer = connection_ask(&session->connection, "SELECT rota_now()", NULL, 0);

    if (!answer_next(&answer))
        return 0;

    RotaInstant now = answer_number(&answer);
    exchange_note_clock(exchange, now, asked);
    return now;
}

void session_lose_lease(Session *session)
{
    rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                   "this node's lease ran out, and the others have given it up");
    session->incarnation = 0;
    lease_hold(session->lease, 0, 0);
}

/* Says how this node is, and which of the server's processes is serving it. A database that was
 * made anew may have given its number to another node, so the name counts too. */
static void check_in(Session *session, const Exchange *exchange)
{
    g_auto(Answer) answer =
        ASK(&session->connection,
            "UPDATE rota_members SET state = $3, file = $4, connected = now(),"
            " backend = pg_backend_pid() WHERE member = $1 AND name = $2 RETURNING 1",
            NUMBER(session->incarnation), session->node, exchange->is_stopping ? "stopping" : "up",
            NUMBER(exchange->config->digest));

    if (answer_next(&answer))
        session->is_stopping = exchange->is_stopping;
    else if (!session->connection.failure)
        session_lose_lease(session);
}

static void add_assignments(Answer *answer, Exchange *exchange)
{
    while (answer_next(answer)) {
        Assignment assignment = { .run = answer_number(answer) };

        assignment.job = g_strdup(answer_text(answer));
        assignment.fence = answer_number(answer);
        assignment.verdict = (RotaStatus)answer_number(answer);
        assignment.reason = g_strdup(answer_text(answer));
        assignment.processes = g_strdup(answer_text(answer));
        g_array_append_val(exchange->assignments, assignment);
    }
}

/* Once in a daemon's life, they include the runs that this node lost before: processes of theirs
 * may be left, and the others may be holding their places. */
static void read_assignments(Session *session, Exchange *exchange)
{
    g_auto(Answer) answer =
        ASK(&session->connection,
            "SELECT id, job, fence, verdict, reason, processes FROM rota_queue"
            "  WHERE member = $1 AND ($2 OR verdict <> 0)"
            " UNION ALL SELECT id, job, CASE WHEN outlives_lease THEN fence END, 0,"
            "  NULL, processes FROM rota_queue"
            "  WHERE $3 AND node = $4 AND member <> $1"
            " UNION ALL SELECT id, job, 0, 0, NULL, leftovers FROM rota_runs"
            "  WHERE $3 AND node = $4 AND leftovers IS NOT NULL",
            NUMBER(session->incarnation), TRUTH(session->owes_assignments),
            TRUTH(!session->has_ever_joined), session->node);

    if (session->connection.failure)
        return;
    add_assignments(&answer, exchange);
    exchange->has_all_assignments = session->owes_assignments;
    session->owes_assignments = false;
    session->has_ever_joined = true;
}

static void arrive(Session *session, Exchange *exchange)
{
    if (!session->incarnation)
        join(session, exchange->config);

    bool is_new_file = !session_has_file(session, exchange);
    bool has_lost_lease = lease_renewed(session->lease) == 0;
    if (session_can_go_on(session) && (session->owes_assignments || is_new_file || has_lost_lease ||
                                       session->is_stopping != exchange->is_stopping))
        check_in(session, exchange);
    if (session_can_go_on(session) && is_new_file)
        session_adopt(session, exchange);
    if (session_can_go_on(session))
        session_adopt_rest(session, exchange);
}

static void go_round(Session *session, Exchange *exchange)
{
    g_autoptr(GPtrArray) pending = NULL;

    arrive(session, exchange);
    if (session_can_go_on(session) && (exchange->wants_upkeep || session->locks.has_released))
        pending = session_find_pending(session);
    if (session_can_go_on(session) && exchange->wants_upkeep) {
        session_review_files(session, exchange);
        session_read_clock(session, exchange);
    }
    if (session_can_go_on(session))
        session_decide(session, exchange, pending);
    if (exchange->is_decided)
        session->locks.has_released = false;
    if (session_can_go_on(session) && (exchange->has_runs || session->owes_assignments))
        read_assignments(session, exchange);
    if (session_can_go_on(session) && exchange->room > 0 && session_has_file(session, exchange))
        session_take(session, exchange);
    if (session_can_go_on(session) && exchange->wants_upkeep)
        session_tidy(session, exchange);
}

void session_exchange(Session *session, Exchange *exchange)
{
    session_connect(session);

    bool is_connected = !session->connection.failure;
    if (is_connected)
        go_round(session, exchange);
    session_review_locks(session, exchange);
    if (is_connected)
        review_limits(session);
    exchange->incarnation = session->incarnation;
    exchange->has_more |= !session->incarnation || !session_has_file(session, exchange);
}

void session_leave(Session *session)
{
    session->connection.patience = 2 * ROTA_SECOND;
    TELL(&session->connection,
         "UPDATE rota_members SET state = 'stopped', seen = rota_now()"
         " WHERE member = $1 AND name = $2",
         NUMBER(session->incarnation), session->node);
}
