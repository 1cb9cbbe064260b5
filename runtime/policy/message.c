#include "policy/message.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"

enum { COMPARED_LENGTH = 64, SHOWN_VALUE_LIMIT = 400 };

char *folded(const char *text)
{
    char *copy = text_trim(text);

    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

string_list word_names(const struct word *words)
{
    string_list names = {0};

    for (; words->name; words++)
        LIST_APPEND(names, words->name);
    return names;
}

const char *either_of(string_list names)
{
    if (names.count < 2)
        return text_join(names, "");
    names.count--;
    return arena_printf("%s or %s", text_join(names, ", "), names.items[names.count]);
}

static size_t edit_distance(const char *left, const char *right)
{
    size_t row[COMPARED_LENGTH + 1], length = strnlen(right, COMPARED_LENGTH);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < COMPARED_LENGTH && left[i]; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)left[i]) != right[j - 1]);

            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *nearest_name(const char *name, string_list names)
{
    const char *nearest = "";
    size_t least = SIZE_MAX;

    FOR_EACH(candidate, names) {
        size_t distance = edit_distance(name, *candidate);

        /* "mem" and "max-memory" are nearer to "memory" than their edits say. */
        if (strlen(name) < 3 || !(strcasestr(*candidate, name) || strcasestr(name, *candidate)))
            distance *= 4;
        if (distance < least) {
            least = distance;
            nearest = *candidate;
        }
    }
    return nearest;
}

const char *permitting_line(const struct policy *policy, const struct key *key,
                            struct setting value)
{
    const char *text = key_format(key, value);

    return arena_printf("\"ceiling\": {\"%s\": \"%s\"} in profile \"%s\" of the policy file",
                        key->name, strlen(text) > SHOWN_VALUE_LIMIT ? "..." : text,
                        policy->profile);
}

int policy_result(int result)
{
    static const char *const phrases[] = {
        "executable file not found", "no such file or directory",
        "permission denied",         "is a directory",
        "not a directory",           "system cannot find the file",
    };

    if (result >= 0)
        return result;
    char *message = text_printable(error_message());
    FOR_EACH_IN_ARRAY(phrase, phrases)
        for (char *at = message; (at = strcasestr(at, *phrase)); at++)
            for (size_t i = 0; (*phrase)[i]; i++)
                at[i] = (char)(at[i] == ' ' ? '-' : at[i]);
    return error_new("%s", message);
}
