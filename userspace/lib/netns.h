// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Network namespaces with no name. Failures throw std::system_error.
#pragma once

#include <string>

#include "lib/fd.h"

namespace hawser {

// A new namespace. It ends, with its interfaces, once this and its sockets and ids have gone.
// The destructor waits for that, because ib_core can use a dying namespace after it is freed, if
// any RDMA device is removed meanwhile.
class Netns {
public:
    Netns();
    Netns(const Netns&) = delete;
    Netns& operator=(const Netns&) = delete;
    ~Netns();

    int fd() const { return fd_.get(); }

private:
    Fd fd_;
    std::string witness_; // A veth of the creator's namespace, whose other end is in this one.
};

// Keeps the calling thread in a namespace. What it creates there stays there.
class InNetns {
public:
    explicit InNetns(const Netns& netns);
    InNetns(const InNetns&) = delete;
    InNetns& operator=(const InNetns&) = delete;
    ~InNetns();

private:
    Fd home_;
};

} // namespace hawser
