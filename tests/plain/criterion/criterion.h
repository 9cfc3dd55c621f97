/* As much of Criterion as the tests use, for ThreadSanitizer builds: Criterion's sandbox maps memory where
 * ThreadSanitizer allows none. runner.c runs each test in a child process. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct plain_entry {
    const char *suite, *name;
    void (*body)(void); /* NULL for a suite's entry */
    void (*init)(void);
    void (*fini)(void);
    int timeout;
    struct plain_entry *next;
} plain_entry;

void plain_register(plain_entry *entry);

void plain_check(bool passed, const char *file, int line, const char *condition, ...);

#define PLAIN_ENTRY(id, ...)                                                                                           \
    __attribute__((constructor)) static void register_##id(void) {                                                     \
        static plain_entry entry = {__VA_ARGS__};                                                                      \
        plain_register(&entry);                                                                                        \
    }
#define TestSuite(suite, ...) PLAIN_ENTRY(suite, #suite, __VA_ARGS__)
#define Test(suite, name, ...)                                                                                         \
    static void suite##_##name(void);                                                                                  \
    PLAIN_ENTRY(suite##_##name, #suite, #name, suite##_##name, __VA_ARGS__)                                            \
    static void suite##_##name(void)

/* Messages are dropped, and every failure ends its test. */
#define cr_assert(condition, ...) plain_check(condition, __FILE__, __LINE__, #condition, ##__VA_ARGS__)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), ##__VA_ARGS__)
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b))
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b))
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b))
#define cr_assert_not(a, ...) cr_assert(!(a))
#define cr_assert_null cr_assert_not
#define cr_assert_not_null cr_assert
#define cr_assert_fail(...) cr_assert(false)
#define cr_expect cr_assert
#define cr_expect_eq cr_assert_eq
#define cr_expect_neq cr_assert_neq
#define cr_expect_lt cr_assert_lt
#define cr_expect_leq(a, b, ...) cr_assert((a) <= (b))
#define cr_expect_gt cr_assert_gt
#define cr_expect_geq(a, b, ...) cr_assert((a) >= (b))
#define cr_expect_not cr_assert_not
#define cr_expect_null cr_assert_not
#define cr_expect_not_null cr_assert
#define cr_expect_fail cr_assert_fail
#define cr_expect_float_eq(a, b, tolerance, ...) cr_assert(fabs((a) - (b)) <= (tolerance))
#define cr_expect_arr_eq(a, b, size, ...) cr_assert(memcmp(a, b, size) == 0)
#define cr_expect_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0)
#define cr_expect_str_empty(a, ...) cr_assert(!*(a))
#define cr_skip_test(...) exit(EXIT_SUCCESS)
