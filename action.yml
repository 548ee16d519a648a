name: reportgen
description: Compare a performance profile with earlier builds; publish, mail and archive the report.
branding:
  icon: bar-chart-2
  color: blue

inputs:
  input:
    description: The recording, as a file, a folder or a glob. Several runs are repetitions.
    required: true
  archive:
    description: The archive's folder.
    default: perf-archive
  archive-branch:
    description: A git branch that keeps the archive. The first push makes it.
    default: ""
  push:
    description: >-
      Whether to push the build to archive-branch, which takes the right to write contents.
      By default every build is kept but that of a pull request.
    default: ""
  output:
    description: The folder for the report's files.
    default: perf-report
  artifact:
    description: The name under which that folder is uploaded. Empty for no upload.
    default: perf-report
  title:
    description: The report's title.
    default: ""
  threshold:
    description: The change above which something is a regression, such as 5%.
    default: ""
  budgets:
    description: Budgets such as elapsed_s<12, one a line.
    default: ""
  labels:
    description: KEY=VALUE labels for the archive, one a line.
    default: ""
  config:
    description: A trusted configuration file. A pull request gets the target branch's version.
    default: ""
  pdf:
    description: Whether to write and attach a PDF.
    default: "true"
  accept:
    description: Whether this build is the new baseline, even if it is slower.
    default: "false"
  fail-on-regression:
    description: Whether a regression, a broken budget or an invalid recording fails the step.
    default: "true"
  mail-to:
    description: The recipients, parted by commas or lines. Empty for no mail.
    default: ""
  mail-from:
    description: The sender.
    default: ""
  mail-always:
    description: Whether builds that pass are mailed too.
    default: "true"
  smtp-url:
    description: The server, such as smtp+starttls://mail.example.com.
    default: ""
  smtp-user:
    description: The login, if it is not the sender.
    default: ""
  smtp-password:
    description: Its password, from a secret.
    default: ""
  link:
    description: Where the mail's button leads. By default, to this run's page.
    default: ""

outputs:
  status:
    description: 0 if all is well, 1 for a failed or invalid check, 2 or 3 for a failed step.
    value: ${{ steps.report.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install the PDF's libraries
      if: inputs.pdf == 'true'
      shell: bash
      # Without them the other outputs are still made, and the next step names what is missing.
      run: '"$GITHUB_ACTION_PATH/scripts/system-packages.sh" pango fonts || true'

    - id: report
      name: Compare, mail and archive
      shell: bash
      env:
        REPORTGEN_PYTHON: ${{ steps.python.outputs.python-path }}
        REPORTGEN_INPUT: ${{ inputs.input }}
        REPORTGEN_ARCHIVE: ${{ inputs.archive }}
        REPORTGEN_ARCHIVE_BRANCH: ${{ inputs.archive-branch }}
        REPORTGEN_PUSH: ${{ inputs.push }}
        REPORTGEN_OUTPUT: ${{ inputs.output }}
        REPORTGEN_TITLE: ${{ inputs.title }}
        REPORTGEN_THRESHOLD: ${{ inputs.threshold }}
        REPORTGEN_BUDGETS: ${{ inputs.budgets }}
        REPORTGEN_LABELS: ${{ inputs.labels }}
        REPORTGEN_CONFIG: ${{ inputs.config }}
        REPORTGEN_PDF: ${{ inputs.pdf }}
        REPORTGEN_ACCEPT: ${{ inputs.accept }}
        REPORTGEN_MAIL_TO: ${{ inputs.mail-to }}
        REPORTGEN_MAIL_FROM: ${{ inputs.mail-from }}
        REPORTGEN_MAIL_ALWAYS: ${{ inputs.mail-always }}
        REPORTGEN_SMTP_URL: ${{ inputs.smtp-url }}
        REPORTGEN_SMTP_USER: ${{ inputs.smtp-user }}
        REPORTGEN_SMTP_PASSWORD: ${{ inputs.smtp-password }}
        REPORTGEN_LINK: ${{ inputs.link }}
      run: |
        export REPORTGEN_SOURCE=$GITHUB_ACTION_PATH
        : "${REPORTGEN_LINK:=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID}"
        status=0
        bash "$GITHUB_ACTION_PATH/examples/ci/report.sh" || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        if [[ -e $REPORTGEN_OUTPUT/summary.md ]]; then
          cat -- "$REPORTGEN_OUTPUT/summary.md" >>"$GITHUB_STEP_SUMMARY"
        fi

    - if: inputs.artifact != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        # data/ is where `reportgen record` keeps the profilers' own files, which are not masked.
        path: |
          ${{ inputs.output }}
          !${{ inputs.output }}/**/data/**
        if-no-files-found: ignore

    - name: Gate
      shell: bash
      env:
        STATUS: ${{ steps.report.outputs.status }}
        FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
      run: |
        if [[ $STATUS == 1 && $FAIL_ON_REGRESSION == false ]]; then
          echo "::warning::A check failed, or the recording is invalid; see the job's summary."
        else
          exit "$STATUS"
        fi
