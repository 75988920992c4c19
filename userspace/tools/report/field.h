// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A checked view of a JSON document.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hawser::report {

// A value that is missing or of the wrong kind throws std::invalid_argument, with its path.
class Field {
public:
    static Field parse(const std::string& text);

    // Neither missing nor null.
    explicit operator bool() const;

    // What is missing throws only when it is used.
    Field operator[](const std::string& key) const;
    std::vector<Field> items() const;
    std::vector<std::pair<std::string, Field>> members() const;

    std::string text() const;
    std::vector<std::string> lines() const;
    double number() const; // A count or a time, so never negative.
    double signed_number() const;
    std::optional<double> number_if_any() const;

    // A string, number or truth value as text, and nothing for any other kind.
    std::optional<std::string> scalar() const;

private:
    Field(std::shared_ptr<const nlohmann::json> value, std::string path)
        : value_(std::move(value)), path_(std::move(path)) {}

    void expect(bool holds, const char* kind) const;

    std::shared_ptr<const nlohmann::json> value_; // Keeps the whole document alive.
    std::string path_;
};

} // namespace hawser::report
