#include "cli/program.h"

#include <unistd.h>

int main(int argc, char **argv) {
    gpc_tune_libraries();
    gpc_program program = {gpc_context_new(), NULL, STDERR_FILENO};
    int code = gpc_program_run(&program, argc, argv);
    gpc_context_free(program.context);
    return code;
}
