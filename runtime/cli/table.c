#include "cli/table.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"

enum { NARROWEST = 12, GAP = 3 };

/* The heading if there is no row. */
static const char *cell(const struct json *row, const struct pair *column)
{
    const struct json *value = json_get(row, column->key);

    if (!row)
        return column->value;
    return value ? text_printable(value->text) : "-";
}

static void print_row(const struct json *row, const struct pair *columns, const size_t *widths,
                      size_t count)
{
    for (size_t i = 0; i + 1 < count; i++)
        printf("%-*s", (int)widths[i], cell(row, &columns[i]));
    puts(cell(row, &columns[count - 1]));
}

void table_print(const struct json *rows, const struct pair *columns, size_t count)
{
    size_t *widths = arena_array(count, sizeof(*widths));

    for (size_t i = 0; i < count; i++) {
        widths[i] = NARROWEST;
        FOR_EACH(row, rows->children)
            widths[i] = MAX(widths[i], strlen(cell(*row, &columns[i])) + GAP);
    }
    print_row(NULL, columns, widths, count);
    FOR_EACH(row, rows->children)
        print_row(*row, columns, widths, count);
}
