name: Install Topicdesk
description: Puts a release's topicdesk on the PATH of a Linux runner
inputs:
  release:
    description: The URL under which the release's files are
    required: true
  sha256:
    description: The tarball's checksum. Without it, the release's own list is trusted
runs:
  using: composite
  steps:
    - shell: bash
      env:
        RELEASE: ${{ inputs.release }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        "$GITHUB_ACTION_PATH/install.sh" "$RELEASE" "$RUNNER_TEMP/topicdesk" "$SHA256"
        echo "$RUNNER_TEMP/topicdesk" >> "$GITHUB_PATH"
