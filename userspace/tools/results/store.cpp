// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/results/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/text.h"
#include "tools/results/evidence.h"

namespace hawser::results {
namespace {

namespace fs = std::filesystem;

// The errno of making something in a folder, or in the nearest one above it that exists. Only a
// trial tells: access() lets root write to /proc.
int try_folder(const fs::path& folder) {
    fs::path existing = fs::absolute(folder);
    struct stat status {};
    while (lstat(existing.c_str(), &status) < 0) {
        if (errno != ENOENT) {
            return errno;
        }
        existing = existing.parent_path();
    }
    std::string trial = existing / ".hawser-XXXXXX";
    return mkdtemp(trial.data()) == nullptr || rmdir(trial.c_str()) < 0 ? errno : 0;
}

int try_file(const fs::path& file) {
    if (Fd(open(file.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC))) {
        return 0;
    }
    if (errno != ENOENT) {
        return errno;
    }
    return file.has_filename() ? try_folder(fs::absolute(file).parent_path()) : EISDIR;
}

// Takes the first free name of STEM, STEM-2, STEM-3 and so on. `create` fails on a taken one.
template <typename Create>
fs::path claim(const fs::path& folder, const std::string& stem, std::string_view suffix,
               Create create) {
    fs::create_directories(folder);
    for (unsigned number = 1;; number++) {
        fs::path path = folder / (number == 1 ? fmt::format("{}{}", stem, suffix)
                                              : fmt::format("{}-{}{}", stem, number, suffix));
        if (create(path.c_str())) {
            return path;
        }
        if (errno != EEXIST) {
            throw_errno("create " + path.string());
        }
    }
}

fs::path home_of_failure(const Destination& destination) {
    if (!destination.directory.empty()) {
        return destination.directory;
    }
    const char* guest = getenv("HAWSER_RESULTS");
    for (const char* folder : {guest, "."}) {
        if (folder != nullptr && *folder != '\0' && try_folder(folder) == 0) {
            return folder;
        }
    }
    return fs::temp_directory_path();
}

} // namespace

std::string save_failure(const Destination& destination, const Record& record,
                         std::vector<std::string> replay) {
    std::map<std::string, std::string> files = record.evidence;
    if (record.seed) {
        files["seed"] = fmt::format("{}\n", *record.seed);
    }
    std::ranges::transform(replay, replay.begin(), shell_word);
    files["replay.sh"] = "#!/bin/bash\n" + join(replay, " ") + "\n";
    files["kernel.log"] = kernel_log_text();
    files["report.txt"] = record.text;
    files[record.command + ".json"] = record.json;

    const fs::path folder = claim(home_of_failure(destination), record.command + "-failure", "",
                                  [](const char* path) { return mkdir(path, 0755) == 0; });
    for (const auto& [name, text] : files) {
        write_whole(folder / name, text);
    }
    fs::permissions(folder / "replay.sh", fs::perms::owner_exec, fs::perm_options::add);
    return fs::absolute(folder).lexically_normal();
}

void check_writable(const Destination& destination) {
    const auto& [junit, directory] = destination;
    if (const int error = directory.empty() ? 0 : try_folder(directory)) {
        throw_errno("--output: cannot write in " + directory, error);
    }
    if (junit.empty()) {
        return;
    }
    const auto as_folder = [](const fs::path& path) {
        return (fs::absolute(path) / "").lexically_normal().string();
    };
    const bool will_be_folder =
        !directory.empty() && as_folder(directory).starts_with(as_folder(junit));
    if (const int error = will_be_folder ? EISDIR : try_file(junit)) {
        throw_errno("--junit: cannot write " + junit, error);
    }
}

void save(const Destination& destination, const Record& record) {
    if (!destination.directory.empty()) {
        const auto create = [](const char* path) {
            return bool(Fd(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)));
        };
        write_whole(claim(destination.directory, record.command, ".json", create), record.json);
    }
    if (!destination.junit.empty()) {
        fs::create_directories(fs::absolute(destination.junit).parent_path());
        write_whole(destination.junit, to_junit(record));
    }
}

void write_whole(const std::string& path, std::string_view text) {
    const Fd file = Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC);
    while (!text.empty()) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), text.data(), text.size()));
        if (written < 0) {
            const int error = errno;
            if (fs::is_regular_file(fs::symlink_status(path))) {
                fs::remove(path);
            }
            throw_errno("write " + path, error);
        }
        text.remove_prefix(written);
    }
}

} // namespace hawser::results
