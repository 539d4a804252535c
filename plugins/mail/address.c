/* Reads mail addresses. */

#include "address.h"

#include "../common/failure.h"

/* A mailbox that began with a dash could pass for an option of sendmail, and one with a bar or a
 * slash for a command or a file. */
#define MAILBOX "(?![-|/])[^\\x00-\\x20\\x7f<>()\\[\\],;:\\\\\"]+"
#define NAME "\"(?<quoted>[^\"\\r\\n]*)\"|(?<plain>[^\"<>,\\r\\n]*?)"

static const char pattern[] = "\\G\\s*(?:(?:" NAME ")[ \\t]*<(?<inner>" MAILBOX ")>"
                              "|(?<bare>" MAILBOX "))\\s*(?:,\\s*|$)";

static void address_free(gpointer data)
{
    Address *address = data;

    g_free(address->name);
    g_free(address->mailbox);
    g_free(address);
}

GPtrArray *addresses_new(void)
{
    return g_ptr_array_new_with_free_func(address_free);
}

/* The text of whichever group has some, or NULL. */
static char *fetch_either(const GMatchInfo *match, const char *first, const char *second)
{
    g_autofree char *one = g_match_info_fetch_named(match, first);
    g_autofree char *other = g_match_info_fetch_named(match, second);

    if (one && *one)
        return g_steal_pointer(&one);
    return other && *other ? g_steal_pointer(&other) : NULL;
}

bool addresses_parse(GPtrArray *addresses, const char *text, const char *option, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        Address *address = g_new(Address, 1);

        address->name = fetch_either(match, "quoted", "plain");
        address->mailbox = fetch_either(match, "inner", "bare");
        g_ptr_array_add(addresses, address);
        g_match_info_fetch_pos(match, 0, NULL, &end);
    }
    if (end > 0 && !text[end])
        return true;
    return failure(error,
                   "\"%s\" has \"%s\"; write an address as me@example.org or "
                   "Name <me@example.org>",
                   option, text + end);
}
