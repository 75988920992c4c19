// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "lib/error.h"

namespace hawser {
namespace {

constexpr int link_fd = STDERR_FILENO + 1;

[[noreturn]] void run_child(const std::string& name, int socket,
                            const std::function<void(const Link&)>& body) noexcept {
    try {
        setsid();
        prctl(PR_SET_NAME, name.c_str());
        check(dup2(socket, link_fd), "dup2");
        const int null = check(open("/dev/null", O_RDWR), "open /dev/null");
        for (int fd = 0; fd < link_fd; fd++) {
            check(dup2(null, fd), "dup2");
        }
        closefrom(link_fd + 1);
        check(fcntl(link_fd, F_SETFD, FD_CLOEXEC), "fcntl");
        // The link closes only with the process, after all that `body` owns.
        const Link link{Fd(link_fd)};
        body(link);
        _exit(0);
    } catch (...) {
        _exit(1);
    }
}

} // namespace

void Link::send(std::string_view message) const {
    message = message.substr(0, longest_message);
    if (TEMP_FAILURE_RETRY(::send(fd(), message.data(), message.size(), MSG_NOSIGNAL)) < 0 &&
        errno != EPIPE && errno != ECONNRESET) {
        throw_errno("send to a helper process");
    }
}

void Link::stop_sending() const {
    check(shutdown(fd(), SHUT_WR), "shutdown");
}

std::optional<std::string> Link::receive() const {
    std::string message(longest_message, '\0');
    const ssize_t length = TEMP_FAILURE_RETRY(recv(fd(), message.data(), message.size(), 0));
    if (length == 0 || (length < 0 && errno == ECONNRESET)) {
        return std::nullopt;
    }
    message.resize(check(length, "receive from a helper process"));
    return message;
}

Child::Child(std::string name, const std::function<void(const Link&)>& body)
    : name_(std::move(name)) {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    link_ = Link(Fd(ends[0]));
    const Fd theirs(ends[1]);
    pid_ = check(fork(), "fork");
    if (pid_ == 0) {
        run_child(name_, theirs.get(), body);
    }
}

std::optional<int> Child::status() {
    int status = 0;
    if (!status_ && check(waitpid(pid_, &status, WNOHANG), "waitpid") == pid_) {
        status_ = status;
    }
    return status_;
}

void Child::kill() {
    if (!status()) {
        ::kill(pid_, SIGKILL);
    }
}

} // namespace hawser
