# Pushing a tag such as v0.1.0 builds every package and drafts a release with them.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install the Rust that Cargo.toml names
        run: rustup default "$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)"
      - run: packaging/build.sh --out dist
      - name: Run a terminal from the archive, outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          tar -xzf "$GITHUB_WORKSPACE"/dist/*.tar.gz --strip-components 1
          export ST_HOME="$PWD/state"
          test "$(bin/st --version)" = "st ${GITHUB_REF_NAME#v}"
          bin/st new -d --name check -- sh -c 'echo hello; exec cat'
          bin/st wait check --text hello --timeout 30
          bin/st kill check
          bin/st agent stop
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  build-windows:
    runs-on: windows-2025
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install the Rust that Cargo.toml names
        run: rustup default "$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)"
      - run: packaging/windows/build.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$(scripts/build)" dist
      - name: Install it with its own installer, and run a terminal
        shell: powershell
        run: |
          dist/install.ps1 -Archive (Get-Item dist/*.zip)
          st new -d --name check '--' cmd /k echo hello
          st wait check --text hello --timeout 30
          if ($LASTEXITCODE -ne 0) { exit 1 }
          st kill check
          st agent stop
      - uses: actions/upload-artifact@v5
        with:
          name: windows
          path: dist/
          if-no-files-found: error

  draft:
    needs: [build, build-windows]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Add checksums and the Homebrew formula
        working-directory: dist
        run: |
          sha256sum -- *.tar.gz *.deb *.zip > SHA256SUMS
          ../packaging/homebrew/formula.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "${GITHUB_REF_NAME#v}" . > shared-terminals.rb
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
