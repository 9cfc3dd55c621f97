// Measures the time in which any kernel ran: the union, over all streams, of the spans between pairs of events.
#pragma once

#include "common/launch.cuh"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace gpc {

// A device's spans of kernel time, in seconds since `origin`.
class Timeline {
  public:
    // Records a span.
    void add(double begin, double end) {
        std::lock_guard guard(lock);
        spans.emplace_back(begin, end);
    }

    // The time that any span covers.
    double covered() {
        std::lock_guard guard(lock);
        return settled + union_length();
    }

    // Notes that a stream is in use.
    void join() {
        std::lock_guard guard(lock);
        streams++;
    }

    // Notes that a stream is no longer in use. Once none is, no later span can overlap these, so only their length is
    // kept.
    void leave() {
        std::lock_guard guard(lock);
        if (--streams) return;
        settled += union_length();
        spans.clear();
    }

    cudaEvent_t origin = nullptr;

  private:
    // The time that `spans` cover. The caller holds the lock.
    double union_length() {
        std::sort(spans.begin(), spans.end());
        double total = 0, reached = -INFINITY;
        for (auto [begin, end] : spans) {
            total += std::max(end - std::max(begin, reached), 0.0);
            reached = std::max(reached, end);
        }
        return total;
    }

    std::mutex lock;
    std::vector<std::pair<double, double>> spans;
    double settled = 0;
    size_t streams = 0;
};

// Times one stream. One span holds all its kernels between two synchronizations.
class Stopwatch {
  public:
    // Creates the events.
    void open(Stream &stream) {
        for (cudaEvent_t *event : {&started, &stopped, &anchor}) stream.check(cudaEventCreate(event));
    }

    // Destroys the events.
    void close() {
        for (cudaEvent_t event : {started, stopped, anchor})
            if (event) cudaEventDestroy(event);
    }

    // Starts a span, unless one is running.
    void before_kernels(Stream &stream) {
        if (!std::exchange(running, true)) stream.check(cudaEventRecord(started, stream.handle));
    }

    // Extends the span to the kernels queued so far.
    void after_kernels(Stream &stream) { stream.check(cudaEventRecord(stopped, stream.handle)); }

    // Adds the span of an idle stream to the timeline. CUDA's times are float, so each is measured from the last span's
    // start, not from the origin.
    void collect(Stream &stream, Timeline &timeline) {
        if (!std::exchange(running, false) || stream.error != cudaSuccess) return;
        float gap = 0, length = 0;
        stream.check(cudaEventElapsedTime(&gap, anchored ? anchor : timeline.origin, started));
        stream.check(cudaEventElapsedTime(&length, started, stopped));
        anchor_seconds += gap * 1e-3;
        timeline.add(anchor_seconds, anchor_seconds + length * 1e-3);
        std::swap(anchor, started);
        anchored = true;
    }

  private:
    cudaEvent_t started = nullptr, stopped = nullptr, anchor = nullptr;
    double anchor_seconds = 0;
    bool running = false, anchored = false;
};

} // namespace gpc
