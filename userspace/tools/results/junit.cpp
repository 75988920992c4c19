// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/results/record.h"

namespace hawser::results {

std::string to_junit(const Record& record) {
    std::string body;
    if (record.seed) {
        body += fmt::format("    <properties><property name=\"seed\" value=\"{}\"/></properties>\n",
                            *record.seed);
    }
    const auto add = [&](const Case& test, std::string_view outcome) {
        body += fmt::format(
            "    <testcase classname=\"hawser.{}\" name=\"{}\" time=\"{:.3f}\">{}{}</testcase>\n",
            record.command, markup_text(test.name), test.seconds, outcome,
            test.output.empty() ? "" : "<system-out>" + markup_text(test.output) + "</system-out>");
    };
    size_t failures = 0;
    for (const Case& test : record.cases) {
        failures += test.failure.empty() ? 0 : 1;
        add(test, test.failure.empty()
                      ? ""
                      : fmt::format("<failure message=\"{}\">{}</failure>",
                                    markup_text(test.failure), markup_text(test.details)));
    }
    // Otherwise a run that was cut short would read as a pass.
    const size_t errors = record.signal != 0 ? 1 : 0;
    if (errors > 0) {
        add({"runs to its end"},
            fmt::format("<error message=\"interrupted by signal {}\"/>", record.signal));
    }
    return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                       "  <testsuite name=\"hawser {}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
                       "time=\"{:.3f}\">\n{}    <system-out>{}</system-out>\n"
                       "  </testsuite>\n</testsuites>\n",
                       record.command, record.cases.size() + errors, failures, errors,
                       record.seconds, body, markup_text(record.text));
}

} // namespace hawser::results
