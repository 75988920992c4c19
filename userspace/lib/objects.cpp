// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/objects.h"

#include <charconv>
#include <stdexcept>

#include "lib/fd.h"
#include "lib/text.h"

namespace hawser {

Counts parse_counts(std::string_view text) {
    Counts counts;
    for (const std::string& line : split(text, '\n')) {
        const std::vector<std::string> words = split(line, ' ');
        if (words.size() == 2) {
            const char* end = words[1].data() + words[1].size();
            const auto [stop, error] = std::from_chars(words[1].data(), end, counts[words[0]]);
            if (error == std::errc() && stop == end) {
                continue;
            }
        }
        throw std::runtime_error("not a name and a count: " + line);
    }
    return counts;
}

Counts object_counts(const std::string& root) {
    Counts all;
    for (const std::string& module : list_directory(root)) {
        const std::string prefix = module + "/";
        const auto text = try_read_file(join({root, module, "objects"}, "/"));
        for (const auto& [name, count] : parse_counts(text.value_or(""))) {
            all[prefix + name] = count;
        }
    }
    return all;
}

Counts counters(const std::string& module, const std::string& root) {
    return parse_counts(read_file(root + "/" + module + "/counters"));
}

std::vector<std::string> count_differences(const Counts& baseline, const Counts& now,
                                           Lingering lingering) {
    std::map<std::string, std::pair<int64_t, int64_t>> both;
    for (const auto& [name, count] : baseline) {
        both[name].first = count;
    }
    for (const auto& [name, count] : now) {
        both[name].second = count;
    }
    std::vector<std::string> lines;
    for (const auto& [name, pair] : both) {
        const bool ignored = lingering == Lingering::ignore && name.ends_with("/lingering");
        if (pair.first != pair.second && !ignored) {
            lines.push_back(name + " is " + std::to_string(pair.second) + ", was " +
                            std::to_string(pair.first));
        }
    }
    return lines;
}

std::vector<std::string> count_excesses(const Counts& baseline, const Counts& now) {
    Counts before;
    Counts after;
    for (const auto& [name, count] : now) {
        const auto known = baseline.find(name);
        const int64_t allowed = known == baseline.end() ? 0 : known->second;
        if (count > allowed || count < 0) {
            before[name] = allowed;
            after[name] = count;
        }
    }
    return count_differences(before, after, Lingering::compare);
}

} // namespace hawser
