/* What all modules share: the core's headers, and the bridge between its statuses and C++'s exceptions. */
#pragma once

#include <cmath>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

extern "C" {
#include "formats/arrow.h"
#include "formats/dataset.h"
#include "formats/export.h"
#include "formats/las/laz.h"
#include "formats/space.h"
#include "formats/variables/library.h"
#include "formats/wkb.h"
}

#include "base/numbers.h"

/* Marks a symbol that the core looks up. */
#define GPC_MODULE_SYMBOL extern "C" __attribute__((visibility("default")))

namespace gpc {

/* An error whose message is ready for the user. */
struct failure : std::exception {
    gpc_status status;
    std::string message;

    failure(gpc_status code, std::string text) : status(code), message(std::move(text)) {}
    const char *what() const noexcept override { return message.c_str(); }
};

/* Calls a function of the core with its last argument added, and throws its error. */
template <typename Function, typename... Arguments> void call(Function function, Arguments... arguments) {
    gpc_error err;
    gpc_status status = function(arguments..., &err);
    if (status != GPC_OK) throw failure(status, err.message);
}

/* Runs the body of a function that the core has called. Exceptions of other kinds are put down to the file `name`. */
template <typename Body> gpc_status guard(const char *name, gpc_error *err, Body body) noexcept {
    try {
        body();
        return GPC_OK;
    } catch (const failure &caught) {
        return GPC_FAIL(err, caught.status, "%s", caught.what());
    } catch (const std::bad_alloc &) {
        return GPC_NO_MEMORY(err);
    } catch (const std::exception &caught) {
        return GPC_FAIL(err, GPC_EINPUT, "%s: %s", name, caught.what());
    }
}

/* Runs `body(i)` for each i below `count`, and throws the error of the lowest that failed. */
template <typename Body> void parallel(const char *name, gpc_threads threads, size_t count, Body body) {
    struct loop {
        const char *name;
        Body &body;
    } context{name, body};
    auto task = [](void *argument, size_t index, size_t, gpc_error *err) {
        auto *l = static_cast<loop *>(argument);
        return guard(l->name, err, [&] { l->body(index); });
    };
    call(gpc_parallel_try, threads, count, size_t{1}, +task, static_cast<void *>(&context));
}

/* Adds the strings that a library has allocated, and frees all of them, also after a failure. NULL is an empty one. */
template <typename Free> void add_texts(gpc_values *texts, std::vector<char *> &strings, Free free_string) {
    auto free_all = [&](std::vector<char *> *all) {
        for (char *string : *all) free_string(string);
    };
    std::unique_ptr<std::vector<char *>, decltype(free_all)> owner(&strings, free_all);
    for (const char *string : strings) call(gpc_values_add, texts, gpc_span_of(string ? string : ""));
}

/* A user's name in quotes, cut short for a message. */
inline std::string in_quotes(const std::string &name) {
    return std::string("'") + gpc_excerpt(name.data(), name.data() + name.size()).text + "'";
}

inline gpc_span span_of(std::string_view text) { return {text.data(), text.data() + text.size()}; }

} // namespace gpc
