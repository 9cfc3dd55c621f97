/* Points that are marked as withheld are searched like the others, so the user is told of them. */
#pragma once

#include "formats/format.h"
#include "formats/las/header.h"

/* Gives a note if an opened file has any. It reads 256 MiB at most, and less of a LAZ file or of one among many. The
 * note says so if that is only a sample. */
gpc_status gpc_las_note_withheld(const gpc_open_request *request, const gpc_las_header *header, gpc_error *err);
