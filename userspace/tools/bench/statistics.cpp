// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/statistics.h"

#include <algorithm>

namespace hawser::bench {
namespace {

template <typename Get> std::optional<Spread> over(const std::vector<Sample>& samples, Get get) {
    std::vector<double> values;
    for (const Sample& sample : samples) {
        if (const std::optional<double> value = get(sample)) {
            values.push_back(*value);
        }
    }
    return spread_of(std::move(values));
}

template <typename Get>
std::optional<double> median_over(const std::vector<Sample>& samples, Get get) {
    const auto spread = over(samples, get);
    return spread ? std::optional(spread->median) : std::nullopt;
}

std::optional<double> memory_each(const Sample& sample) {
    if (sample.done == 0 || !sample.finished) {
        return std::nullopt;
    }
    return static_cast<double>(sample.usage.memory) / sample.done;
}

} // namespace

std::optional<Spread> spread_of(std::vector<double> values) {
    if (values.empty()) {
        return std::nullopt;
    }
    std::sort(values.begin(), values.end());
    const size_t size = values.size();
    return Spread{(values[(size - 1) / 2] + values[size / 2]) / 2, values.front(), values.back()};
}

std::optional<double> percentile(std::vector<double> values, unsigned percent) {
    if (values.empty()) {
        return std::nullopt;
    }
    std::sort(values.begin(), values.end());
    const size_t rank = (values.size() * percent + 99) / 100;
    return values.at(std::max<size_t>(rank, 1) - 1);
}

Summary summarise(const std::vector<Sample>& samples) {
    Summary summary;
    summary.seconds = over(samples, [](const Sample& s) { return s.seconds(); });
    summary.p50 = median_over(samples, [](const Sample& s) { return s.p50; });
    summary.p99 = median_over(samples, [](const Sample& s) { return s.p99; });
    summary.cpu = median_over(samples, [](const Sample& s) { return s.usage.cpu; });
    summary.deferred = median_over(samples, [](const Sample& s) { return s.usage.deferred; });
    summary.memory_each = median_over(samples, memory_each);
    for (const Sample& sample : samples) {
        summary.unfinished += sample.finished ? 0 : 1;
        summary.unquiet += sample.usage.quiet ? 0 : 1;
        summary.failed += sample.failed;
        summary.messages += sample.usage.messages;
        summary.resent += sample.usage.resent;
    }
    return summary;
}

std::optional<Ratio> paired_ratio(const std::vector<Sample>& baseline,
                                  const std::vector<Sample>& other) {
    std::vector<double> ratios;
    bool too_low = false;
    bool too_high = false;
    for (const Sample& first : baseline) {
        for (const Sample& second : other) {
            if (first.round == second.round && second.seconds() > 0) {
                ratios.push_back(first.seconds() / second.seconds());
                too_low |= !first.finished;
                too_high |= !second.finished;
            }
        }
    }
    const auto spread = spread_of(std::move(ratios));
    if (!spread) {
        return std::nullopt;
    }
    if (too_low) {
        return Ratio{*spread, too_high ? Bound::unknown : Bound::at_least};
    }
    return Ratio{*spread, too_high ? Bound::at_most : Bound::exact};
}

} // namespace hawser::bench
