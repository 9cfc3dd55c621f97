/* Dates and times as texts that are equal, and in order, just as their moments are: "2020-01-02", "2020-01-02 10:00:00"
 * and "2020-01-02 10:00:00.5", in UTC where they have a zone; or "10:00:00" for a time of day. */
#pragma once

#include "base/numbers.h"
#include "formats/columns.h"

/* Brings the text of a table's date or time into that form, by cutting off its end. */
gpc_span gpc_time_text_trim(gpc_span text);

/* Brings a user's ISO 8601 date, with or without a time and a zone, into that form; or without `has_date` a time of
 * day. False if it is none. */
bool gpc_time_text_parse(gpc_span text, bool has_date, gpc_short_text *to);
