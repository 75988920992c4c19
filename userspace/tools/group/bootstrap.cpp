// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/group/bootstrap.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "lib/error.h"
#include "lib/spawn.h"
#include "lib/units.h"
#include "lib/wait.h"

namespace hawser::group {
namespace {

constexpr std::chrono::minutes mpi_patience(10);

// Where it is built, or where it is installed.
std::string relay_path() {
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    for (const char* name : {"hawser-mpi", "../libexec/hawser/hawser-mpi"}) {
        if (path_exists(folder / name)) {
            return folder / name;
        }
    }
    throw EnvironmentError("--mpi needs hawser-mpi, which is built only where Open MPI's headers "
                           "are installed (libopenmpi-dev)");
}

Control start_relay() {
    const std::string program = relay_path();
    if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) {
        throw EnvironmentError("with --mpi, Open MPI's mpirun must start hawser");
    }
    auto [ours, theirs] = Control::pair();
    check(fcntl(theirs.fd(), F_SETFD, 0), "fcntl");
    spawn({program, std::to_string(theirs.fd())}, STDERR_FILENO);
    return std::move(ours);
}

} // namespace

Membership enter(const Bootstrap& bootstrap) {
    if (bootstrap.kind == Bootstrap::Kind::serve) {
        return {Control::accept(bootstrap.server.value()), 1, 2};
    }
    if (bootstrap.kind == Bootstrap::Kind::connect) {
        return {Control::dial(bootstrap.server.value(), scaled(dial_patience)), 0, 2};
    }
    Control control = start_relay();
    const auto words = control.receive(mpi_patience);
    if (!words || words->size() != 2) {
        throw EnvironmentError("hawser-mpi could not join the MPI job");
    }
    const unsigned size = parse_count(words->at(1), 1, most_ranks);
    const unsigned rank = parse_count(words->at(0), 0, size - 1);
    return {std::move(control), rank, size};
}

} // namespace hawser::group
