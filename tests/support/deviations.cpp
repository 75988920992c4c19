// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/deviations.h"

#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "lib/fd.h"
#include "lib/text.h"

namespace hawser {
namespace {

struct Mark {
    const char* pattern;
    const char* key;
};

std::vector<Mark>& marks() {
    static std::vector<Mark> all;
    return all;
}

void require_row(std::string_view key) {
    static const std::string table = read_file(HAWSER_DEVIATIONS_FILE);
    if (table.find("\n| `" + std::string(key) + "` |") == std::string::npos) {
        throw std::runtime_error("docs/deviations.md has no row with the key " + printable(key));
    }
}

} // namespace

bool on_hawser() {
    const char* stack = std::getenv("HAWSER_STACK");
    return stack != nullptr && std::string_view(stack) == "hawser";
}

bool held_to_hawser() {
    const char* strict = std::getenv("HAWSER_STRICT");
    return on_hawser() || (strict != nullptr && std::string_view(strict) == "1");
}

bool deviates(std::string_view key) {
    require_row(key);
    return held_to_hawser();
}

bool mark_hawser_only(const char* pattern, const char* key) {
    marks().push_back({pattern, key});
    return true;
}

std::string hawser_only_filter(std::string_view key) {
    std::vector<std::string> patterns;
    for (const Mark& mark : marks()) {
        require_row(mark.key);
        if (key.empty() || key == mark.key) {
            patterns.emplace_back(mark.pattern);
        }
    }
    return join(patterns, ":");
}

} // namespace hawser
