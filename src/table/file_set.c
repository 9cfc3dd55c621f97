#include "table/file_set.h"

#include "base/files.h"
#include "io/paths.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_folder(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static bool is_pattern(const char *name) { return strpbrk(name, "*?[") != NULL; }

bool gpc_names_file_set(const char *name) {
    return is_folder(name) || (access(name, F_OK) != 0 && (*name == '@' || is_pattern(name)));
}

/* Spark's _SUCCESS, the .crc files of Hadoop, and our own checkpoints are no data. */
static bool is_left_out(const char *name) { return *name == '.' || *name == '_' || strstr(name, ".gpucomp-"); }

bool gpc_file_set_would_hold(const char *name, const char *path, bool holds_rows) {
    if (strcmp(name, path) == 0) return true;
    if (is_left_out(basename(path))) return false;
    if (!is_folder(name)) return fnmatch(name, path, FNM_PATHNAME) == 0;
    return strncmp(path, name, strlen(name)) == 0 && path[strlen(name)] == '/' && holds_rows;
}

gpc_status gpc_file_set_add(gpc_file_set *set, const char *path, gpc_error *err) {
    if (set->count == set->capacity) {
        char **grown = realloc(set->paths, (2 * set->capacity + 1) * sizeof *grown);
        if (!grown) return GPC_NO_MEMORY(err);
        set->paths = grown;
        set->capacity = 2 * set->capacity + 1;
    }
    set->paths[set->count] = strdup(path);
    if (!set->paths[set->count]) return GPC_NO_MEMORY(err);
    set->count++;
    return GPC_OK;
}

