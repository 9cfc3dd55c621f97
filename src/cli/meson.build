cli_main = files('main.c')
cli_completion = files('completion.c')
cli_meter = files('progress.c')
cli_sources = cli_meter + files('arguments.c', 'help.c', 'program.c')
