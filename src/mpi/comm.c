#include "mpi/comm.h"

#include "base/system.h"

#include <limits.h>
#include <mpi.h>
#include <time.h>

enum { ABORT_TAG, SEND_TAG, REDUCED_BYTES = 1 << 20 };

static gpc_comm comm;
static MPI_Comm machine;
static int aborts_sent;

/* MPI's own wait spins, on cores that the ranks still at work may need. */
static void await(MPI_Request *request) {
    double began = gpc_now();
    for (int done; MPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        double waited = gpc_now() - began;
        if (waited > 1e-4) nanosleep(&(struct timespec){0, (long)gpc_lesser(waited * 1e8, 1e6)}, NULL);
    }
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static unsigned count_local(uint64_t key) {
    MPI_Comm alike;
    int count;
    MPI_Comm_split(machine, (int)(key % INT_MAX), 0, &alike);
    MPI_Comm_size(alike, &count);
    MPI_Comm_free(&alike);
    return (unsigned)count;
}

/* Some libraries take unsigned values for signed ones in MPI_MIN. */
static uint64_t allreduce_min(uint64_t value) {
    MPI_Request request;
    int64_t least = (int64_t)gpc_min(value, INT64_MAX);
    MPI_Iallreduce(MPI_IN_PLACE, &least, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD, &request);
    await(&request);
    return (uint64_t)least;
}

static void allgather(const void *own, void *all, size_t bytes) {
    MPI_Request request;
    MPI_Iallgather(own, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD, &request);
    await(&request);
}

/* In parts, since MPI counts in an int, and the tables of spatial cells can be larger. */
static void broadcast(void *bytes, size_t size, unsigned from) {
    for (size_t done = 0; done < size; done += GPC_GIB)
        MPI_Bcast((char *)bytes + done, (int)gpc_min(size - done, GPC_GIB), MPI_BYTE, (int)from, MPI_COMM_WORLD);
}

static void send_to_root(void *bytes, size_t size, unsigned from) {
    MPI_Request request;
    if (comm.rank == 0) {
        MPI_Recv(bytes, (int)size, MPI_BYTE, (int)from, SEND_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (comm.rank == from) {
        MPI_Isend(bytes, (int)size, MPI_BYTE, 0, SEND_TAG, MPI_COMM_WORLD, &request);
        await(&request);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the types */
static void merge_lists(void *from, void *into, int *rows, MPI_Datatype *list) {
    int bytes;
    MPI_Type_size(*list, &bytes);
    size_t k = (size_t)bytes / sizeof(gpc_topk_entry);
    for (size_t at = 0; at < (size_t)*rows * k; at += k)
        gpc_topk_merge((gpc_topk_entry *)into + at, (const gpc_topk_entry *)from + at, (uint32_t)k);
}

/* In parts, since MPI takes buffers as large as what it reduces. */
static void reduce_topk(gpc_topk_entry *lists, uint64_t rows, uint32_t k) {
    MPI_Datatype list;
    MPI_Op merge;
    MPI_Type_contiguous((int)(k * sizeof *lists), MPI_BYTE, &list);
    MPI_Type_commit(&list);
    MPI_Op_create(merge_lists, true, &merge);
    for (uint64_t first = 0, step = gpc_ceil_div(REDUCED_BYTES, k * sizeof *lists); first < rows; first += step)
        MPI_Reduce(comm.rank ? lists + first * k : MPI_IN_PLACE, comm.rank ? NULL : lists + first * k,
                   (int)gpc_min(rows - first, step), list, merge, 0, MPI_COMM_WORLD);
    MPI_Op_free(&merge);
    MPI_Type_free(&list);
}

bool gpc_mpi_is_aborted(void) {
    int waiting;
    MPI_Iprobe(MPI_ANY_SOURCE, ABORT_TAG, MPI_COMM_WORLD, &waiting, MPI_STATUS_IGNORE);
    return waiting;
}

static void abort_others(void) {
    if (aborts_sent || gpc_mpi_is_aborted()) return;
    aborts_sent = 1;
    for (unsigned rank = 0; rank < comm.count; rank++) {
        MPI_Request request;
        MPI_Isend(NULL, 0, MPI_BYTE, (int)rank, ABORT_TAG, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
}

const gpc_comm *gpc_mpi_start(void) {
    int provided, rank, count, local_rank;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    comm = (gpc_comm){.rank = (unsigned)rank,
                      .count = (unsigned)count,
                      .local_rank = (unsigned)local_rank,
                      .count_local = count_local,
                      .allreduce_min = allreduce_min,
                      .allgather = allgather,
                      .broadcast = broadcast,
                      .send_to_root = send_to_root,
                      .reduce_topk = reduce_topk,
                      .abort_others = abort_others};
    return &comm;
}

void gpc_mpi_end(void) {
    MPI_Allreduce(MPI_IN_PLACE, &aborts_sent, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    while (aborts_sent--) MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, ABORT_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_free(&machine);
    MPI_Finalize();
}
