/* What a checkpoint records of its search, so that it is never resumed by another. */
#pragma once

#include "commands/run.h"

/* Only a search from files to files has checkpoints. */
bool gpc_can_checkpoint(const gpc_run *run);

/* Writes the lines of "what: value" that identify the search. They are part of the checkpoint's format. Gives the
 * length of those that version 1 has. */
size_t gpc_identify_search(const gpc_run *run, gpc_strbuf *out);
