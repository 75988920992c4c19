// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser-mpi: holds a rank's place in an MPI job, and passes lines between the rank and all others.
//
// The rank itself forks, blocks signals and must control who opens RDMA devices, none of which
// suits MPI. So it starts this program, with the number of a socket as the argument. The relay
// first writes "RANK SIZE" there. When the socket closes it sends "RANK gone" to the others.
#include <fmt/core.h>
#include <mpi.h>

#include <cstdlib>

#include "lib/text.h"
#include "lib/units.h"
#include "tools/group/control.h"

namespace hawser::group {
namespace {

// MPI has no descriptor to wait on, and its own waits spin.
constexpr std::chrono::milliseconds relay_tick(10);

std::optional<std::string> take_message() {
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status);
    if (found == 0) {
        return std::nullopt;
    }
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string line(length, '\0');
    MPI_Recv(line.data(), length, MPI_CHAR, status.MPI_SOURCE, 0, MPI_COMM_WORLD, &status);
    return line;
}

void relay(Control control) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    control.send(fmt::format("{} {}", rank, size));

    bool open = true;
    for (int others = size - 1; open || others > 0;) {
        while (const auto line = take_message()) {
            others -= split(*line, ' ').at(1) == "gone" ? 1 : 0;
            if (open) {
                control.send(*line);
            }
        }
        if (!open) {
            wait_readable(-1, relay_tick);
        } else if (control.ready(relay_tick)) {
            const auto words = control.receive(std::chrono::minutes(1));
            open = words.has_value();
            const std::string line = open ? join(*words, " ") : fmt::format("{} gone", rank);
            for (int step = 1; step < size; step++) {
                MPI_Send(line.data(), static_cast<int>(line.size()), MPI_CHAR, (rank + step) % size,
                         0, MPI_COMM_WORLD);
            }
        }
    }
    MPI_Finalize();
}

} // namespace
} // namespace hawser::group

int main(int argc, char** argv) {
    using namespace hawser;
    try {
        if (argc != 2) {
            throw std::invalid_argument("only hawser --mpi starts this program");
        }
        Fd socket(static_cast<int>(parse_count(argv[1], 0, INT32_MAX)));

        // Keeps MPI off the RDMA devices, unless the user has chosen otherwise.
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self,vader,tcp", 0);
        MPI_Init(nullptr, nullptr);
        group::relay(group::Control(std::move(socket)));
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "hawser-mpi: {}\n", printable(error.what()));
        return 3;
    }
}
