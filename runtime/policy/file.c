#include "policy/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/credentials.h"
#include "policy/message.h"
#include "policy/units.h"

#define SYSTEM_FILE POLICY_SYSTEM_FOLDER "/" POLICY_FILE_NAME

enum { FILE_LIMIT = 1 << 20, MEMBER_LIMIT = 1024, NAME_LIMIT = 48, PATTERN_LIMIT = 4096 };

/* An object in which no name stands twice, since a reader might believe either one. */
static int check_object(const struct json *object)
{
    if (object->kind != JSON_OBJECT)
        return error_new("must be an object, not %s", json_kind_name(object->kind));
    if (object->children.count > MEMBER_LIMIT)
        return error_new("has too many members: keep to %d", MEMBER_LIMIT);
    FOR_EACH(member, object->children)
        if (json_get(object, (*member)->key) != *member)
            return error_new("\"%.64s\" is there twice: keep one", (*member)->key);
    return 0;
}

static int check_string(const struct json *value)
{
    if (value->kind != JSON_STRING)
        return error_new("must be a string, not %s", json_kind_name(value->kind));
    return 0;
}

/* A profile's name ends up in a file name and in a Kubernetes RuntimeClass. */
static int check_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

    if (!length || name[length] || length > NAME_LIMIT || *name == '-' || name[length - 1] == '-')
        return error_new("a name has 1 to %d lower-case letters, digits and inner hyphens",
                         NAME_LIMIT);
    return 0;
}

static int read_pattern(const struct json *pattern, struct policy_file *file)
{
    if (check_name(pattern->key) < 0 || check_string(pattern) < 0)
        return -1;
    if (word_by_name(redact_sets, pattern->key) || text_equal(pattern->key, "none"))
        return error_new("the name is built in: choose another");
    if (!*pattern->text || strlen(pattern->text) > PATTERN_LIMIT)
        return error_new("must be a regular expression of 1 to %d bytes", PATTERN_LIMIT);
    LIST_APPEND(file->patterns, (struct pair){pattern->key, pattern->text});
    return 0;
}

static int read_credential(const struct json *member, struct policy_file *file)
{
    return credential_source_read(member, &file->credentials);
}

static int read_value(const struct json *member, string_map patterns, struct written *written)
{
    const struct key *key = key_find(member->key);

    if (!key)
        return -1;
    written->has[key_index(key)] = true;
    return key_parse_json(key, member, patterns, &written->value[key_index(key)]);
}

static int read_ceiling(const struct json *ceiling, string_map patterns, struct profile *profile)
{
    if (check_object(ceiling) < 0)
        return -1;
    if (json_get(ceiling, "level"))
        return error_new("level has no ceiling: list the keys that a request may loosen");
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (key_is_operators(key) && json_get(ceiling, key->name))
            return error_new("%s is the operator's alone: move it out of the ceiling", key->name);
    FOR_EACH(member, ceiling->children)
        if (read_value(*member, patterns, &profile->ceiling) < 0)
            return -1;
    return 0;
}

static int read_member(const struct json *member, string_map patterns, struct profile *profile)
{
    if (text_equal(member->key, "ceiling"))
        return read_ceiling(member, patterns, profile) < 0 ? error_wrap("ceiling") : 0;
    if (text_equal(member->key, "level"))
        return check_string(member) < 0 ? error_wrap("level")
                                        : level_parse(member->text, &profile->level);
    if (strncmp(member->key, "ceil", 4) == 0 || strncmp(member->key, "ciel", 4) == 0)
        return error_new("\"%.64s\" is not a policy key: the nearest is \"ceiling\"", member->key);
    return read_value(member, patterns, &profile->values);
}

static int check_consistent(const struct profile *profile)
{
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        size_t index = key_index(key);
        struct setting value = profile->values.value[index];
        struct setting ceiling = profile->ceiling.value[index];

        if (key_is_number(key) && profile->values.has[index] && profile->ceiling.has[index] &&
            !key_within(key, value, ceiling))
            return error_new("%s is %s, beyond its ceiling of %s: change one of them", key->name,
                             key_format(key, value), key_format(key, ceiling));
    }
    return 0;
}

/* `container` is no profile, and has no settings. */
static const struct word *other_isolations(void)
{
    return policy_keys[KEY_ISOLATION].words + 1;
}

/* A profile starts as the level or the isolation that has its name. False if there is none. */
static bool start_profile(const char *name, struct profile *profile)
{
    const struct word *level = word_by_name(policy_levels, name);
    const struct word *isolation = word_by_name(other_isolations(), name);

    *profile = (struct profile){.name = name, .level = level ? level->value : LEVEL_STANDARD};
    profile->values.has[KEY_ISOLATION] = isolation;
    profile->values.value[KEY_ISOLATION].number = isolation ? isolation->value : 0;
    return level || isolation;
}

static int read_backend(const struct json *object, struct policy_file *file)
{
    const struct word *isolation = word_by_name(other_isolations(), object->key);

    if (!isolation)
        return error_new("is no isolation: use %s", either_of(word_names(other_isolations())));
    if (check_object(object) < 0)
        return -1;
    FOR_EACH(setting, object->children) {
        if (check_string(*setting) < 0)
            return error_wrap("%.64s", (*setting)->key);
        LIST_APPEND(file->backends[isolation->value],
                    (struct pair){(*setting)->key, (*setting)->text});
    }
    return 0;
}

