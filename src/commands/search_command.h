/* What knn, radius and recall share: checking the options, opening OBS and REF, and running the search. */
#pragma once

#include "commands/operands.h"
#include "search/search.h"

typedef struct gpc_search_command {
    gpc_run run;
    gpc_ranks ranks;
    gpc_search search;
    gpc_strbuf identity; /* What a checkpoint must agree with. */
} gpc_search_command;

/* The `check` of all three commands. */
gpc_status gpc_check_search(const gpc_job *job, gpc_error *err);

/* The part of that check which needs no operands. */
gpc_status gpc_check_search_options(const gpc_job *job, gpc_error *err);

/* Reads the job's only operand as REF, and fills in that part of an index. */
gpc_status gpc_build_kept_index(gpc_job *job, gpc_index *index, gpc_error *err);

/* A command's own part. It names the outputs, and calls gpc_search_command_run and gpc_search_command_finish. */
typedef gpc_status gpc_search_body(gpc_search_command *command, gpc_error *err);

/* Opens OBS and REF, runs `body`, and closes everything. Under MPI, all ranks get one outcome. */
gpc_status gpc_with_search_command(gpc_job *job, gpc_goal goal, gpc_search_body *body, gpc_error *err);

/* Plans for k neighbours and, unless this is a dry run, searches. It begins the summary. */
gpc_status gpc_search_command_run(gpc_search_command *command, uint64_t k, gpc_error *err);

/* Publishes the outputs and the statistics. */
gpc_status gpc_search_command_finish(gpc_search_command *command, gpc_error *err);
