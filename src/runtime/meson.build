sources += files(
  'context.c',
  'device.c',
  'memory_pool.c',
  'pipeline.c',
  'transfer.c',
)
