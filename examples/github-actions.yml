# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Hot-unplug under load, in a guest, on each push. Copy this to .github/workflows/ in a repository
# that has Hawser as a submodule in hawser/. This file has not been run on GitHub.
name: RDMA hot-unplug

on: [push, pull_request]

permissions:
  contents: read

jobs:
  stress:
    runs-on: ubuntu-latest
    container: debian:12 # the guests boot this release's kernels
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        kernel: ["6.1", "6.12"]
    env:
      KERNEL: ${{ matrix.kernel }}
    steps:
      - name: Install git, for the submodule
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make

      - uses: actions/checkout@v4
        with:
          submodules: true

      - name: Build the harness
        run: make -C hawser harness

      # To have your driver in the guest, build it first and add --module driver/NAME.ko below:
      #   make -C "$(hawser/scripts/vm headers --kernel "$KERNEL")" M="$PWD/driver" modules
      # For a whole kernel of your own, give --kernel-build DIR in place of --kernel.
      - name: Stress
        run: >
          hawser/scripts/vm run --kernel "$KERNEL" --poison --results results --
          hawser/build/user/bin/hawser stress --duration 2m
          --junit /results/junit.xml --output /results

      - name: Keep the results and the console
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: hawser-${{ matrix.kernel }}
          path: results
