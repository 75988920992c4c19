// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/html.h"

#include <fmt/core.h>

#include "lib/text.h"

namespace hawser::report {
namespace {

std::string definitions(std::string_view tag, const Pairs& pairs) {
    std::string html;
    for (const auto& [name, value] : pairs) {
        html += wrap("div", element("dt", name) + element("dd", value));
    }
    return wrap(tag, html);
}

} // namespace

std::string wrap(std::string_view tag, std::string_view html) {
    return fmt::format("<{}>{}</{}>\n", tag, html, tag.substr(0, tag.find(' ')));
}

std::string element(std::string_view tag, std::string_view text) {
    return wrap(tag, markup_text(text));
}

std::string figure(std::string_view title, std::string_view caption, std::string_view html) {
    return wrap("figure",
                wrap("figcaption", element("h3", title) + element("p", caption)).append(html));
}

std::string folded(std::string_view title, std::string_view html) {
    return wrap("details", element("summary", title).append(html));
}

std::string problem(std::string_view title, std::string_view message, const Cells& lines) {
    return wrap("div class='problem'",
                element("h3", title) + element("p", message) +
                    (lines.empty() ? "" : element("pre tabindex='0'", join(lines, "\n"))));
}

std::string tiles(const Pairs& figures) {
    return definitions("dl class='tiles'", figures);
}

std::string settings(const Field& result) {
    Pairs pairs;
    for (const auto& [key, field] : result.members()) {
        if (const std::optional<std::string> value = field.scalar()) {
            pairs.emplace_back(key_text(key), *value);
        }
    }
    return folded("Settings", definitions("dl class='settings'", pairs));
}

} // namespace hawser::report
