/* The arithmetic, the reducer and the machine's limits. */
#include "support.h"

#include "base/system.h"

#include <float.h>

TestSuite(base, .init = set_up, .fini = tear_down);

static void expect_close(double found, long double wanted, long double absolute) {
    cr_assert(fabsl(found - wanted) <= 4 * DBL_EPSILON * fabsl(wanted) + absolute, "%a is not %La", found, wanted);
}

Test(base, own_functions_match_the_c_library) {
    rng r = {1};
    for (int i = 0; i < 20000; i++) {
        double degrees = 720 * uniform(&r) - 360, fraction = ldexp(uniform(&r), i % 2 ? 0 : -(i % 60));
        expect_close(gpc_sincos_degrees(degrees).sin, sinl(degrees * M_PIl / 180), 1e-18L);
        expect_close(gpc_sincos_degrees(degrees).cos, cosl(degrees * M_PIl / 180), 1e-18L);
        expect_close(gpc_sincos_radians(degrees / 57).sin, sinl(degrees / 57), 1e-18L);
        expect_close(gpc_asin(fraction), asinl(fraction), 0);
        expect_close(gpc_log(fraction), logl(fraction), 0);
    }
}

Test(base, every_half_survives_a_round_trip) {
    for (uint32_t bits = 0; bits < 0x7C00; bits++) {
        double wanted = bits < 0x400 ? ldexp(bits, -24) : ldexp(0x400 + bits % 0x400, (int)(bits / 0x400) - 25);
        cr_assert_eq(gpc_half_to_float((uint16_t)bits), wanted);
        cr_assert_eq(gpc_float_to_half((float)-wanted), bits | 0x8000);
    }
    cr_expect_eq(gpc_float_to_half(2049), gpc_float_to_half(2048));
    cr_expect_eq(gpc_float_to_half(2051), gpc_float_to_half(2052));
}

static double key_of_row(uint32_t row) { return gpc_scramble(row) % 7; }

Test(base, merges_in_any_order_and_repeated_give_one_list) {
    enum { ROWS = 60, MOST = 70 };
    rng r = {2};
    for (uint32_t k = 1; k < MOST; k++) {
        gpc_topk_entry list[MOST];
        double keys[MOST];
        uint32_t rows[MOST];
        bool seen[ROWS] = {0};
        for (uint32_t i = 0; i < k; i++) list[i] = gpc_missing_entry();
        for (int merge = 0; merge < 8; merge++) {
            uint32_t first = between(&r, 0, ROWS - 1), end = between(&r, first, ROWS);
            gpc_heap heap = {keys, rows, 1, k};
            gpc_heap_begin(&heap, list[k - 1], first);
            for (uint32_t row = first; row < end; row++) {
                seen[row] = true;
                if (gpc_heap_wants(&heap, key_of_row(row), row - first))
                    gpc_heap_take(&heap, key_of_row(row), row - first);
            }
            gpc_topk_merge_heap(list, &heap, first, (gpc_topk_use){0}, &(gpc_problem){0});
        }
        uint32_t rank = 0;
        for (int key = 0; key < 7; key++)
            for (uint32_t row = 0; row < ROWS && rank < k; row++)
                if (seen[row] && key_of_row(row) == key) cr_assert_eq(list[rank++].row, row);
        for (; rank < k; rank++) cr_assert_eq(list[rank].row, GPC_NO_ROW);
    }
}

Test(base, a_parent_cgroup_limits_its_child) {
    cr_assert(mkdir("job", 0700) == 0 && mkdir("job/step", 0700) == 0 && mkdir("memory", 0700) == 0);
    save_text("v2", "0::/job/step\n");
    save_text("job/step/memory.max", "max\n");
    save_text("job/memory.max", "1000\n");
    save_text("job/memory.stat", "anon 300\nfile 600\n");
    save_text("job/step/cpu.max", "250000 100000\n");
    gpc_cgroup_room room = gpc_cgroup_limits("v2", ".");
    cr_expect(room.bytes == 700 && room.cores == 3);
    save_text("v1", "4:memory:/elsewhere\n");
    save_text("memory/memory.limit_in_bytes", "4096\n");
    cr_expect_eq(gpc_cgroup_limits("v1", ".").bytes, 4096);
}

Test(base, the_lower_of_memory_high_and_memory_max_is_the_limit) {
    const struct {
        const char *high, *max;
        uint64_t room;
    } cases[] = {{"800\n", "max\n", 500},  {"800\n", "1000\n", 500}, {"2000\n", "1000\n", 700},
                 {"max\n", "1000\n", 700}, {"200\n", "max\n", 0},    {"max\n", "max\n", UINT64_MAX}};
    cr_assert_eq(mkdir("job", 0700), 0);
    save_text("v2", "0::/job\n");
    save_text("job/memory.stat", "anon 300\nfile 600\n");
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        save_text("job/memory.high", cases[i].high);
        save_text("job/memory.max", cases[i].max);
        cr_expect_eq(gpc_cgroup_limits("v2", ".").bytes, cases[i].room, "case %zu", i);
    }
}
