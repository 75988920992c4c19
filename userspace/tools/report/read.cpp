// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Opening a result file.
#include <fmt/core.h>

#include <filesystem>

#include "lib/fd.h"
#include "lib/text.h"
#include "tools/report/page.h"

namespace hawser::report {
namespace {

constexpr int newest_format = 1;
constexpr uintmax_t largest_file = 1 << 30;
constexpr const char* foreign = "not a result of hawser stress or hawser bench";

Field read_document(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (status.type() == fs::file_type::not_found) {
        throw std::invalid_argument("no such file");
    }
    if (is_directory(status)) {
        throw std::invalid_argument("a folder; name the JSON files in it");
    }
    if (!error && !is_fifo(status) &&
        (!is_regular_file(status) || fs::file_size(path) > largest_file)) {
        throw std::invalid_argument(foreign);
    }
    const std::string text = read_file(path);
    if (trim(text).empty()) {
        throw std::invalid_argument("the file is empty");
    }
    return Field::parse(text);
}

void check_version(const Field& result) {
    if (!result["format_version"] || result["format_version"].number() < 1) {
        throw std::invalid_argument(foreign);
    }
    if (const double version = result["format_version"].number(); version > newest_format) {
        throw std::invalid_argument(fmt::format(
            "format_version {} needs a newer hawser; this one reads {}", version, newest_format));
    }
}

Section section_of(const Field& result, const std::string& source) {
    check_version(result);
    const std::optional<std::string> command = result["command"].scalar();
    if (command != "stress" && command != "bench") {
        throw std::invalid_argument(foreign);
    }
    Section section = command == "stress" ? stress_section(result) : bench_section(result);
    section.source = printable(source);
    section.verdict = result["result"].text();
    if (section.verdict != "pass" && section.verdict != "fail" &&
        section.verdict != "interrupted") {
        throw std::invalid_argument("damaged: result is not pass, fail or interrupted");
    }
    return section;
}

} // namespace

std::vector<Section> read_sections(const std::string& path) {
    const Field document = read_document(path);
    if (!document["parts"] || document["command"]) {
        return {section_of(document, path)};
    }
    // make bench gathers its results in one file.
    check_version(document);
    std::vector<Section> sections;
    for (const auto& [name, part] : document["parts"].members()) {
        sections.push_back(section_of(part, fmt::format("{}, part {}", path, name)));
    }
    if (sections.empty()) {
        throw std::invalid_argument("damaged: parts is empty");
    }
    return sections;
}

Field read_gathered(const std::string& path) {
    Field document = read_document(path);
    check_version(document);
    if (!document["parts"]) {
        throw std::invalid_argument("not the bench.json of make bench");
    }
    for (const auto& part : document["parts"].members()) {
        check_version(part.second);
    }
    return document;
}

} // namespace hawser::report
