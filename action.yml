name: loadgate
description: Load-tests a pull request against its base, and keeps the report in one comment
branding:
  icon: activity
  color: green

inputs:
  base:
    description: The branch or commit to compare with. By default the pull request's or merge group's target, or the commit before the push
    default: ""
  head:
    description: The commit to test. By default the pull request's head, or else the event's commit
    default: ""
  intent:
    description: Test the operations that this sentence describes, instead of the diff's
    default: ""
  path:
    description: The folder that the repository is checked out in
    default: .
  strict:
    description: Whether every inconclusive run fails the step, and not only one that head caused. By default as the config's strict says
    default: ""
  token:
    description: Fetches the history that a shallow checkout lacks, and posts the comment, for which it needs pull-requests write. The service's commands do not get it
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 for pass or skipped, 1 for a regression, 2 for an error, 3 for inconclusive
    value: ${{ steps.run.outputs.exit-code }}
  report:
    description: The path of the report, in Markdown
    value: ${{ steps.run.outputs.report }}

# Values reach the script as variables only, since a branch's name or a sentence can hold shell code.
runs:
  using: composite
  steps:
    - id: fetch
      name: Fetch base and head
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" fetch
      env:
        ACTION_REPO: ${{ inputs.path }}
        ACTION_BASE: ${{ inputs.base || github.event.pull_request.base.ref || github.event.merge_group.base_ref || github.event.before }}
        ACTION_HEAD: ${{ inputs.head || github.event.pull_request.head.sha || github.sha }}
        ACTION_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        ACTION_STRICT: ${{ inputs.strict }}
        ACTION_TOKEN: ${{ inputs.token }}
    - id: install
      name: Install loadgate, k6 and the service's database
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" install
      env:
        ACTION_DATABASES: ${{ steps.fetch.outputs.databases }}
        ACTION_GUESSES: ${{ steps.fetch.outputs.guesses }}
    - id: run
      name: Run loadgate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" run
      env:
        ACTION_PROGRAM: ${{ steps.install.outputs.program }}
        ACTION_REPO: ${{ inputs.path }}
        ACTION_BASE: ${{ steps.fetch.outputs.base }}
        ACTION_HEAD: ${{ steps.fetch.outputs.head }}
        ACTION_INTENT: ${{ inputs.intent }}
        ACTION_NUMBER: ${{ github.event.pull_request.number }}
    - id: conclude
      name: Comment and conclude
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" conclude
      env:
        ACTION_PROGRAM: ${{ steps.install.outputs.program }}
        ACTION_RUN: ${{ steps.run.outputs.id }}
        ACTION_CODE: ${{ steps.run.outputs.exit-code }}
        ACTION_STRICT: ${{ inputs.strict }}
        ACTION_TOKEN: ${{ inputs.token }}
        ACTION_NUMBER: ${{ github.event.pull_request.number }}
        ACTION_PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        ACTION_PULL_FROM: ${{ github.event.pull_request.head.repo.full_name }}
