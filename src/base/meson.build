sources += files('error.c', 'files.c', 'numbers.cpp', 'page.c', 'pool.c', 'reach.c', 'rows.c', 'spelling.c', 'system.c')
