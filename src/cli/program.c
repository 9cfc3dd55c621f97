#include "cli/program.h"

#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/progress.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static _Atomic int stop_signal;

static void on_signal(int number) { stop_signal = number; }

/* The first signal cancels the job, which then tidies up; a second ends the program at once. */
static void catch_signals(void) {
    const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        struct sigaction before, action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
        if (sigaction(stops[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) sigaction(stops[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    gpc_catch_mapping_faults();
}

/* Dying of the signal tells a calling shell to stop too. */
static int end_by_signal(int number) {
    signal(number, SIG_DFL);
    raise(number);
    return 128 + number;
}

typedef struct watcher {
    const gpc_program *program;
    gpc_meter *meter; /* or NULL */
} watcher;

static int on_progress(void *user, const char *stage, double done, double total, const char *unit) {
    const watcher *w = user;
    if (w->meter) gpc_meter_update(w->meter, gpc_meter_now(), stage, done, total, unit);
    return stop_signal || (w->program->must_stop && w->program->must_stop());
}

static void on_note(void *meter, const char *text) {
    gpc_meter_clear(meter);
    fprintf(stderr, "gpucomp: %s\n", text);
}

/* A bar would tear up results that go to the same terminal. */
static int bar_width(int errors_fd, const gpc_arguments *arguments) {
    struct winsize size = {0};
    if (!isatty(errors_fd) || (!arguments->writes_file && isatty(STDOUT_FILENO))) return 0;
    return ioctl(errors_fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* Reports a failed write, and returns the exit code. It must follow the writing at once, while errno holds
 * the cause. */
static int flush_stdout(void) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return EXIT_SUCCESS;
    perror("gpucomp: standard output");
    return EXIT_FAILURE;
}

/* Runs the job and prints its report. `output_code` becomes the exit code of that printing. */
static gpc_status run(const gpc_program *program, gpc_job *job, const gpc_arguments *arguments, int *output_code) {
    gpc_meter meter = {stderr, bar_width(program->errors_fd, arguments)};
    watcher w = {program, arguments->quiet ? NULL : &meter};
    gpc_job_on_progress(job, on_progress, &w);
    if (!arguments->quiet) gpc_job_on_note(job, on_note, &meter);
    catch_signals();
    gpc_status status = gpc_job_run(job);
    gpc_meter_clear(&meter);
    if (status == GPC_EPIPE) return status;
    signal(SIGPIPE, SIG_DFL);
    fputs(gpc_job_report(job), stdout);
    *output_code = flush_stdout();
    if (status != GPC_OK) return status;
    if (!arguments->quiet && *gpc_job_summary(job)) on_note(&meter, gpc_job_summary(job));
    if (!arguments->quiet && isatty(program->errors_fd)) fputs(gpc_job_histogram(job), stderr);
    return GPC_OK;
}

/* A job file's errors come as a list, and then each line starts alike. */
static void print_message(const char *text) {
    for (const char *end; *text; text = end + (*end != 0)) {
        end = strchrnul(text, '\n');
        fprintf(stderr, "%s%.*s\n", *text == ' ' ? "" : "gpucomp: ", (int)(end - text), text);
    }
}

static int print_version(void) {
    printf("gpucomp %s\n", gpc_version());
    return flush_stdout();
}

/* The others print only when they are done. */
static bool takes_output(const gpc_command_info *command) {
    const gpc_option_info *option;
    for (size_t i = 0; (option = gpc_option_at(command->name, i)) && option->letter != 'o';) i++;
    return option;
}

static int run_command(const gpc_program *program, gpc_job *job, const gpc_command_info *command, char **words) {
    gpc_arguments arguments = {.writes_file = !takes_output(command)};
    gpc_status status = gpc_parse_arguments(job, command->name, words, &arguments);
    if (arguments.version) return print_version();
    int output_code = EXIT_SUCCESS;
    if (arguments.help) {
        gpc_print_command_help(stdout, command);
        output_code = flush_stdout();
    } else if (status == GPC_OK) {
        status = run(program, job, &arguments, &output_code);
    }
    if (stop_signal) return end_by_signal(stop_signal);
    if (status == GPC_OK) return output_code;
    if (status == GPC_EPIPE) return end_by_signal(SIGPIPE);
    print_message(gpc_job_message(job));
    return status == GPC_EINPUT ? GPC_EXIT_BAD_INPUT : EXIT_FAILURE;
}

static int run_without_command(const char *word) {
    if (word && strcmp(word, "--version") == 0) return print_version();
    if (word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)) {
        gpc_print_overview(stdout);
        return flush_stdout();
    }
    const gpc_command_info *meant = word ? gpc_command_like(word) : NULL;
    if (meant)
        fprintf(stderr, "gpucomp: '%s' is no command; did you mean '%s'?\n", word, meant->name);
    else if (word)
        fprintf(stderr, "gpucomp: '%s' is no command\n", word);
    if (!meant) gpc_print_overview(stderr);
    return GPC_EXIT_BAD_INPUT;
}

/* CUDA starts faster with fewer connections than its 8; and a kernel that loads at first use stalls its stream. */
void gpc_tune_libraries(void) {
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", 0);
    /* Arrow's allocator would have four arenas for each core. Each keeps what was freed, and together they pass
     * --memory. */
    setenv("JE_ARROW_MALLOC_CONF", "narenas:2", 0);
}

int gpc_program_run(const gpc_program *program, int argc, char **argv) {
    const gpc_command_info *command = NULL;
    for (size_t i = 0; argc > 1 && (command = gpc_command_at(i)) && strcmp(argv[1], command->name) != 0;) i++;
    if (!command) return run_without_command(argc > 1 ? argv[1] : NULL);
    gpc_job *job = NULL;
    int code = EXIT_FAILURE;
    if (gpc_job_new(program->context, command->name, &job) == GPC_OK)
        code = run_command(program, job, command, argv + 2);
    else
        fputs("gpucomp: out of memory\n", stderr);
    gpc_job_free(job);
    return code;
}
