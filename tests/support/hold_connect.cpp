// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// For LD_PRELOAD: the program stops before each rdma_connect(), until it gets SIGCONT.
#include <dlfcn.h>
#include <rdma/rdma_cma.h>

#include <csignal>

extern "C" int rdma_connect(rdma_cm_id* id, rdma_conn_param* conn_param) {
    const auto real = reinterpret_cast<decltype(&rdma_connect)>(dlsym(RTLD_NEXT, "rdma_connect"));
    return raise(SIGSTOP) == 0 ? real(id, conn_param) : -1;
}
