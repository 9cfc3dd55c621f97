/* A libFuzzer target for checkpoints. It adds the right checksum, or no input would get past that. */
#include "spill/checkpoint_file.h"

#include <stdio.h>
#include <stdlib.h>

static void save(const char *name, const void *bytes, size_t size) {
    uint64_t hash = XXH3_64bits(bytes, size);
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fwrite(&hash, sizeof hash, 1, file) != 1 || fclose(file) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const gpc_callbacks nobody;
    gpc_writer writer = {{4, 2, GPC_NEIGHBOUR_LISTS, .filled = 2, .ref_rows = 9}};
    gpc_checkpoint checkpoint;
    gpc_progress mark;
    gpc_error err;
    save("out.gt.gpucomp-checkpoint", data, size);
    save("out.gt.gpucomp-partial", "", 0);
    save("out.csv.zst.gpucomp-partial", "", 0);
    if (gpc_writer_add_file(&writer, "out.gt", NULL, &err) != GPC_OK ||
        gpc_writer_add_file(&writer, "out.csv.zst", NULL, &err) != GPC_OK ||
        gpc_writer_prepare(&writer, (gpc_writer_room){64 * GPC_KIB, .hashed = true}, &err) != GPC_OK)
        abort();
    gpc_checkpoint_begin(&checkpoint, &writer, "OBS: 1\n", NULL);
    checkpoint.roles[0].role = checkpoint.roles[0].name = "OBS";
    if (gpc_checkpoint_load(&checkpoint, &mark, &nobody, &err) == GPC_OK &&
        (mark.items_done > 8 || mark.list_rows > 4 - mark.items_done / 2 || (mark.list_rows && mark.ref_done - 1 >= 8)))
        abort();
    gpc_checkpoint_close(&checkpoint);
    gpc_writer_close(&writer);
    return 0;
}
