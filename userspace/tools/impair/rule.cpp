// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/impair/rule.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <locale>

#include "lib/error.h"
#include "lib/objects.h"
#include "lib/text.h"
#include "lib/units.h"

namespace hawser::impair {
namespace {

using inspect::certain_chance;
using inspect::message_kinds;

std::string keyword(std::string_view typed) {
    std::string word(trim(typed));
    for (char& letter : word) {
        letter = letter == '-' ? '_' : std::tolower(letter, std::locale::classic());
    }
    return word;
}

} // namespace

std::set<std::string> parse_messages(std::string_view text) {
    const auto refuse = [](std::string_view typed) {
        return std::invalid_argument(
            fmt::format("'{}' is not one of {}", typed,
                        join({message_kinds.begin(), message_kinds.end()}, ", ")));
    };
    std::set<std::string> messages;
    for (const std::string& typed : split(text, ',')) {
        if (std::ranges::count(message_kinds, keyword(typed)) == 0) {
            throw refuse(typed);
        }
        messages.insert(keyword(typed));
    }
    if (messages.empty()) {
        throw refuse(text);
    }
    return messages;
}

std::set<std::string> parse_directions(std::string_view text) {
    const std::string word = keyword(text);
    if (word == "both") {
        return Terms().directions;
    }
    if (word != "sent" && word != "received") {
        throw std::invalid_argument(fmt::format("'{}' is not sent, received or both", text));
    }
    return {word};
}

double parse_probability(std::string_view text) {
    const bool percent = text.ends_with('%');
    const std::string_view digits = trim(text.substr(0, text.size() - (percent ? 1 : 0)));
    const char* end = digits.data() + digits.size();
    double value = 0;
    const bool whole = std::from_chars(digits.data(), end, value).ptr == end;
    value /= percent ? 100 : 1;
    if (whole && std::round(value * certain_chance) >= 1 && value <= 1) {
        return value;
    }
    throw std::invalid_argument(
        fmt::format("'{}' is not a probability from 0.0001% to 100%, such as 10% or 0.1", text));
}

std::chrono::milliseconds parse_time(std::string_view text) {
    const std::chrono::milliseconds time = parse_duration(text);
    if (time > std::chrono::weeks(1)) {
        throw std::invalid_argument(fmt::format("'{}' is longer than 7d", text));
    }
    return time;
}

Rule::Rule(const Terms& terms)
    : file_(Fd::open(debugfs_root + std::string("/ib_cm/impair"), O_RDWR)) {
    for (const std::string& direction : terms.directions) {
        for (const std::string_view kind : message_kinds) {
            if (terms.messages.empty() || terms.messages.contains(std::string(kind))) {
                tell(fmt::format("{}={}", direction, kind));
            }
        }
    }
    for (const std::string& term : terms.filter.query()) {
        tell(term);
    }
    tell("action=" + terms.action);
    tell(fmt::format("delay_ms={}", terms.delay.count()));
    tell(fmt::format("chance={}", std::lround(terms.probability * certain_chance)));
    tell(fmt::format("count={}", terms.count));
    tell(fmt::format("seed={}", terms.seed));
    tell(fmt::format("start_ms={}", terms.duration.count()));
}

inspect::Impairment Rule::state() const {
    check(lseek(file_.get(), 0, SEEK_SET), "rewind the rule");
    return inspect::Impairment::of(inspect::Record(trim(read_to_end(file_.get()))));
}

inspect::Impairment Rule::stop() {
    tell("stop=1");
    inspect::Impairment last = state();
    file_.reset();
    return last;
}

void Rule::tell(const std::string& term) const {
    check(write(file_.get(), (term + "\n").data(), term.size() + 1), "set " + term);
}

} // namespace hawser::impair
