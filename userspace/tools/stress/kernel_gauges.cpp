// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/kernel_gauges.h"

#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "lib/fd.h"
#include "lib/text.h"

namespace hawser::stress {
namespace {

constexpr int64_t kib = 1024;
constexpr int64_t memory_step = 256 * kib;
constexpr int64_t loose_pages_step = 2048 * kib; // It is the difference of many moving figures.
constexpr std::string_view slab_prefix = "the slab cache ";
constexpr std::string_view module_prefix = "the reference count of the module ";

using Row = std::vector<std::string>;

std::vector<Row> rows_of(const std::string& path) {
    std::vector<Row> rows;
    for (const std::string& line : split(try_read_file(path).value_or(""), '\n')) {
        rows.push_back(split(line, ' '));
    }
    return rows;
}

int64_t number_at(const Row& row, size_t column) {
    return column < row.size() ? std::strtoll(row[column].c_str(), nullptr, 10) : 0;
}

void add_bytes(Gauges& gauges, const std::string& name, int64_t bytes, int64_t step = memory_step) {
    gauges.try_emplace(name, Gauge{0, step, Gauge::Unit::bytes}).first->second.value += bytes;
}

// Returns the pages of all slabs.
int64_t add_slab_caches(Gauges& gauges, const std::string& proc) {
    enum Column : size_t { active = 1, size = 3, pages_per_slab = 5, slabs = 14 };
    int64_t pages = 0;
    for (const Row& row : rows_of(proc + "/slabinfo")) {
        if (row.size() > slabs && row[0] != "#") {
            add_bytes(gauges, std::string(slab_prefix) + row[0],
                      number_at(row, active) * number_at(row, size));
            pages += number_at(row, slabs) * number_at(row, pages_per_slab);
        }
    }
    return pages;
}

// A row reads "range size function+offset [module] pages=N ...".
void add_vmalloc_callers(Gauges& gauges, const std::string& proc) {
    constexpr std::string_view key = "pages=";
    for (const Row& row : rows_of(proc + "/vmallocinfo")) {
        for (size_t column = 3; column < row.size(); column++) {
            if (row[column].starts_with(key)) {
                add_bytes(gauges,
                          "vmalloc memory of " + row[2].substr(0, row[2].find('+')) +
                              (row[3].starts_with('[') ? " " + row[3] : ""),
                          std::strtoll(&row[column][key.size()], nullptr, 10) * getpagesize());
            }
        }
    }
}

// These are free, but not in MemFree.
int64_t pages_on_cpu_lists(const std::string& proc) {
    int64_t pages = 0;
    for (const Row& row : rows_of(proc + "/zoneinfo")) {
        pages += !row.empty() && row[0] == "count:" ? number_at(row, 1) : 0;
    }
    return pages;
}

std::string slab_file(const std::string& gauge, const char* file) {
    return gauge.starts_with(slab_prefix)
               ? "/sys/kernel/slab/" + gauge.substr(slab_prefix.size()) + "/" + file
               : "";
}

} // namespace

Gauges memory_gauges(const std::string& proc) {
    Gauges gauges;
    add_vmalloc_callers(gauges, proc);
    const int64_t slab_pages = add_slab_caches(gauges, proc);
    std::map<std::string, int64_t> memory;
    for (const Row& row : rows_of(proc + "/meminfo")) {
        memory[row.at(0)] = number_at(row, 1) * kib;
    }
    if (slab_pages > 0) {
        add_bytes(gauges, "kmalloc memory in blocks too large for a slab cache",
                  memory["Slab:"] - slab_pages * getpagesize());
    }
    int64_t loose = memory["MemTotal:"] - pages_on_cpu_lists(proc) * getpagesize();
    for (const char* known : {"MemFree:", "Active:", "Inactive:", "Unevictable:", "Slab:",
                              "VmallocUsed:", "PageTables:", "Percpu:", "Hugetlb:"}) {
        loose -= memory[known];
    }
    add_bytes(gauges, "memory straight from the page allocator", loose, loose_pages_step);
    return gauges;
}

Gauges module_gauges(const std::string& proc) {
    Gauges gauges;
    for (const Row& row : rows_of(proc + "/modules")) {
        gauges.emplace(std::string(module_prefix) + row.at(0), Gauge{number_at(row, 2)});
    }
    return gauges;
}

void allow_for_new_users(Growth& growth, const Gauges& previous, Gauges& gauges) {
    // An open file holds its module, and a uverbs file may hold its device's driver too.
    for (const char* module : {"rdma_ucm", "ib_ucm", "ib_uverbs"}) {
        growth.forget(std::string(module_prefix) + module);
    }
    const auto uverbs_references = [](const Gauges& reading) {
        const auto gauge = reading.find(std::string(module_prefix) + "ib_uverbs");
        return gauge == reading.end() ? 0 : gauge->second.value;
    };
    const int64_t opened = uverbs_references(gauges) - uverbs_references(previous);
    for (auto& [name, gauge] : gauges) {
        if (name.starts_with(object_gauge_prefix)) {
            growth.forget(name);
        } else if (name.starts_with(module_prefix) && opened > 0) {
            gauge.step += opened;
        }
    }
}

void release_cached_memory(const std::vector<std::string>& gauges) {
    const auto tell = [](const std::string& path, std::string_view text) {
        try {
            write_file(path, text);
        } catch (const std::system_error&) {
            // Not every gauge is a cache, and not every kernel has the file.
        }
    };
    tell("/proc/sys/vm/drop_caches", "2");
    for (const std::string& gauge : gauges) {
        tell(slab_file(gauge, "shrink"), "1");
    }
}

bool is_reclaimable(const std::string& gauge) {
    return try_read_file(slab_file(gauge, "reclaim_account")) == "1\n";
}

bool kernel_quarantines_memory() {
    return try_read_file("/proc/kallsyms").value_or("").find(" kasan_quarantine_put\n") !=
           std::string::npos;
}

} // namespace hawser::stress
