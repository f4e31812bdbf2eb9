# A job that extends .topicdesk has the binary, and an ID token for the portal.
# Set TOPICDESK_URL, TOPICDESK_RELEASE, and TOPICDESK_SHA256 to pin the tarball.
.topicdesk:
  image: buildpack-deps:bookworm-curl
  id_tokens:
    TOPICDESK_ID_TOKEN:
      aud: $TOPICDESK_URL
  before_script:
    - |
      work=$(mktemp -d)
      curl -fsSL -o "$work/sums" "$TOPICDESK_RELEASE/SHA256SUMS"
      line=$(grep "linux-$(uname -m)\.tar\.gz$" "$work/sums")
      curl -fsSL -o "$work/release" "$TOPICDESK_RELEASE/${line#*  }"
      echo "${TOPICDESK_SHA256:-${line%% *}}  $work/release" | sha256sum --check --quiet || exit 1
      tar -xzf "$work/release" -C "$work" --strip-components=1
      export PATH="$work:$PATH"
