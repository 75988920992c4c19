# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Hot-unplug of your driver under load, in a guest, on each push. Copy this to .github/workflows/ in
# a repository that has Hawser as a submodule in hawser/. It has not been run on GitHub.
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
      # Your module, which is in driver/, and how its device comes and goes on the interface hw0.
      DRIVER: my_rdma
      DEVICE: my0
      ADD: rdma link add "$1" type my netdev hw0
      REMOVE: rdma link delete "$1"
    steps:
      - name: Install git, for the submodule
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make

      - uses: actions/checkout@v4
        with:
          submodules: true

      - name: Build the harness
        run: make -C hawser harness

      - name: Build the driver
        run: make -C "$(hawser/scripts/vm headers --kernel "$KERNEL")" M="$PWD/driver" modules

      # Without --device, stress would remove only an rxe device of its own. For a whole kernel of
      # your own, give --kernel-build DIR in place of --kernel and --module.
      - name: Stress
        run: >
          hawser/scripts/vm run --kernel "$KERNEL" --poison --results results
          --module "driver/$DRIVER.ko" --no-device
          --env "DEVICE=$DEVICE" --env "ADD=$ADD" --env "REMOVE=$REMOVE" --
          hawser/examples/driver-stress --duration 2m --junit /results/junit.xml --output /results

      - name: Keep the results and the console
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: hawser-${{ matrix.kernel }}
          path: results
