/* What the tests share: seeded numbers, files in a folder of their own, and jobs given as command lines. */
#pragma once

#include "commands/job.h"

#include <criterion/criterion.h>

typedef struct rng {
    uint64_t state;
} rng;

uint64_t next_word(rng *r);
uint32_t between(rng *r, uint32_t low, uint32_t high); /* both included */
double uniform(rng *r);

/* A text that can be copied as a value. It is cut when it is full. */
typedef struct test_text {
    char text[8192];
} test_text;

void add_text(test_text *to, const char *format, ...) GPC_PRINTF(2);

void *must_allocate(size_t bytes);

/* Fixtures: each test runs in an empty folder, with this context. */
extern gpc_context *context;
void set_up(void);
void tear_down(void);
/* Skips the test without a GPU, or fails it under scripts/test --gpu. */
void set_up_gpu(void);

void save(const char *name, const void *bytes, size_t size);
void save_text(const char *name, const char *text);
/* The caller frees it. A NUL follows the bytes. `size` may be NULL. */
char *load(const char *name, size_t *size);
bool exists(const char *name);
size_t files_in_folder(void);
/* Three steps for each point, of 0.25 from (4918348, -1, 0). */
void save_las(const char *name, int minor_version, const int32_t *steps, uint32_t points);
void expect_text(const char *name, const char *wanted);
void expect_same_files(const char *a, const char *b);

gpc_progress_callback cancel_once_begun;

/* A command line without "gpucomp", cut at spaces. */
gpc_job *new_job(const char *format, ...) GPC_PRINTF(1);

typedef struct outcome {
    gpc_status status;
    test_text message, notes, report, summary, stats;
} outcome;

/* These free the job. The outcome lasts until the next call. */
const outcome *finish(gpc_job *job);
const outcome *succeed(gpc_job *job);
/* Demands GPC_EINPUT, with a message that holds `words`. */
void refuse(gpc_job *job, const char *words);

double stat_of(const outcome *result, const char *key);

/* Replaces the context by one that uses an instruction set. It is false, and does nothing, past the
 * processor's last. */
bool use_instruction_set(size_t index);

/* `name` takes the device's name. */
#define ON_BOTH_DEVICES(name)                                                                                          \
    Test(cpu, name) { name("cpu"); }                                                                                   \
    Test(gpu, name) { name("gpu"); }
