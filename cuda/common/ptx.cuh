// All inline PTX: the tensor cores' instructions, and Hopper's barriers and bulk copies.
#pragma once

#include <cstdint>

namespace gpc::ptx {

// sums (16 x 8) += a (16 x 16) * b (16 x 8). `top` and `bottom` hold four columns of a's rows lane / 4 and
// lane / 4 + 8. Which four does not matter, as long as b holds the same.
__device__ inline void multiply_16x8(float *sums, uint2 top, uint2 bottom, uint2 b) {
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

// Arrives at an mbarrier.
__device__ inline void barrier_arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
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

// The wgmma descriptor of an unswizzled operand: blocks of 8 x 8 values, 128 bytes apart along the columns and 256
// along the rows.
__device__ inline uint64_t operand_at(uint32_t address) {
    return (address >> 4 | (128 >> 4) << 16) | (uint64_t)(256 >> 4) << 32;
}

// sums (64 x 256) += a (64 x 16) * b (256 x 16), by a warpgroup and in the background.
__device__ __forceinline__ void multiply_64x256(float (&s)[128], uint32_t a, uint32_t b) {
#define GPC_4(i) "+f"(s[i]), "+f"(s[(i) + 1]), "+f"(s[(i) + 2]), "+f"(s[(i) + 3])
#define GPC_16(i) GPC_4(i), GPC_4((i) + 4), GPC_4((i) + 8), GPC_4((i) + 12)
#define GPC_64(i) GPC_16(i), GPC_16((i) + 16), GPC_16((i) + 32), GPC_16((i) + 48)
#define GPC_TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
    // clang-format off
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
                 GPC_TEN() GPC_TEN(1) GPC_TEN(2) GPC_TEN(3) GPC_TEN(4) GPC_TEN(5)
                 GPC_TEN(6) GPC_TEN(7) GPC_TEN(8) GPC_TEN(9) GPC_TEN(10) GPC_TEN(11)
                 "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, 1, 1, 1, 0, 0;"
                 : GPC_64(0), GPC_64(64) : "l"(operand_at(a)), "l"(operand_at(b)));
    // clang-format on
#undef GPC_4
#undef GPC_16
#undef GPC_64
#undef GPC_TEN
}

} // namespace gpc::ptx
