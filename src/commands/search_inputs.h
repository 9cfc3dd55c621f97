/* Opens the two sides of a search, checks that they go together, and fills in the search's request. */
#pragma once

#include "commands/search_command.h"
#include "table/group_ids.h"

/* With --self, one input serves as both, unless they are different slices of it. */
bool gpc_is_one_input(const gpc_settings *settings);

/* Opens OBS and REF, or for a query of an index only OBS. */
gpc_status gpc_open_search_inputs(gpc_search_command *command, gpc_goal goal, gpc_error *err);

/* Opens the job's only operand as the REF of an index. The names of its groups go to `ids`. */
gpc_status gpc_open_ref_to_keep(gpc_search_command *command, gpc_group_ids *ids, gpc_error *err);
