#include "commands/settings.h"

#include <stdlib.h>

gpc_settings gpc_default_settings(void) {
    const gpc_input_settings unset = {GPC_UNSET, GPC_UNSET};
    return (gpc_settings){.metric = GPC_DEFAULT_METRIC,
                          .method = GPC_UNSET,
                          .boundary = GPC_UNSET,
                          .io = GPC_UNSET,
                          .match = GPC_UNSET,
                          .sigma = -1,
                          .box = -1,
                          .checkpoint_seconds = -1,
                          .reach.distance = -1,
                          .unit = GPC_UNSET,
                          .both = unset,
                          .obs = unset,
                          .ref = unset,
                          .found = unset};
}

gpc_metric_params gpc_settings_metric(const gpc_settings *settings) {
    return (gpc_metric_params){(gpc_metric)settings->metric, settings->radians,
                               settings->unit == GPC_UNSET ? GPC_USUAL_UNIT : (uint8_t)(GPC_UNIT_KM + settings->unit)};
}

double gpc_settings_reach(const gpc_settings *settings) {
    gpc_unit from = settings->reach.unit, to = gpc_unit_of(gpc_settings_metric(settings));
    if (from == GPC_USUAL_UNIT || from == to) return settings->reach.distance;
    return settings->reach.distance / (gpc_unit_per_radian(from) / gpc_unit_per_radian(to));
}

gpc_input_settings gpc_input_overlay(gpc_input_settings own, gpc_input_settings otherwise) {
    return (gpc_input_settings){.dtype = own.dtype != GPC_UNSET ? own.dtype : otherwise.dtype,
                                .header = own.header != GPC_UNSET ? own.header : otherwise.header,
                                .format = own.format ? own.format : otherwise.format,
                                .columns = own.columns ? own.columns : otherwise.columns,
                                .text = gpc_text_options_overlay(own.text, otherwise.text),
                                .rows = own.rows};
}

gpc_status gpc_texts_add(gpc_texts *texts, const char *text, gpc_error *err) {
    char **grown = realloc(texts->items, (texts->count + 1) * sizeof *grown);
    if (!grown) return GPC_NO_MEMORY(err);
    texts->items = grown;
    grown[texts->count] = strdup(text);
    if (!grown[texts->count]) return GPC_NO_MEMORY(err);
    texts->count++;
    return GPC_OK;
}

void gpc_texts_free(gpc_texts *texts) {
    for (size_t i = 0; i < texts->count; i++) free(texts->items[i]);
    free(texts->items);
}
