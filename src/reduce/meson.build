sources += files('histogram.c', 'summary.c')
