#include "io/array.h"

#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>

gpc_status gpc_array_extend(gpc_array *array, uint64_t bytes, gpc_error *err) {
    if (bytes > array->room && !array->grows)
        return GPC_FAIL(err, GPC_EINPUT, "the output array has %zu bytes, but the result takes at least %" PRIu64,
                        array->room, bytes);
    if (bytes > array->room) {
        size_t room = gpc_max(bytes, 2 * array->room);
        char *grown = realloc(array->memory, room);
        if (!grown) return GPC_FAIL(err, GPC_ENOMEM, "the result does not fit the memory; give an output file");
        gpc_prefer_huge_pages(grown, room);
        array->memory = grown;
        array->room = room;
    }
    array->used = bytes;
    return GPC_OK;
}
