/* Reads the values of options from their text. A function that returns a bool says whether the text was valid. */
#pragma once

#include "commands/options.h"

/* Fails with a message that `text` is not what is `wanted`. `what` starts the message. */
gpc_status gpc_refuse_value(const char *what, const char *text, const char *wanted, gpc_error *err);

/* Finds `text` among `words`, in any letter case, or lists them. `what` starts the message. */
gpc_status gpc_parse_word(const char *what, const char *text, const char *const *words, int *index, gpc_error *err);

/* yes, true or on give 1, and no, false or off give 0. */
gpc_status gpc_parse_yes_no(const char *flag, const char *text, int *yes, gpc_error *err);

/* A metric's name, or one that other libraries have for it. */
gpc_status gpc_parse_metric(const char *flag, const char *text, int *field, gpc_error *err);

/* 1000, 1e6 or 2^24. */
bool gpc_parse_count(const char *text, uint64_t *count);

/* 512M, 1.5G, 6GB or 6GiB, all in powers of 1024. */
bool gpc_parse_size(const char *text, uint64_t *size);

/* A number that is 0 or more. */
bool gpc_parse_amount(const char *text, double *amount);

/* 2.5, 500m or 1 arcsec. */
bool gpc_parse_reach(const char *text, gpc_reach *reach);

/* 2.5, or 20,20,0. */
bool gpc_parse_periods(const char *text, gpc_periods *periods);

/* 100:200, :1e6 or -10:. */
bool gpc_parse_slice(const char *text, gpc_slice *slice);

/* auto, all, or a list such as gpu:0,cpu. */
bool gpc_parse_devices(const char *text, gpc_device_list *devices);
