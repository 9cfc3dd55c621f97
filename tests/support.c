#include "support.h"

#include "backend/gpu.h"
#include "cli/arguments.h"

#include <dirent.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

gpc_context *context;
static char folder[PATH_MAX];
static gpc_status parsed; /* by the last new_job */

uint64_t next_word(rng *r) {
    uint64_t x = r->state += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

uint32_t between(rng *r, uint32_t low, uint32_t high) { return low + (uint32_t)(next_word(r) % (high - low + 1ULL)); }

double uniform(rng *r) { return (double)(next_word(r) >> 11) * 0x1p-53; }

void add_text(test_text *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list args;
    va_start(args, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, args);
    va_end(args);
}

void *must_allocate(size_t bytes) {
    void *memory = calloc(bytes + 1, 1);
    if (!memory) abort();
    return memory;
}

void set_up(void) {
    const char *parent = getenv("GPUCOMP_TEST_FOLDER");
    snprintf(folder, sizeof folder, "%s/gpucomp-test-XXXXXX", parent ? parent : "/tmp");
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    context = gpc_context_new();
    cr_assert_not_null(context);
}

void set_up_gpu(void) {
    int count;
    gpc_error why;
    if (gpc_gpu_count(&count, &why) != GPC_OK) {
        cr_assert_null(getenv("GPUCOMP_TEST_NEEDS_GPU"), "no GPU: %s", why.message);
        cr_skip_test("no GPU: %s", why.message);
    }
    set_up();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

void tear_down(void) {
    if (!context) return;
    gpc_context_free(context);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void save(const char *name, const void *bytes, size_t size) {
    FILE *file = fopen(name, "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write %s", name);
}

void save_text(const char *name, const char *text) { save(name, text, strlen(text)); }

char *load(const char *name, size_t *size) {
    struct stat status;
    cr_assert_eq(stat(name, &status), 0, "%s is missing", name);
    char *bytes = must_allocate((size_t)status.st_size);
    FILE *file = fopen(name, "rb");
    cr_assert(file && fread(bytes, 1, (size_t)status.st_size, file) == (size_t)status.st_size && fclose(file) == 0);
    if (size) *size = (size_t)status.st_size;
    return bytes;
}

bool exists(const char *name) { return access(name, F_OK) == 0; }

size_t files_in_folder(void) {
    DIR *listing = opendir(".");
    size_t count = 0;
    while (listing && readdir(listing)) count++;
    if (listing) closedir(listing);
    return count - 2;
}

/* At the offsets of the ASPRS specification, with a gap before the points and extra bytes in each. */
void save_las(const char *name, int minor_version, const int32_t *steps, uint32_t points) {
    const uint16_t header_bytes = minor_version == 4 ? 375 : (minor_version == 3 ? 235 : 227), point_bytes = 37;
    const uint32_t offset = header_bytes + 61U;
    const double scales_and_shifts[] = {0.25, 0.25, 0.25, 4918348, -1, 0};
    size_t size = offset + (size_t)points * point_bytes;
    char *bytes = must_allocate(size);
    snprintf(bytes, size, "LASF");
    bytes[24] = 1;
    bytes[25] = (char)minor_version;
    memcpy(bytes + 94, &header_bytes, sizeof header_bytes);
    memcpy(bytes + 96, &offset, sizeof offset);
    bytes[104] = minor_version == 4 ? 6 : 1;
    memcpy(bytes + 105, &point_bytes, sizeof point_bytes);
    memcpy(bytes + (minor_version == 4 ? 247 : 107), &points, sizeof points);
    memcpy(bytes + 131, scales_and_shifts, sizeof scales_and_shifts);
    for (size_t i = 0; i < points; i++) memcpy(bytes + offset + i * point_bytes, steps + 3 * i, 3 * sizeof *steps);
    save(name, bytes, size);
    free(bytes);
}

void expect_text(const char *name, const char *wanted) {
    char *text = load(name, NULL);
    cr_expect_str_eq(text, wanted, "%s holds:\n%s\nand not:\n%s", name, text, wanted);
    free(text);
}

void expect_same_files(const char *a, const char *b) {
    size_t a_size, b_size;
    char *a_bytes = load(a, &a_size), *b_bytes = load(b, &b_size);
    cr_expect(a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0, "%s and %s differ", a, b);
    free(a_bytes);
    free(b_bytes);
}

int cancel_once_begun(void *user, const char *stage, double done, double total, const char *unit) { return done > 0; }

gpc_job *new_job(const char *format, ...) {
    char line[1024], *words[64], *rest = NULL;
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    for (size_t i = 0; (words[i] = strtok_r(i ? NULL : line, " ", &rest));) i++;
    gpc_job *job;
    gpc_arguments found = {0};
    cr_assert_eq(gpc_job_new(context, words[0], &job), GPC_OK);
    parsed = gpc_parse_arguments(job, words[0], words + 1, &found);
    return job;
}

static void keep_note(void *page, const char *text) { add_text(page, "%s\n", text); }

const outcome *finish(gpc_job *job) {
    static outcome last;
    last = (outcome){parsed};
    gpc_job_on_note(job, keep_note, &last.notes);
    if (parsed == GPC_OK) last.status = gpc_job_run(job);
    add_text(&last.message, "%s", gpc_job_message(job));
    add_text(&last.report, "%s", gpc_job_report(job));
    add_text(&last.summary, "%s", gpc_job_summary(job));
    add_text(&last.stats, "%s", gpc_job_stats(job));
    gpc_job_free(job);
    return &last;
}

const outcome *succeed(gpc_job *job) {
    test_text line = {""};
    add_text(&line, "%s", gpc_strbuf_text(&job->command_line));
    const outcome *result = finish(job);
    cr_assert_eq(result->status, GPC_OK, "%s: %s", line.text, result->message.text);
    return result;
}

void refuse(gpc_job *job, const char *words) {
    test_text line = {""};
    add_text(&line, "%s", gpc_strbuf_text(&job->command_line));
    const outcome *result = finish(job);
    cr_expect(result->status == GPC_EINPUT && strstr(result->message.text, words), "%s: wanted '%s', got status %d: %s",
              line.text, words, result->status, result->message.text);
}

double stat_of(const outcome *result, const char *key) {
    const char *at = strstr(result->stats.text, key);
    cr_assert_not_null(at, "the statistics lack %s", key);
    return strtod(at + strlen(key) + strlen("\":"), NULL);
}

bool use_instruction_set(size_t index) {
    const gpc_kernels *kernels = gpc_cpu_kernels_at(index);
    if (!kernels) return false;
    gpc_context_free(context);
    context = gpc_context_new();
    context->kernels = kernels;
    return true;
}
