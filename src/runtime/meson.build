sources += files(
  'context.c',
  'device.c',
  'io.c',
  'memory_pool.c',
  'pipeline.c',
  'plan_text.c',
  'stats.c',
  'transfer.c',
)
