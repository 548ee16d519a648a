# Copy to .github/workflows/performance.yml, and set the repository's Pages source to GitHub Actions.
# Anyone may be able to read Pages, so a private repository also needs the variable PUBLISH_PAGES=true.
name: Performance

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      accept:
        description: Take this build as the new baseline, even if it is slower
        type: boolean
        default: false

permissions: {}

jobs:
  report:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    outputs:
      status: ${{ steps.report.outputs.status }}
    steps:
      - uses: actions/checkout@v6

      # Your own benchmark. Repetitions let reportgen tell a change from noise.
      - name: Record
        run: |
          mkdir -p profiles
          for n in 1 2 3; do python3 -m cProfile -o "profiles/run$n.prof" benchmark.py; done

      - id: report
        # The repository that holds reportgen, and a tag or commit of it.
        uses: OWNER/reportgen@VERSION
        with:
          input: profiles
          archive-branch: perf-archive
          # Pull requests are compared with the archive and leave it as it is.
          push: ${{ github.event_name != 'pull_request' }}
          accept: ${{ inputs.accept == true }}
          threshold: 10%
          mail-to: ${{ github.event_name != 'pull_request' && 'team@example.com' || '' }}
          mail-from: ci@example.com
          smtp-url: smtp+starttls://mail.example.com
          smtp-password: ${{ secrets.SMTP_PASSWORD }}

      # Also after a failed gate. Status 2 means that there may be no archive.
      - if: ${{ !cancelled() && contains(fromJSON('["0", "1", "3"]'), steps.report.outputs.status) && github.event_name != 'pull_request' }}
        uses: actions/upload-pages-artifact@v4
        with:
          path: perf-archive

  publish:
    needs: report
    if: ${{ !cancelled() && contains(fromJSON('["0", "1", "3"]'), needs.report.outputs.status) && github.event_name != 'pull_request' && (!github.event.repository.private || vars.PUBLISH_PAGES == 'true') }}
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
