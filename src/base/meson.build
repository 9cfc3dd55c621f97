sources += files(
  'error.c',
  'files.c',
  'numbers.cpp',
  'spelling.c',
  'strbuf.c',
  'supervisor.c',
  'system.c',
  'thread_pool.c',
)
