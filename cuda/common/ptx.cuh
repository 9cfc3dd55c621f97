// All inline PTX: the tensor cores' instructions, and Hopper's barriers and bulk copies.
#pragma once

#include <cstdint>
#include <type_traits>

namespace gpc {

// What the tensor cores multiply. Each instruction takes 32 bytes of a row. The product of bits counts those in common.
enum class Operand { HALF, INT8, BITS };

// The type in which products are summed.
template <Operand OPERAND> using SumOf = std::conditional_t<OPERAND == Operand::HALF, float, int>;

} // namespace gpc

namespace gpc::ptx {

// sums (16 x 8) += a (16 x 16) * b (16 x 8). `top` and `bottom` hold four columns of a's rows lane / 4 and
// lane / 4 + 8. Which four does not matter, as long as b holds the same.
template <Operand> __device__ void multiply_16x8(float *sums, uint2 top, uint2 bottom, uint2 b) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(b.x), "r"(b.y));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(b.x), "r"(b.y));
#endif
}

// The same for 32 bytes of int8, or from sm_80 on of bits.
template <Operand OPERAND> __device__ void multiply_16x8(int *sums, uint2 top, uint2 bottom, uint2 b) {
#define GPC_MMA(text)                                                                                                  \
    asm(text                                                                                                           \
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                                                   \
        : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(b.x), "r"(b.y))
#if __CUDA_ARCH__ >= 800
    if constexpr (OPERAND == Operand::INT8)
        GPC_MMA(
            "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};");
    else
        GPC_MMA("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
                "{%0,%1,%2,%3};");
#else
    if constexpr (OPERAND == Operand::INT8)
        GPC_MMA("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%4}, {%8}, {%0,%1};"
                "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2,%3}, {%5}, {%8}, {%2,%3};"
                "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%6}, {%9}, {%0,%1};"
                "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2,%3}, {%7}, {%9}, {%2,%3};");
    else
        __trap();
#endif
#undef GPC_MMA
}

// Starts loading a line into the L2 cache.
__device__ inline void prefetch_far(const void *line) { asm volatile("prefetch.global.L2 [%0];" ::"l"(line)); }

// Starts loading a line into the L1 cache.
__device__ inline void prefetch(const void *line) { asm volatile("prefetch.global.L1 [%0];" ::"l"(line)); }

// ---- The rest needs sm_90a. Shared memory has 32-bit addresses. ----

// The 32-bit address of a pointer into shared memory.
__device__ inline uint32_t shared_address(const void *pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

// Initialises an mbarrier, and makes it visible to bulk copies.
__device__ inline void barrier_init(uint32_t barrier, uint32_t arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async.shared::cta;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

// Waits until the mbarrier's phase of this parity is complete.
__device__ inline void barrier_await(uint32_t barrier, uint32_t phase) {
    asm volatile(
        "{.reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra AGAIN;}" ::"r"(barrier),
        "r"(phase)
        : "memory");
}

// Arrives at an mbarrier, for so many threads.
__device__ inline void barrier_arrive(uint32_t barrier, uint32_t arrivals) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Arrives at an mbarrier, and makes its phase wait for `bytes` of bulk copies too.
__device__ inline void barrier_expect(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

// Starts a copy from global to shared memory, which reports its bytes to the mbarrier.
__device__ inline void bulk_copy(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
                 : "memory");
}

// Orders earlier accesses to registers before the wgmma instructions that follow.
__device__ inline void products_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
// Makes one group of the wgmma instructions since the last commit.
__device__ inline void products_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
// Waits until at most PENDING groups are unfinished.
template <int PENDING> __device__ void products_await() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of the sums across the start or the end of their products.
__device__ __forceinline__ void pin(float (&sums)[128]) {
#pragma unroll
    for (float &sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

__device__ __forceinline__ void pin(int (&sums)[128]) {
#pragma unroll
    for (int &sum : sums) asm volatile("" : "+r"(sum)::"memory");
}

// The wgmma descriptor of an unswizzled operand: blocks of 8 rows x 16 bytes, 128 bytes apart along the columns and 256
// along the rows.
__device__ inline uint64_t operand_at(uint32_t address) {
    return (address >> 4 | (128 >> 4) << 16) | (uint64_t)(256 >> 4) << 32;
}

// sums (64 x 256) += a (64 rows) * b (256 rows), by a warpgroup and in the background.
template <Operand OPERAND>
__device__ __forceinline__ void multiply_64x256(SumOf<OPERAND> (&s)[128], uint32_t a, uint32_t b) {
#define GPC_4(c, i) c(s[i]), c(s[(i) + 1]), c(s[(i) + 2]), c(s[(i) + 3])
#define GPC_16(c, i) GPC_4(c, i), GPC_4(c, (i) + 4), GPC_4(c, (i) + 8), GPC_4(c, (i) + 12)
#define GPC_64(c, i) GPC_16(c, i), GPC_16(c, (i) + 16), GPC_16(c, (i) + 32), GPC_16(c, (i) + 48)
#define GPC_TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
    // clang-format off
#define GPC_WGMMA(shape, constraint, options)                                                    \
    asm volatile("wgmma.mma_async.sync.aligned." shape " {"                                      \
                 GPC_TEN() GPC_TEN(1) GPC_TEN(2) GPC_TEN(3) GPC_TEN(4) GPC_TEN(5)                \
                 GPC_TEN(6) GPC_TEN(7) GPC_TEN(8) GPC_TEN(9) GPC_TEN(10) GPC_TEN(11)             \
                 "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, " options ";"            \
                 : GPC_64(constraint, 0), GPC_64(constraint, 64) : "l"(operand_at(a)), "l"(operand_at(b)))
    // clang-format on
    if constexpr (OPERAND == Operand::HALF) GPC_WGMMA("m64n256k16.f32.f16.f16", "+f", "1, 1, 1, 0, 0");
    if constexpr (OPERAND == Operand::INT8) GPC_WGMMA("m64n256k32.s32.s8.s8", "+r", "1");
    if constexpr (OPERAND == Operand::BITS) GPC_WGMMA("m64n256k256.s32.b1.b1.and.popc", "+r", "1");
#undef GPC_4
#undef GPC_16
#undef GPC_64
#undef GPC_TEN
#undef GPC_WGMMA
}

} // namespace gpc::ptx
