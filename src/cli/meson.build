cli_main = files('main.c')
cli_completion = files('completion.c')
cli_sources = files('arguments.c', 'help.c', 'program.c', 'progress.c')
