# Builds the packages and the image of a tag, and drafts its release.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    strategy:
      matrix:
        # The oldest with OpenSSL 3, so that the binary runs on most systems.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: scripts/package
      - run: test "$(target/release/topicdesk --version)" = "topicdesk ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/topicdesk*

  # The repository's variable IMAGE names it. REGISTRY_USER and REGISTRY_PASSWORD are secrets.
  image:
    needs: packages
    runs-on: ubuntu-latest
    env:
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag "$IMAGE:${GITHUB_REF_NAME#v}" .
      - env:
          LOGIN: ${{ secrets.REGISTRY_USER }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv PASSWORD | docker login "${IMAGE%%/*}" --username "$LOGIN" --password-stdin
          docker push "$IMAGE:${GITHUB_REF_NAME#v}"

  release:
    needs: [packages, image]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        working-directory: dist
        run: |
          helm package ../deploy/helm/topicdesk --version "${GITHUB_REF_NAME#v}" --app-version "${GITHUB_REF_NAME#v}"
          sha256sum topicdesk* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --notes "See CHANGELOG.md." ./*
