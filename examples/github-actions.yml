# Copy this to .github/workflows/dent8.yml. docs/reference/teams.md explains the set-up.
#
# Variables: DENT8_PROJECT, the project id; DENT8_SOURCE, what pipx installs dent8 from.
# Secret of the environment `dent8`: DENT8_CI_KEY, the private key of CI's grant.
name: dent8

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  DENT8_PROJECT: ${{ vars.DENT8_PROJECT }}
  DENT8_SOURCE: ${{ vars.DENT8_SOURCE }}

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Install dent8
        run: pipx install "$DENT8_SOURCE"
      - name: Fetch and verify the team's memory
        run: dent8 sync
      - name: Check that AGENTS.md says what the team has signed
        run: dent8 export --target AGENTS.md --check

  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Run the tests
        run: make test

  # A job of its own, so that none of the repository's code runs beside the key.
  sign:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    environment: dent8
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - name: Install dent8
        run: pipx install "$DENT8_SOURCE"
      - name: Sign what CI has verified
        env:
          DENT8_CI_KEY: ${{ secrets.DENT8_CI_KEY }}
        run: |
          umask 077
          trap 'rm -f "$RUNNER_TEMP/ci-key"' EXIT
          printf '%s\n' "$DENT8_CI_KEY" > "$RUNNER_TEMP/ci-key"
          dent8 sync
          export DENT8_KEY="$RUNNER_TEMP/ci-key"
          # The same value reinforces the fact, and another replaces it.
          set -- build:main test_command "make test"
          dent8 assert "$@" || dent8 supersede "$@"
