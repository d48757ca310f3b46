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
          - { os: windows-latest, target: x86_64-pc-windows-msvc, rustflags: -C target-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          # Zig links against an old glibc or musl, so the addon loads on older systems than the runner.
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu, zig: true }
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
        run: pipx install cargo-zigbuild && pip install ziglang
      - run: npm ci --ignore-scripts
      - run: node scripts/build.mjs --target ${{ matrix.target }} ${{ matrix.zig && '--cross-compile' || '' }}
      - uses: actions/upload-artifact@v4
        with:
          name: bindings-${{ matrix.target }}
          path: dist/*.node
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
      NPM_CONFIG_PROVENANCE: 'true'
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: dtolnay/rust-toolchain@stable
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./package.json').version")"
      - run: npm ci
      - uses: actions/download-artifact@v5
        with:
          path: artifacts
      - name: Attach one tarball that holds every platform's addon
        run: |
          cp artifacts/*/*.node dist/
          gh release create "$GITHUB_REF_NAME" "$(npm pack --ignore-scripts | tail -n 1)" --generate-notes
          rm dist/*.node
      # Each package trusts this workflow as its publisher, so no token is stored.
      - name: Publish a package for each platform, then the plugin
        run: |
          npx napi create-npm-dirs
          npx napi artifacts
          npx napi prepublish --tag-style npm --no-gh-release
          npm publish --ignore-scripts
