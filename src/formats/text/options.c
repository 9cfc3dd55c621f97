#include "formats/text/options.h"

#include "formats/text/records.h"

#include <math.h>

gpc_text_options gpc_text_options_overlay(gpc_text_options own, gpc_text_options otherwise) {
    if (!own.delimiter) own.delimiter = otherwise.delimiter;
    if (!own.quote) own.quote = otherwise.quote;
    if (!own.comment) own.comment = otherwise.comment;
    if (!own.first_line) own.first_line = otherwise.first_line;
    if (!own.missing) own.missing = otherwise.missing;
    return own;
}

double gpc_missing_number(const gpc_text_options *options) {
    if (!options->missing) return NAN;
    gpc_span text = gpc_span_of(options->missing);
    double value;
    return gpc_field_number(text, false, &value) || gpc_field_number(text, true, &value) ? value : NAN;
}
