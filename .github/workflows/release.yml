# Builds what `make dist` builds, with a wheel for each platform. It publishes nothing: the result
# is the run's artifact `release`.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  dist:
    name: Backend, CDK packages and the wheel for Linux x86_64
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/setup-node@v5
        with: {node-version: 22}
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup update stable --no-self-update && rustup default stable
      - run: sudo apt-get update && sudo apt-get install --yes qemu-user libc6-arm64-cross
      - run: make dist
      - run: make test-dist check-install
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist, if-no-files-found: error}

  wheel:
    name: Wheel for ${{ matrix.target }}
    needs: dist
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, options: --zig --compatibility manylinux2014}
          - {os: macos-15, target: aarch64-apple-darwin}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
          - {os: windows-2025, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/download-artifact@v5
        with: {name: dist, path: dist}
      - run: rustup update stable --no-self-update && rustup default stable
      - run: pip install --constraint requirements/lambda.txt maturin ziglang
      - run: maturin build --release --target ${{ matrix.target }} ${{ matrix.options }} --out ../../wheels
        working-directory: crates/cli
        env:
          LONGHAUL_BUNDLE: ${{ github.workspace }}/dist/backend
      - name: Install the wheel, and run it
        run: pip install --no-index wheels/*.whl && longhaul --version && longhaul jobs
      - uses: actions/upload-artifact@v4
        with: {name: "wheel-${{ matrix.target }}", path: wheels, if-no-files-found: error}

  release:
    name: All of it, with checksums
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with: {path: dist, merge-multiple: true}
      - run: sha256sum --check --quiet SHA256SUMS
        working-directory: dist
      - run: |
          find . -type f ! -path ./SHA256SUMS -printf '%P\n' | sort | xargs sha256sum > ../SHA256SUMS
          mv ../SHA256SUMS .
        working-directory: dist
      - uses: actions/upload-artifact@v4
        with: {name: release, path: dist, if-no-files-found: error}
