# Builds the wheel, the npm tarball and the archive, and attaches them to a draft of the tag's release.
name: Release

on:
  push:
    tags: ["[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # The carried libraries are the build system's, and a newer one's would need a newer glibc.
    container: swift:6.3-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/install-packages build
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - run: make dist
      - name: Try the archive, whose version must be the tag
        run: |
          tar -x -C "$RUNNER_TEMP" -f ".build/dist/keyway-$GITHUB_REF_NAME-linux-x86_64.tar.gz"
          "$RUNNER_TEMP/keyway-$GITHUB_REF_NAME-linux-x86_64/bin/keyway" demo
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: .build/dist/
          include-hidden-files: true
          if-no-files-found: error

  attach:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: sha256sum keyway* >SHA256SUMS
      - run: |
          gh release view "$GITHUB_REF_NAME" ||
            gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Keyway $GITHUB_REF_NAME" --notes "See CHANGELOG.md."
          gh release upload "$GITHUB_REF_NAME" --clobber keyway* SHA256SUMS
