name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, target: x86_64-pc-windows-msvc, native: true, rustflags: -C target-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin, native: true }
          - { os: macos-latest, target: x86_64-apple-darwin }
          # Zig links against an old glibc or musl, so the addon loads on older systems than the runner.
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu, native: true, zig: true }
          - { os: ubuntu-latest, target: aarch64-unknown-linux-gnu, zig: true }
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl, zig: true }
          - { os: ubuntu-latest, target: aarch64-unknown-linux-musl, zig: true }
    runs-on: ${{ matrix.os }}
    env:
      MACOSX_DEPLOYMENT_TARGET: '11.0'
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}
      - if: matrix.zig
        uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - if: matrix.zig
        run: pip install cargo-zigbuild ziglang
      - run: npm ci --ignore-scripts
      - run: node scripts/build.mjs --target ${{ matrix.target }} ${{ matrix.zig && '--cross-compile' || '' }}
      - name: Check that the addon loads
        if: matrix.native
        run: node dist/cli.js --version
      - uses: actions/upload-artifact@v4
        with:
          name: bindings-${{ matrix.target }}
          path: dist/*.node
          if-no-files-found: error
          # A rerun uploads under the same name.
          overwrite: true

  publish:
    needs: build
    runs-on: ubuntu-latest
    concurrency: release
    permissions:
      contents: write
      # npm trusts this workflow as the package's publisher, so no token is stored.
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
      - run: node scripts/build.mjs --no-addon
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh auth setup-git
      - run: node scripts/release.mjs --publish "$GITHUB_REF_NAME" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
