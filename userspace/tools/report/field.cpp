// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/field.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace hawser::report {

using nlohmann::json;

Field Field::parse(const std::string& text) {
    try {
        return {std::make_shared<json>(json::parse(text)), ""};
    } catch (const json::parse_error& error) {
        if (error.byte > text.size()) {
            throw std::invalid_argument("truncated: the file ends in the middle of its JSON");
        }
        const auto before = std::string_view(text).substr(0, error.byte - 1);
        throw std::invalid_argument(fmt::format(
            "not JSON at line {}, or not saved as UTF-8; results come from --output or --json",
            1 + std::ranges::count(before, '\n')));
    } catch (const json::out_of_range&) {
        throw std::invalid_argument("a number in it is too large");
    }
}

Field::operator bool() const {
    return value_ && !value_->is_null();
}

void Field::expect(bool holds, const char* kind) const {
    if (!holds) {
        throw std::invalid_argument(fmt::format("damaged: {} is {}{}", path_,
                                                value_ ? "not " : "missing", value_ ? kind : ""));
    }
}

Field Field::operator[](const std::string& key) const {
    const json* member = value_ && value_->contains(key) ? &value_->at(key) : nullptr;
    return {{value_, member}, path_.empty() ? key : path_ + "." + key};
}

std::vector<Field> Field::items() const {
    expect(value_ && value_->is_array(), "a list");
    std::vector<Field> items;
    for (const json& item : *value_) {
        items.push_back({{value_, &item}, fmt::format("{}[{}]", path_, items.size())});
    }
    return items;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
    expect(value_ && value_->is_object(), "an object");
    std::vector<std::pair<std::string, Field>> members;
    for (const auto& member : value_->items()) {
        members.emplace_back(member.key(), (*this)[member.key()]);
    }
    return members;
}

std::string Field::text() const {
    expect(value_ && value_->is_string(), "text");
    return value_->get<std::string>();
}

std::vector<std::string> Field::lines() const {
    std::vector<std::string> lines;
    std::ranges::transform(items(), std::back_inserter(lines), &Field::text);
    return lines;
}

double Field::signed_number() const {
    constexpr double largest = 1e15;
    expect(value_ && value_->is_number(), "a number");
    expect(std::abs(value_->get<double>()) <= largest, "of a possible size");
    return value_->get<double>();
}

double Field::number() const {
    expect(signed_number() >= 0, "zero or more");
    return signed_number();
}

std::optional<double> Field::number_if_any() const {
    return *this ? std::optional(number()) : std::nullopt;
}

std::optional<std::string> Field::scalar() const {
    if (!*this || value_->is_structured()) {
        return std::nullopt;
    }
    if (value_->is_boolean()) {
        return value_->get<bool>() ? "yes" : "no";
    }
    if (value_->is_number_float()) {
        return fmt::format("{:.10g}", value_->get<double>());
    }
    return value_->is_string() ? text() : value_->dump();
}

} // namespace hawser::report
