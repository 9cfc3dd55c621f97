sources += files('selftest.c', 'test_case.c')

# The reference is brute force on one thread, and is not under test, so sanitizers would only slow it down.
parts += static_library('reference', 'reference.c', include_directories: includes, pic: true,
  gnu_symbol_visibility: 'hidden', override_options: ['b_sanitize=none', 'optimization=2'],
).extract_all_objects(recursive: false)
