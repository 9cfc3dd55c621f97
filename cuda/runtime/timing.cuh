// Measures the time in which any kernel ran: the union, over all streams, of the spans between pairs of events.
#pragma once

#include "common/launch.cuh"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace gpc {

class Timeline {
  public:
    void add(double begin, double end) {
        std::lock_guard guard(lock);
        spans.emplace_back(begin, end);
    }

    double covered() {
        std::lock_guard guard(lock);
        return settled + union_length();
    }

    void join() {
        std::lock_guard guard(lock);
        streams++;
    }

    // With no stream in use, no later span can overlap these, and only their length need be kept.
    void leave() {
        std::lock_guard guard(lock);
        if (--streams) return;
        settled += union_length();
        spans.clear();
    }

    cudaEvent_t origin = nullptr;

  private:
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

// One span holds all the kernels between two drains of a stream.
class Stopwatch {
  public:
    void open(Queue &queue) {
        for (cudaEvent_t *event : {&started, &stopped, &anchor}) queue.check(cudaEventCreate(event));
    }

    void close() {
        for (cudaEvent_t event : {started, stopped, anchor})
            if (event) cudaEventDestroy(event);
    }

    void before_kernels(Queue &queue) {
        if (!std::exchange(running, true)) queue.check(cudaEventRecord(started, queue.stream));
    }

    void after_kernels(Queue &queue) { queue.check(cudaEventRecord(stopped, queue.stream)); }

    // For a stream that is idle. Times are float, so each is taken from the last span's, not from the origin.
    void collect(Queue &queue, Timeline &timeline) {
        if (!std::exchange(running, false) || queue.error != cudaSuccess) return;
        float gap = 0, length = 0;
        queue.check(cudaEventElapsedTime(&gap, anchored ? anchor : timeline.origin, started));
        queue.check(cudaEventElapsedTime(&length, started, stopped));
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
