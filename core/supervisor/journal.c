/* Keeps each message in two lists: that of all runs, and that of its own. */

#include "supervisor/journal.h"

#include <string.h>

typedef struct {
    GList in_journal, in_part;
    JournalPart *part;
    int64_t sequence;
    bool is_sent;
    RotaMessage message; /* its bytes follow */
} JournalEntry;

static void set_sent(JournalEntry *entry, bool is_sent)
{
    size_t size = sizeof *entry + entry->message.size;

    if (entry->is_sent != is_sent)
        entry->part->unsent = is_sent ? entry->part->unsent - size : entry->part->unsent + size;
    entry->is_sent = is_sent;
}

void journal_add(Journal *journal, JournalPart *part, const RotaMessage *message)
{
    JournalEntry *entry = g_malloc(sizeof *entry + message->size);

    *entry =
        (JournalEntry){ { .data = entry }, { .data = entry }, part, ++journal->last_sequence, true,
                        *message };
    if (message->size)
        entry->message.bytes = memcpy(entry + 1, message->bytes, message->size);
    set_sent(entry, false);
    part->last_sequence = entry->sequence;
    g_queue_push_tail_link(&journal->entries, &entry->in_journal);
    g_queue_push_tail_link(&part->entries, &entry->in_part);
    if (!journal->next)
        journal->next = &entry->in_journal;
}

JournalPart *journal_put_next(Journal *journal, Wire *wire)
{
    if (!journal->next)
        return NULL;

    JournalEntry *entry = journal->next->data;
    journal->next = journal->next->next;
    wire_put(wire, (WireLabel){ entry->part->run, entry->sequence }, &entry->message);
    set_sent(entry, true);
    return entry->part;
}

void journal_rewind(Journal *journal)
{
    journal->next = journal->entries.head;
    for (GList *link = journal->entries.head; link; link = link->next)
        set_sent(link->data, false);
}

static void remove_entry(Journal *journal, JournalEntry *entry)
{
    if (journal->next == &entry->in_journal)
        journal->next = journal->next->next;
    set_sent(entry, true);
    g_queue_unlink(&journal->entries, &entry->in_journal);
    g_queue_unlink(&entry->part->entries, &entry->in_part);
    g_free(entry);
}

/* The store may not have the newest checkpoint yet, and the run may be waiting to hear that it has.
 */
static bool keeps_newest(unsigned kind)
{
    return kind == ROTA_MESSAGE_CHECKPOINT || kind == ROTA_MESSAGE_SYNC ||
           kind == ROTA_MESSAGE_DEFER;
}

void journal_trim(Journal *journal, JournalPart *part, int64_t sequence)
{
    bool has_newer[ROTA_MESSAGE_KINDS] = { false };

    for (GList *link = part->entries.tail, *previous; link; link = previous) {
        JournalEntry *entry = link->data;
        unsigned kind = entry->message.kind;

        previous = link->prev;
        if (kind >= ROTA_MESSAGE_KINDS)
            continue;
        if (entry->sequence <= sequence && (has_newer[kind] || !keeps_newest(kind)))
            remove_entry(journal, entry);
        has_newer[kind] = true;
    }
}

void journal_drop(Journal *journal, JournalPart *part)
{
    for (JournalEntry *entry; (entry = g_queue_peek_head(&part->entries));)
        remove_entry(journal, entry);
}
