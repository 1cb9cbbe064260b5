#include "gateway/hosts.h"

#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/file.h"
#include "gateway/permit.h"

enum { HOSTS_LIMIT = 16 << 20 };

struct host {
    struct in6_addr address;
    const char *name;
};

static LIST(struct host) hosts;

static void read_line(char *line)
{
    static const char blanks[] = " \t\r";
    char *rest, *word = strtok_r(strsep(&line, "#"), blanks, &rest);
    struct host host;

    if (!word || !address_parse(word, &host.address))
        return;
    while ((host.name = strtok_r(NULL, blanks, &rest)))
        if (name_is_valid(host.name))
            LIST_APPEND(hosts, host);
}

int hosts_read(const char *path)
{
    char *text = file_read(AT_FDCWD, path, HOSTS_LIMIT, NULL);

    if (!text)
        return error_number() == ENOENT ? 0 : -1;
    while (text)
        read_line(strsep(&text, "\n"));
    return 0;
}

bool hosts_resolve(const char *name, struct resolution *resolution)
{
    *resolution = (struct resolution){0};
    FOR_EACH(host, hosts)
        if (resolution->count < RESOLUTION_LIMIT && strcasecmp(host->name, name) == 0)
            resolution->addresses[resolution->count++] = host->address;
    return resolution->count > 0;
}

const char *hosts_name_at(const struct in6_addr *address, uint16_t port)
{
    const char *first = NULL;

    FOR_EACH(host, hosts) {
        if (!IN6_ARE_ADDR_EQUAL(&host->address, address))
            continue;
        if (permit_name(host->name, port) && permit_resolved(host->name, address, port))
            return host->name;
        first = first && !permit_name(host->name, port) ? first : host->name;
    }
    return first;
}
