/* Finds which of the tables of kernels this processor can run, among those that the build has. */
#include "cpu/built_sets.h"
#include "cpu/kernels.h"

#include <pthread.h>
#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

extern const gpc_kernels gpc_kernels_c[], gpc_kernels_avx2[], gpc_kernels_avx512[];

#ifdef __x86_64__
/* Older compilers have no name for it in __builtin_cpu_supports. */
static bool has_avx_vnni(void) {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax & bit_AVXVNNI;
}

/* Linux lets a process use AMX only after it has asked. */
static bool may_use_amx(void) {
    enum { AMX_INT8_BIT = 25, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && edx >> AMX_INT8_BIT & 1 &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}
#endif

/* The usable tables, the fastest last. They are found once, since cpuid is slow in a virtual machine. */
enum { MAX_INSTRUCTION_SETS = 7 };
static const gpc_kernels *usable[MAX_INSTRUCTION_SETS];
static size_t usable_count;

static void list_usable_kernels(void) {
    if (GPC_HAS_KERNELS_C) usable[usable_count++] = gpc_kernels_c;
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
    if (GPC_HAS_KERNELS_AVX2) usable[usable_count++] = &gpc_kernels_avx2[0];
    if (GPC_HAS_KERNELS_AVX2 && has_avx_vnni()) usable[usable_count++] = &gpc_kernels_avx2[1];
    if (!GPC_HAS_KERNELS_AVX512 || !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512bw"))
        return;
    usable[usable_count++] = &gpc_kernels_avx512[0];
    if (!__builtin_cpu_supports("avx512vnni")) return;
    usable[usable_count++] = &gpc_kernels_avx512[1];
    if (!__builtin_cpu_supports("avx512vpopcntdq")) return;
    usable[usable_count++] = &gpc_kernels_avx512[2];
    if (may_use_amx()) usable[usable_count++] = &gpc_kernels_avx512[3];
#endif
}

static size_t count_usable_kernels(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_usable_kernels);
    return usable_count;
}

const gpc_kernels *gpc_cpu_kernels_at(size_t index) { return index < count_usable_kernels() ? usable[index] : NULL; }

const gpc_kernels *gpc_cpu_best_kernels(void) { return usable[count_usable_kernels() - 1]; }

const char *gpc_cpu_kernels_name(const gpc_kernels *kernels) { return kernels->name; }
