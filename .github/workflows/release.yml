# A tag such as v1.2.3 becomes a GitHub release with the binaries and the chart.
#
# To push the image and the chart too, set the variable RELEASE_REGISTRY to HOST/NAMESPACE, and the
# secrets RELEASE_REGISTRY_USER and RELEASE_REGISTRY_PASSWORD, which default to the workflow's own.
# Without the variable, the images are attached to the release.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # cgo does not cross-compile, so each platform builds its own.
  binary:
    strategy:
      matrix:
        include:
          # A binary needs the C library that it was built on, or a later one, hence the older container.
          - {runner: ubuntu-24.04, container: "buildpack-deps:jammy"}
          - {runner: ubuntu-24.04-arm, container: "buildpack-deps:jammy"}
          - {runner: macos-15, container: ""}
          - {runner: macos-15-intel, container: ""}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - name: Build
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE" # Go reads the version from git
          CGO_ENABLED=1 go build -trimpath -ldflags '-s -w' -o bin/loadgate ./cmd/loadgate
          bin/loadgate version
          cp LICENSE bin/
          mkdir dist
          tar -czf "dist/loadgate-$GITHUB_REF_NAME-$(go env GOOS)-$(go env GOARCH).tar.gz" -C bin loadgate LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.runner }}
          path: dist/

  image:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Allow the sandbox's user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Build and check
        run: |
          image=loadgate:${GITHUB_REF_NAME#v}-$ARCH
          docker build --tag "$image" .
          scripts/check-image.sh "$image"
          mkdir dist
          docker save "$image" | gzip >"dist/image-$GITHUB_REF_NAME-$ARCH.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: dist/

  publish:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.RELEASE_REGISTRY }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Package the chart
        run: |
          if [ -n "$REGISTRY" ]; then
            yq --inplace '.image.repository = strenv(REGISTRY) + "/loadgate"' charts/loadgate/values.yaml
          fi
          helm lint --strict charts/loadgate
          helm package charts/loadgate --version "${GITHUB_REF_NAME#v}" --app-version "${GITHUB_REF_NAME#v}" --destination dist
      - name: Push the image and the chart
        if: env.REGISTRY != ''
        env:
          REGISTRY_USER: ${{ secrets.RELEASE_REGISTRY_USER || github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.RELEASE_REGISTRY_PASSWORD || github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          image=$REGISTRY/loadgate:$version
          docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          for arch in amd64 arm64; do
            docker load --input "dist/image-$GITHUB_REF_NAME-$arch.tar.gz"
            docker tag "loadgate:$version-$arch" "$image-$arch"
            docker push "$image-$arch"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          helm push "dist/loadgate-$version.tgz" "oci://$REGISTRY/charts"
          rm dist/image-*
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum -- *gz >checksums.txt)
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
