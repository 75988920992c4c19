// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The lines of key=value fields that Hawser's modules show in debugfs.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hawser::inspect {

// Every value has been through printable(), and so has all that is made from one.
class Record {
public:
    explicit Record(std::string_view line, char separator = '\t');

    bool has(std::string_view key) const { return find(key).has_value(); }
    std::vector<std::string> all(std::string_view key) const;

    // Empty, or 0, if there is no such field.
    std::string text(std::string_view key) const;
    int64_t number(std::string_view key) const;

private:
    struct Field {
        size_t start;
        size_t key_size;
        size_t value_size;
    };

    std::optional<std::string_view> value_of(const Field& field, std::string_view key) const;
    std::optional<std::string_view> find(std::string_view key) const;

    std::string line_;
    std::vector<Field> fields_;
};

// Passes on each line of a file under /sys/kernel/debug/hawser as it is read. There are none if
// the file is missing, as it is while its module is not loaded. `query` is written to it first.
void each_record(const std::string& file, const std::function<void(const Record&)>& take,
                 const std::vector<std::string>& query = {});

// Throws EnvironmentError unless Hawser's modules are loaded and their files can be read.
void require_hawser(std::string_view command);

} // namespace hawser::inspect