static int read_profile(const struct json *object, struct policy_file *file)
{
    struct profile *profile = arena_alloc(sizeof(*profile));

    start_profile(object->key, profile);
    if (check_name(object->key) < 0 || check_object(object) < 0)
        return -1;
    FOR_EACH(member, object->children)
        if (read_member(*member, file->patterns, profile) < 0)
            return -1;
    LIST_APPEND(file->profiles, profile);
    return check_consistent(profile);
}

static int read_section(const struct json *section,
                        int (*read)(const struct json *member, struct policy_file *file),
                        struct policy_file *file)
{
    if (!section)
        return 0;
    if (check_object(section) < 0)
        return error_wrap("%s", section->key);
    FOR_EACH(member, section->children)
        if (read(*member, file) < 0)
            return error_wrap("%s.%.64s", section->key, (*member)->key);
    return 0;
}

static int check_top_level(const struct json *document)
{
    static const struct word members[] = {{"version", 0},
                                          {"default", 0},
                                          {"patterns", 0},
                                          {"profiles", 0},
                                          {"backends", 0},
                                          {"credentials", 0},
                                          {0}};
    const struct json *version = json_get(document, "version");
    uint64_t number;

    if (check_object(document) < 0)
        return -1;
    if (version && !(version->text && count_parse(version->text, &number) && number == 1))
        return error_new("version: this agentsbx reads version 1");
    FOR_EACH(member, document->children)
        if (!word_by_name(members, (*member)->key))
            return error_new("\"%.64s\" does not belong at the top: use %s, and put keys in a "
                             "profile",
                             (*member)->key, either_of(word_names(members)));
    return 0;
}

static int read_document(const struct json *document, struct policy_file *file)
{
    struct profile unused;

    if (!document || check_top_level(document) < 0 ||
        read_section(json_get(document, "patterns"), read_pattern, file) < 0 ||
        read_section(json_get(document, "backends"), read_backend, file) < 0 ||
        read_section(json_get(document, "credentials"), read_credential, file) < 0 ||
        read_section(json_get(document, "profiles"), read_profile, file) < 0)
        return -1;
    const struct json *name = json_get(document, "default");
    if (!name)
        return 0;
    if (check_string(name) < 0 || policy_file_profile(file, folded(name->text), &unused) < 0)
        return error_wrap("default");
    file->default_profile = folded(name->text);
    return 0;
}

/* Only a file that is plainly absent is passed over: a dangling link or a closed folder is not. */
static bool is_present(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

const char *policy_user_folder(void)
{
    const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    if (folder && *folder == '/')
        return arena_printf("%s/agentsbx", folder);
    return home && *home == '/' ? arena_printf("%s/.config/agentsbx", home) : NULL;
}

static const char *locate(const struct policy_sources *sources)
{
    const char *folder = sources->rootless ? policy_user_folder() : NULL;
    const char *own = folder ? arena_printf("%s/" POLICY_FILE_NAME, folder) : NULL;
    struct stat status;

    if (sources->file)
        return sources->file;
    /* After setpriv or su, HOME may still be another user's, and closed to this one. */
    if (own && lstat(own, &status) == 0)
        return own;
    return is_present(SYSTEM_FILE) ? SYSTEM_FILE : NULL;
}

static int explain_unreadable(const char *path)
{
    switch (error_number()) {
    case ENOENT:
    case ENOTDIR:
        return error_new("the policy file %s is missing: create it, or name another with --policy",
                         path);
    case EACCES:
        return error_new("the policy file %s is closed to this user: make it readable", path);
    case EISDIR:
        return error_new("the policy file %s is a folder: name the file itself", path);
    case EFBIG:
        return error_new("the policy file %s is too large: keep to 1MiB", path);
    default:
        return -1;
    }
}

int policy_file_read(const struct policy_sources *sources, struct policy_file *file)
{
    size_t size;

    *file = (struct policy_file){.path = locate(sources), .default_profile = "standard"};
    if (!file->path)
        return 0;
    const char *text = file_read(AT_FDCWD, file->path, FILE_LIMIT, &size);
    if (!text)
        return explain_unreadable(file->path);
    if (read_document(json_parse(text, size, true), file) < 0)
        return error_wrap("%s", file->path);
    return 0;
}

int policy_file_profile(const struct policy_file *file, const char *name, struct profile *profile)
{
    FOR_EACH(own, file->profiles) {
        if (text_equal((*own)->name, name)) {
            *profile = **own;
            return 0;
        }
    }
    if (start_profile(name, profile))
        return 0;

    string_list names = word_names(policy_levels);
    for (const struct word *isolation = other_isolations(); isolation->name; isolation++)
        LIST_APPEND(names, isolation->name);
    FOR_EACH(own, file->profiles)
        LIST_APPEND(names, (*own)->name);
    return error_new("there is no profile \"%.64s\": the nearest is \"%s\", or add it to %s", name,
                     nearest_name(name, names), file->path ?: SYSTEM_FILE);
}

int policy_profiles(const struct policy_sources *sources, string_list *names)
{
    struct policy_file file;

    if (policy_file_read(sources, &file) < 0)
        return policy_result(-1);
    *names = (string_list){0};
    FOR_EACH(profile, file.profiles)
        if (!word_by_name(policy_levels, (*profile)->name))
            LIST_APPEND(*names, (*profile)->name);
    return 0;
}
