// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/page.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/text.h"
#include "tools/report/html.h"
#include "tools/report/style.h"

namespace hawser::report {
namespace {

// The policy is a second guard: no text from a result can run or fetch anything.
constexpr std::string_view head = R"(
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
)";

std::string headline(const std::vector<Section>& sections) {
    Cells parts;
    for (const auto& [verdict, word] :
         Pairs{{"fail", "failed"}, {"interrupted", "interrupted"}, {"pass", "passed"}}) {
        if (const auto count = std::ranges::count(sections, verdict, &Section::verdict)) {
            parts.push_back((parts.empty() ? plural(count, "run") : count_text(count)) + " " +
                            word);
        }
    }
    return join(parts, ", ");
}

std::string heading(const Section& section, std::string_view tag) {
    return element(fmt::format("span class='badge {}'", section.verdict), section.verdict) +
           element(tag, section.title) + element("p", section.summary) +
           element("code", section.source);
}

// Only runs of the same load can be compared.
std::string removal_comparison(const std::vector<Section>& sections) {
    std::vector<Bar> bars;
    for (const Section& section : sections) {
        if (section.mean_removal) {
            bars.push_back(*section.mean_removal);
        }
    }
    const std::vector<Bar> all = bars;
    std::erase_if(bars, [&](const Bar& bar) {
        return std::ranges::none_of(all, [&](const Bar& other) {
            return other.group == bar.group && other.stack != bar.stack;
        });
    });
    std::ranges::stable_sort(bars, {}, &Bar::group);
    return bars.empty() ? ""
                        : wrap("section", figure("Mean removal time, by stack",
                                                 "Shorter is faster. These are separate stress "
                                                 "runs, so the machine's load may have differed.",
                                                 bar_chart(Scale::share, bars)));
}

} // namespace

std::string page(std::vector<Section> sections) {
    std::stable_partition(sections.begin(), sections.end(),
                          [](const Section& run) { return run.verdict == "fail"; });
    std::string index;
    std::string runs;
    for (size_t number = 1; const Section& section : sections) {
        index += wrap(fmt::format("a href='#run{}'", number), heading(section, "b"));
        runs += wrap(fmt::format("section id='run{}'", number++),
                     wrap("header", heading(section, "h2")) + section.html);
    }
    const std::string title = headline(sections);
    return "<!DOCTYPE html>\n" +
           wrap("html lang='en'",
                wrap("head", std::string(head) + element("title", "Hawser: " + title) +
                                 wrap("style", style)) +
                    wrap("body", element("p class='brand'", "Hawser report") +
                                     element("h1", title) +
                                     (sections.size() > 1 ? wrap("nav", index) : "") +
                                     removal_comparison(sections) + runs));
}

} // namespace hawser::report
