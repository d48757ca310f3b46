name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - uses: dtolnay/rust-toolchain@stable
        with:
          components: clippy, rustfmt
      - uses: Swatinem/rust-cache@v2
      - id: chromium
        uses: browser-actions/setup-chrome@v2
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y nginx-light tinyproxy-bin fonts-noto-cjk
      - run: node scripts/setup.mjs
      - run: npm run lint
      - run: npm test
        env:
          CHROMIUM_PATH: ${{ steps.chromium.outputs.chrome-path }}