size_t gpc_file_set_find(const gpc_file_set *set, uint64_t row) {
    size_t low = 0, high = set->count;
    while (low + 1 < high) {
        size_t middle = low + (high - low) / 2;
        *(set->first_rows[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

void gpc_file_set_free(gpc_file_set *set) {
    for (size_t i = 0; i < set->count; i++) free(set->paths[i]);
    free(set->paths);
    free(set->first_rows);
    *set = (gpc_file_set){0};
}

static gpc_status add_file_or_folder(gpc_file_set *set, const char *path, gpc_error *err) {
    if (!is_folder(path)) return gpc_file_set_add(set, path, err);
    DIR *folder = opendir(path);
    if (!folder) return gpc_file_error(err, path, "open");
    gpc_status status = GPC_OK;
    for (const struct dirent *entry; status == GPC_OK && (entry = readdir(folder));) {
        if (is_left_out(entry->d_name)) continue;
        GPC_LOCAL_STRBUF(inner);
        gpc_strbuf_add(&inner, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", entry->d_name);
        status = gpc_strbuf_check(&inner, err);
        /* A link that leads round in a circle ends at the system's limit, and then cannot be opened. */
        if (status == GPC_OK)
            status = access(inner.memory, F_OK) == 0 ? add_file_or_folder(set, inner.memory, err)
                                                     : gpc_file_error(err, inner.memory, "open");
    }
    closedir(folder);
    return status;
}

static gpc_status add_matches(gpc_file_set *set, const char *pattern, gpc_error *err) {
    if (strstr(pattern, "**"))
        return GPC_FAIL(err, GPC_EINPUT, "%s: a pattern cannot hold **; name the folder, or give a * for each level",
                        pattern);
    glob_t found;
    int result = glob(pattern, GLOB_NOSORT | GLOB_ERR, NULL, &found);
    gpc_status status = result == GLOB_ABORTED ? gpc_file_error(err, pattern, "list the files") : GPC_OK;
    if (result == GLOB_NOSPACE) status = GPC_NO_MEMORY(err);
    for (size_t i = 0; status == GPC_OK && !result && i < found.gl_pathc; i++)
        if (!is_left_out(basename(found.gl_pathv[i]))) status = add_file_or_folder(set, found.gl_pathv[i], err);
    globfree(&found);
    return status;
}

/* A relative path starts from the working folder, or if no file is there, from the list's. */
static gpc_status add_line(gpc_file_set *set, const char *list, size_t number, char *line, gpc_error *err) {
    if (number == 1 && strncmp(line, "\xEF\xBB\xBF", 3) == 0) line += 3;
    char *end = line + strcspn(line, "\r\n");
    if (end[strspn(end, "\r\n")])
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: line %zu: it ends in a carriage return alone; save the list with line feeds", list,
                        number);
    *end = 0;
    while (end > line && strchr(" \t", end[-1]) && access(line, F_OK) != 0) *--end = 0;
    if (!*line) return GPC_OK;
    if (access(line, F_OK) == 0) return gpc_file_set_add(set, line, err);
    GPC_LOCAL_STRBUF(beside);
    gpc_strbuf_add(&beside, "%.*s%s", *line == '/' ? 0 : (int)(basename(list) - list), list, line);
    if (access(gpc_strbuf_text(&beside), F_OK) == 0) return gpc_file_set_add(set, gpc_strbuf_text(&beside), err);
    return GPC_FAIL(err, GPC_EINPUT, "%s: line %zu: there is no file '%s'; give one path a line", list, number,
                    gpc_excerpt_of(line).text);
}

static gpc_status add_listed(gpc_file_set *set, const char *list, gpc_error *err) {
    FILE *file = fopen(list, "re");
    if (!file) return gpc_file_error(err, list, "open");
    gpc_status status = GPC_OK;
    char line[PATH_MAX + 8];
    for (size_t number = 1; status == GPC_OK && fgets(line, sizeof line, file); number++)
        status = add_line(set, list, number, line, err);
    if (status == GPC_OK && ferror(file)) status = gpc_file_error(err, list, "read");
    fclose(file);
    return status;
}

/* Orders runs of digits by their value. Unlike strverscmp, it does not take leading zeros for a fraction. */
static int by_numbers(const void *left, const void *right) {
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    while (*a || *b) {
        size_t a_length = 1, b_length = 1;
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a_length = strspn(a += strspn(a, "0"), "0123456789");
            b_length = strspn(b += strspn(b, "0"), "0123456789");
        }
        if (a_length != b_length) return a_length < b_length ? -1 : 1;
        if (memcmp(a, b, a_length) != 0) return memcmp(a, b, a_length);
        a += a_length;
        b += b_length;
    }
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void sort(gpc_file_set *set, const char *name, const gpc_callbacks *callbacks) {
    qsort(set->paths, set->count, sizeof *set->paths, by_numbers);
    for (size_t i = 1; i < set->count; i++) {
        if (strcmp(set->paths[i - 1], set->paths[i]) <= 0) continue;
        gpc_note(callbacks,
                 "%s: numbers in the names are ordered by value, so %s comes before %s; @LIST sets another order", name,
                 set->paths[i - 1], set->paths[i]);
        return;
    }
}

static bool are_alike(const gpc_format *a, const gpc_format *b) {
    return a && b && a->open == b->open && a->dtype == b->dtype;
}

/* A folder may hold other things, such as a README. If the user names no format, its data must all be of one. */
static gpc_status keep_one_format(gpc_file_set *set, const char *name, const gpc_format *given,
                                  const gpc_callbacks *callbacks, gpc_error *err) {
    const char *example = NULL;
    for (size_t i = 0; i < set->count; i++) {
        const gpc_format *format = gpc_format_of_path(set->paths[i]);
        if (!format || (given && format != given)) continue;
        if (!example) example = set->paths[i];
        if (!are_alike(format, gpc_format_of_path(example)) ||
            (format->is_text && format != gpc_format_of_path(example)))
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: it holds files of different formats, such as %s and %s; choose with --format, or with "
                            "a quoted pattern such as '*.%s'",
                            name, example, set->paths[i], format->extension);
    }
    if (!example) return GPC_OK;
    size_t kept = 0, all = set->count;
    gpc_error other = {""};
    for (size_t i = 0; i < all; i++) {
        char *path = set->paths[i];
        if (given ? gpc_format_of_path(path) == given : gpc_format_of_path(path) != NULL) {
            set->paths[kept++] = path;
            continue;
        }
        gpc_error_set(&other, "%s", path);
        free(path);
    }
    set->count = kept;
    if (kept < all)
        gpc_note(callbacks, "%s: %zu of its %zu files are left out for their extension, such as %s", name, all - kept,
                 all, other.message);
    return GPC_OK;
}

gpc_status gpc_file_set_list_all(gpc_file_set *set, const char *name, gpc_error *err) {
    if (is_folder(name)) return add_file_or_folder(set, name, err);
    return *name == '@' ? add_listed(set, name + 1, err) : add_matches(set, name, err);
}

gpc_status gpc_file_set_list(gpc_file_set *set, const char *name, const gpc_format *format,
                             const gpc_callbacks *callbacks, gpc_error *err) {
    GPC_TRY(gpc_file_set_list_all(set, name, err));
    if (is_folder(name)) {
        if (!set->count) return GPC_FAIL(err, GPC_EINPUT, "%s: this folder holds no files to read", name);
        GPC_TRY(keep_one_format(set, name, format, callbacks, err));
    } else if (*name == '@') {
        return set->count ? GPC_OK : GPC_FAIL(err, GPC_EINPUT, "%s: it lists no files; give one path a line", name + 1);
    } else if (!set->count) {
        return GPC_FAIL(err, GPC_EINPUT, "%s: no file has this name, or matches it as a pattern", name);
    }
    sort(set, name, callbacks);
    return GPC_OK;
}
